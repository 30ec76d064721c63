/* The headers of the packets that a project sends out of its namespace. No I/O. */
#pragma once

#include <netinet/in.h>

#include "lib/base/words.h"

enum { MOST_PACKET = 65535, UDP_HEADER = 8, ECHO_HEADER = 8 };

struct endpoint {
	uint8_t address[16]; /* an IPv4 one is followed by zeros */
	uint16_t port;	     /* in network order */
};

/* It has no padding, so two can be compared as bytes. An echo's id stands as its source port. */
struct flow {
	uint16_t family;
	uint16_t protocol;
	struct endpoint source;
	struct endpoint destination;
};

struct packet {
	struct flow flow;
	const uint8_t *segment; /* what follows the IP header */
	size_t length;
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Takes a whole packet of TCP or UDP, or an echo request, and nothing else. */
bool packet_parse(const uint8_t *bytes, size_t length, struct packet *out);
/* Writes the packet with its checksum, and returns its length, or 0 if it is too long. Ports are
 * taken from the segment, which must have its protocol's header. */
size_t packet_write(const struct packet *packet, uint8_t out[MOST_PACKET]);
/* Of an ICMP message for IPv4, which covers nothing else. */
void icmp_set_checksum(uint8_t *message, size_t length);

struct flow flow_reversed(struct flow flow);
bool flow_is_to_loopback(const struct flow *flow);
socklen_t endpoint_to_address(int family, struct endpoint endpoint, union socket_address *out);
struct endpoint endpoint_of(const union socket_address *address);

static inline bool same_endpoint(struct endpoint a, struct endpoint b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

static inline bool same_flow(const struct flow *a, const struct flow *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
