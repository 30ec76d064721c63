/* localhostd keeps one project's private localhost: it makes the namespace, hands it to the gate,
 * and keeps the workers running. It runs as root, and of what the project sends it learns only the
 * numbers of closed ports that were called. */
#pragma once

#include "useradm/localhostd/namespace.h"

struct localhostd {
	struct namespace namespace;
	const char *directory; /* which it has locked */
	const char *pin;
	const char *socket;
	int listener;
	volatile bool *is_alive; /* in memory that is shared with its watcher, which clears it */
};

enum ending {
	ENDING_UNUSED = 1, /* the namespace is to go too */
	ENDING_SIGNALLED,
	ENDING_REPLACED, /* another version is installed */
};

/* serve.c: returns an ending, or fails. `*client` then waits to hear that all is gone, or is -1. */
CHECKED int localhostd_serve(struct context *cx, const struct localhostd *localhostd, int *client);
