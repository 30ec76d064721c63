/* netd-sink, the name server of allowlist projects. It runs without privilege.
 *
 * It answers every name with an address that leads to the proxy. A question leaves the machine only
 * if it is about a name that its caller was granted, and it is then written anew, so that nothing
 * else of the caller's goes with it. On a second port it chooses addresses for the two HAProxies.
 */
#pragma once

#include <arpa/nameser.h>
#include <netinet/in.h>

#include "lib/syntax/range.h"

enum { MAX_QUESTION = NS_HFIXEDSZ + NS_MAXCDNAME + NS_QFIXEDSZ, MAX_ADDRESSES = 16 };

struct question {
	unsigned char bytes[MAX_QUESTION]; /* the header and the question, as they came */
	size_t length;
	char name[NS_MAXDNAME]; /* in lower case; empty unless it could be a host's */
	uint16_t type;
	uint16_t class;
	size_t room; /* for an answer in a datagram */
};

struct message {
	unsigned char bytes[NS_MAXMSG];
	size_t length;
};

static inline bool is_forwarded_type(uint16_t type)
{
	return type == ns_t_srv || type == ns_t_txt || type == ns_t_mx;
}

/* process.c */
CHECKED int process_prepare(struct context *cx);
/* From then on it can open no file, start no program and touch no other process. */
CHECKED int process_confine(struct context *cx);

/* message.c */
/* False for what deserves no answer. */
bool query_parse(const unsigned char *bytes, size_t length, struct question *out);
void reply_empty(const struct question *question, ns_rcode code, struct message *out);
/* Of the size that the question's type asks for. */
void reply_address(const struct question *question, const void *address, struct message *out);
/* Makes a name server's answer to the same question into ours. Only its answer section stays. */
void reply_adopt(const struct question *question, struct message *answer);
/* Tells the caller to ask again by TCP, if the reply is too long for a datagram. */
void reply_fit(const struct question *question, struct message *reply);
size_t answer_addresses(const struct message *answer, struct in_addr out[MAX_ADDRESSES]);

/* policy.c. A caller is the address that stands for a project. */
/* Takes the sorted lines of a desired state's sink_policy. */
CHECKED int policy_replace(struct context *cx, const char *text);
/* Sets the name's address. Returns true if a grant holds that, so that netd knows whose it is. */
bool policy_sink(const char *name, struct in_addr *out);
bool policy_lets_ask(const char *caller, const struct question *question);
bool policy_lets_call(const char *caller, const char *name, struct in_addr address, uint16_t port);

/* lookup.c. Both may wait for seconds. */
bool forwarder_ask(struct in_addr services, const char *name, uint16_t type, struct message *out);
/* The address of the name that the caller's connection should go to, or 0.0.0.0. */
struct in_addr address_choose(struct in_addr services, const char *caller, const char *name,
			      uint16_t port);
