/* A published port: listeners at the machine's 127.0.0.1 and ::1, whose callers are joined to a
 * port of the project's. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "lib/syntax/port_map.h"
#include "useradm/localhostd/loop.h"

struct entrance {
	struct doorway {
		struct watch watch; /* its descriptor is -1 if the machine has no IPv6 */
		struct entrance *entrance;
		int family;
		bool is_stalled;
	} doorways[2];
	struct port_map map;
	/* Where the project listens. The publisher keeps these up to date. */
	bool reaches_ipv4;
	bool reaches_ipv6;
	bool is_wanted;
	LIST_ENTRY(entrance) link;
};

/* NULL unless the port is free at both addresses. */
struct entrance *entrance_open(unsigned port);
/* Takes the callers who had to wait because the descriptors had run out. */
void entrance_tick(struct entrance *entrance);
/* Connections that are under way go on. */
void entrance_close(struct entrance *entrance);
