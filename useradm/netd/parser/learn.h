/* Which names a project reaches while its network is `learn`.
 *
 * Its traffic takes the same way as under `internet`, and learn.nft shows us copies of a few
 * packets. A connection counts once the other end has answered. Its name is the one that its first
 * data give, as the proxy would read it, or else the one whose look-up gave its address.
 */
#pragma once

#include <arpa/nameser.h>
#include <netinet/in.h>

#include "useradm/netd/report.h"

enum { LEARN_QUERIES = 1024, LEARN_LOOKUPS = 4096, LEARN_FLOWS = 4096, LOOKUP_ADDRESSES = 32 };

enum sighting_type { SIGHTING_SENT, SIGHTING_SENT_TO_LAN, SIGHTING_RECEIVED };

/* A TCP or UDP packet. */
struct sighting {
	enum sighting_type type;
	uint32_t tag; /* only of one that was sent: a whole uid, perhaps a subordinate one */
	uint8_t protocol;
	bool is_syn;
	uint16_t own_port;
	uint16_t port;
	struct in_addr address; /* the other end's; 0 for IPv6 */
	const unsigned char *data;
	size_t length;
};

/* A DNS answer. */
struct lookup_answer {
	char name[REPORT_NAME]; /* the question's, which is what an allowlist must have */
	struct in_addr addresses[LOOKUP_ADDRESSES];
	size_t count;
};

enum greeting_type { GREETING_UNKNOWN, GREETING_TLS, GREETING_HTTP, GREETING_OTHER };

/* A client's first data. They are unknown if there are none, or too few to tell the name. */
struct greeting {
	enum greeting_type type;
	char name[REPORT_NAME]; /* in lower case; may be an address, or empty */
};

/* Three rings. The Nth entry that was ever added is at N modulo the size. */
struct learning {
	struct query {
		uint32_t tag;
		uint16_t own_port;
		uint16_t id; /* 0 for TCP, where the port is enough */
		uint8_t protocol;
	} queries[LEARN_QUERIES];
	struct seen_lookup {
		uint32_t tag;
		bool is_used;
		int64_t time;
		struct lookup_answer answer;
	} lookups[LEARN_LOOKUPS];
	struct flow {
		enum { FLOW_DONE, FLOW_CALLING, FLOW_ANSWERED } state;
		struct sighting first; /* without its data */
		uint64_t lookups_before;
		int64_t due;
		bool is_nameless;
	} flows[LEARN_FLOWS];
	uint64_t query_count;
	uint64_t lookup_count;
	uint64_t flow_count;
	size_t answered_count; /* of the flows in that state */

	void (*report)(void *data, const struct report *report);
	void *data;
};

/* learn.c. Times are in milliseconds. */
void learn_packet(struct learning *learning, const struct sighting *packet, int64_t now);
/* Reports the connections that have waited long enough for a name; with INT64_MAX, all. */
void learn_settle(struct learning *learning, int64_t now);

/* names.c: what a packet's data say of names. Each takes data that end anywhere. */
/* Returns true if it gives a host's name IPv4 addresses. */
bool parse_answer(const unsigned char *bytes, size_t length, struct lookup_answer *out);
void parse_greeting(const unsigned char *bytes, size_t length, struct greeting *out);
