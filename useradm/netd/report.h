/* All that passes between netd and its parser: messages of a fixed size, on a SOCK_SEQPACKET pair.
 *
 * The parser reads what projects have written, so netd trusts no field of a report.
 */
#pragma once

#include "lib/base/words.h"

/* The descriptors that the parser starts with. */
enum { PARSER_CHANNEL_FD = 3, PARSER_PACKETS_FD = 4 };

/* From netd, one byte: an engine's number, with the pipe of its output attached, or ORDER_FLUSH. */
enum { ENGINE_SINK, ENGINE_FORWARDER, ENGINE_PROXY, ENGINE_API, ENGINE_WIREGUARD, ENGINE_COUNT };
enum { ORDER_FLUSH = ENGINE_COUNT };

enum report_type {
	REPORT_FLUSHED, /* all that came before ORDER_FLUSH has been reported */
	/* Packets that the rules blocked. */
	REPORT_OUTBOUND,
	REPORT_INBOUND,
	/* What else the rules tell. */
	REPORT_BOUND, /* `tag` is a whole uid, and `port` the enum bound that it has met */
	REPORT_STALE,
	/* HAProxy's verdicts on connections. */
	REPORT_ALLOWED,
	REPORT_CALLED,
	REPORT_DENIED,
	REPORT_PRIVATE,
	REPORT_UNRESOLVED,
	/* What stood in the way at the company proxy. */
	REPORT_UPSTREAM_ITSELF,
	REPORT_UPSTREAM_REFUSED,
	REPORT_UPSTREAM_LOGIN,
	REPORT_UPSTREAM_FAILED,
	REPORT_UPSTREAM_DOWN,
	/* A connection under `learn`, in the order of enum learned_route. `name` may be an address.
	 */
	REPORT_LEARNED_TCP,
	REPORT_LEARNED_UDP,
	REPORT_LEARNED_LAN,
	REPORT_LEARNED_NAMELESS,
	REPORT_TYPE_COUNT
};

/* The prefixes of the packets that learn.nft shows; the chain log_PREFIX logs each. */
#define SENT_PREFIX "sent"
#define SENT_TO_LAN_PREFIX "sent_to_lan"
#define RECEIVED_PREFIX "received"

enum { REPORT_NAME = 256 };
#define NAME_LETTERS ALNUM "._-"

struct report {
	uint32_t tag;
	uint16_t port;
	uint8_t type;
	uint8_t protocol;
	uint32_t is_ipv6;
	unsigned char address[16];
	/* Of NAME_LETTERS, or empty. For a packet, the name that led to its address. */
	char name[REPORT_NAME];
};
