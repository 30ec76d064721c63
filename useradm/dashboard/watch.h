/* Telling which projects' directories have changed, without looking into each. */
#pragma once

#include "lib/base/document.h"

/* Set the first two. */
struct uid_watch {
	const char *top; /* has a directory for each uid */
	uint32_t events; /* inotify's, that count as a change in one of those */
	int fd;
	json_t *uids; /* by watch; NULL while some directory is not watched */
};

/* Gives the uids, in decimal, that may have changed since the last call. That is all of them at
 * first, and whenever the kernel has no more watches to give or has lost events. */
CHECKED int uid_watch_read(struct context *cx, struct uid_watch *watch, struct words *out);
