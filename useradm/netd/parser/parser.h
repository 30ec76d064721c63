/* netd-parser turns blocked packets, and the logs of the sink and HAProxy, into reports for netd.
 *
 * All of that is a project's input. So this is a program of its own, which never had a key in its
 * memory, runs as useradm-log with no capability, and can open no file or socket.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

#include "useradm/netd/report.h"

enum { HISTORY_PROJECTS = 1024, HISTORY_RECENT = 4096, HISTORY_QUERIES = 4096, LOG_LINE = 1024 };

/* All are caches: an entry that is pushed out costs a line too many, or a packet its name. */
struct history {
	struct project_history {
		uint32_t tag;
		int64_t spent_until[2]; /* milliseconds; for refusals, and for names reached */
	} projects[HISTORY_PROJECTS];
	struct {
		uint64_t hash;
		int64_t time;
	} recent[HISTORY_RECENT];
	struct sink_query {
		uint32_t tag;
		struct in_addr address;
		int64_t time;
		int64_t ambiguous_until;
		char name[REPORT_NAME];
	} queries[HISTORY_QUERIES];
};

/* The part of a line that has arrived. */
struct line_buffer {
	char text[LOG_LINE];
	size_t filled;
};

/* logs.c */
/* Returns true if the byte ends a line, which is then in `text`, cut to fit. */
bool buffer_byte(struct line_buffer *line, char byte);
void parse_query(struct history *history, char *line);
/* Returns true if the connection is to be reported. */
bool parse_connection(struct history *history, char *line, struct report *out);
/* A name that is reached again and again is logged now and then. */
bool is_due(struct history *history, const struct report *report);
/* Sets the name for which the project was given the packet's address, if that is certain. */
void name_packet(struct history *history, struct report *report);

/* packet.c: takes a message of the kernel's packet log. Returns true if it holds a packet. */
struct nlmsghdr;
bool parse_packet(const struct nlmsghdr *message, struct report *out);
/* The same for a packet that learn.nft shows. Its data stay in the message. */
struct sighting;
bool parse_sighting(const struct nlmsghdr *message, struct sighting *out);
