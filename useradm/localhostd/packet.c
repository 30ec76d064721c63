#include "useradm/localhostd/packet.h"

#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

enum { HOPS = 64, ECHO_ID_OFFSET = 4 };

static size_t address_size(int family)
{
	return family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static bool parse_ipv4(const uint8_t *bytes, size_t length, struct packet *out)
{
	struct iphdr header;

	if (length < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));

	size_t start = (size_t)header.ihl * 4;

	if (start < sizeof(header) || start > length || ntohs(header.tot_len) != length ||
	    (ntohs(header.frag_off) & (IP_MF | IP_OFFMASK)))
		return false;
	*out = (struct packet){
		{.family = AF_INET, .protocol = header.protocol}, bytes + start, length - start};
	memcpy(out->flow.source.address, &header.saddr, sizeof(header.saddr));
	memcpy(out->flow.destination.address, &header.daddr, sizeof(header.daddr));
	return true;
}

/* One with an extension header has no protocol that we know. */
static bool parse_ipv6(const uint8_t *bytes, size_t length, struct packet *out)
{
	struct ip6_hdr header;

	if (length < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	*out = (struct packet){{.family = AF_INET6, .protocol = header.ip6_nxt},
			       bytes + sizeof(header),
			       length - sizeof(header)};
	memcpy(out->flow.source.address, &header.ip6_src, sizeof(header.ip6_src));
	memcpy(out->flow.destination.address, &header.ip6_dst, sizeof(header.ip6_dst));
	return ntohs(header.ip6_plen) == out->length;
}

static bool is_echo_request(const struct packet *packet)
{
	if (packet->length < ECHO_HEADER)
		return false;
	if (packet->flow.family == AF_INET)
		return packet->flow.protocol == IPPROTO_ICMP && packet->segment[0] == ICMP_ECHO;
	return packet->flow.protocol == IPPROTO_ICMPV6 && packet->segment[0] == ICMP6_ECHO_REQUEST;
}

bool packet_parse(const uint8_t *bytes, size_t length, struct packet *out)
{
	int version = length ? bytes[0] >> 4 : 0;
	struct flow *flow = &out->flow;

	if (!(version == 4 && parse_ipv4(bytes, length, out)) &&
	    !(version == 6 && parse_ipv6(bytes, length, out)))
		return false;
	if (is_echo_request(out)) {
		memcpy(&flow->source.port, out->segment + ECHO_ID_OFFSET, sizeof(uint16_t));
		return true;
	}
	if (!(flow->protocol == IPPROTO_TCP && out->length >= sizeof(struct tcphdr)) &&
	    !(flow->protocol == IPPROTO_UDP && out->length >= UDP_HEADER))
		return false;
	memcpy(&flow->source.port, out->segment, sizeof(uint16_t));
	memcpy(&flow->destination.port, out->segment + sizeof(uint16_t), sizeof(uint16_t));
	return true;
}

static uint64_t sum_words(const uint8_t *bytes, size_t length)
{
	uint64_t sum = length % 2 ? (uint64_t)bytes[length - 1] << 8 : 0;

	for (size_t i = 0; i + 1 < length; i += 2)
		sum += (uint64_t)bytes[i] << 8 | bytes[i + 1];
	return sum;
}

/* RFC 1071. To UDP, 0 means that there is none, so it is written as its equal, 0xffff. */
static void set_checksum(uint8_t *segment, size_t length, size_t offset, uint64_t sum)
{
	segment[offset] = segment[offset + 1] = 0;
	sum += sum_words(segment, length);
	while (sum >> 16)
		sum = (sum & UINT16_MAX) + (sum >> 16);

	uint16_t checksum = sum == UINT16_MAX ? UINT16_MAX : htons((uint16_t)~sum);

	memcpy(segment + offset, &checksum, sizeof(checksum));
}

void icmp_set_checksum(uint8_t *message, size_t length)
{
	set_checksum(message, length, offsetof(struct icmphdr, checksum), 0);
}

static void set_segment_checksum(const struct flow *flow, uint8_t *segment, size_t length)
{
	uint64_t pseudo_header = sum_words(flow->source.address, sizeof(struct in6_addr)) +
				 sum_words(flow->destination.address, sizeof(struct in6_addr)) +
				 flow->protocol + length;

	if (flow->protocol == IPPROTO_TCP)
		set_checksum(segment, length, offsetof(struct tcphdr, check), pseudo_header);
	else if (flow->protocol == IPPROTO_UDP)
		set_checksum(segment, length, offsetof(struct udphdr, check), pseudo_header);
	else if (flow->protocol == IPPROTO_ICMPV6)
		set_checksum(segment, length, offsetof(struct icmp6_hdr, icmp6_cksum),
			     pseudo_header);
	else
		icmp_set_checksum(segment, length);
}

size_t packet_write(const struct packet *packet, uint8_t out[MOST_PACKET])
{
	const struct flow *flow = &packet->flow;
	size_t start = flow->family == AF_INET ? sizeof(struct iphdr) : sizeof(struct ip6_hdr);

	if (packet->length > MOST_PACKET - start)
		return 0;
	if (flow->family == AF_INET) {
		/* The kernel fills in the id and this header's checksum. */
		struct iphdr header = {.version = 4,
				       .ihl = sizeof(header) / 4,
				       .tot_len = htons((uint16_t)(start + packet->length)),
				       .ttl = HOPS,
				       .protocol = (uint8_t)flow->protocol};

		memcpy(&header.saddr, flow->source.address, sizeof(header.saddr));
		memcpy(&header.daddr, flow->destination.address, sizeof(header.daddr));
		memcpy(out, &header, sizeof(header));
	} else {
		struct ip6_hdr header = {.ip6_flow = htonl(6U << 28),
					 .ip6_plen = htons((uint16_t)packet->length),
					 .ip6_nxt = (uint8_t)flow->protocol,
					 .ip6_hlim = HOPS};

		memcpy(&header.ip6_src, flow->source.address, sizeof(header.ip6_src));
		memcpy(&header.ip6_dst, flow->destination.address, sizeof(header.ip6_dst));
		memcpy(out, &header, sizeof(header));
	}
	memcpy(out + start, packet->segment, packet->length);
	set_segment_checksum(flow, out + start, packet->length);
	return start + packet->length;
}

struct flow flow_reversed(struct flow flow)
{
	return (struct flow){flow.family, flow.protocol, flow.destination, flow.source};
}

bool flow_is_to_loopback(const struct flow *flow)
{
	if (flow->family == AF_INET)
		return flow->destination.address[0] == IN_LOOPBACKNET;
	return memcmp(flow->destination.address, &in6addr_loopback, sizeof(in6addr_loopback)) == 0;
}

socklen_t endpoint_to_address(int family, struct endpoint endpoint, union socket_address *out)
{
	memset(out, 0, sizeof(*out));
	out->any.sa_family = (sa_family_t)family;
	if (family == AF_INET) {
		out->v4.sin_port = endpoint.port;
		memcpy(&out->v4.sin_addr, endpoint.address, address_size(family));
		return sizeof(out->v4);
	}
	out->v6.sin6_port = endpoint.port;
	memcpy(&out->v6.sin6_addr, endpoint.address, address_size(family));
	return sizeof(out->v6);
}

struct endpoint endpoint_of(const union socket_address *address)
{
	struct endpoint endpoint = {0};

	if (address->any.sa_family == AF_INET) {
		endpoint.port = address->v4.sin_port;
		memcpy(endpoint.address, &address->v4.sin_addr, address_size(AF_INET));
	} else {
		endpoint.port = address->v6.sin6_port;
		memcpy(endpoint.address, &address->v6.sin6_addr, address_size(AF_INET6));
	}
	return endpoint;
}
