/* The record of what a project has reached while its network was `learn`.
 *
 * It lies beside the project's logs, and has a line for each destination, in the order of their
 * first use: "COUNT ROUTE HOST:PORT". It is never rotated. Once it is full, it takes no new
 * destination, so a long build's first names stay.
 */
#pragma once

#include <sys/types.h>

#include "lib/base/words.h"

#define LOG_LEARNED "learned"
/* In place of a route and a destination: the connections that found the record full. */
#define LEARNED_LOST "lost -"

enum { LEARNED_SIZE = 256 * KIB };

enum learned_route {
	LEARNED_TCP,
	LEARNED_UDP,
	LEARNED_LAN,	  /* by an address grant */
	LEARNED_NAMELESS, /* on port 80 or 443, and without what the proxy would find the name in */
	LEARNED_ROUTE_COUNT
};

extern const char *const learned_route_names[LEARNED_ROUTE_COUNT];

/* Counts one connection. Only netd calls it, so it takes no lock. */
CHECKED int learned_count(struct context *cx, uid_t uid, enum learned_route route,
			  const char *destination, bool is_name);
