/* A worker's event loop. A process has one. */
#pragma once

#include <sys/epoll.h>

#include "lib/base/context.h"

enum { TICK_MS = 250 };

/* The first member of whatever has the descriptor, so that `ready` can cast it back. */
struct watch {
	int fd;
	void (*ready)(struct watch *watch, uint32_t events);
};

CHECKED int loop_open(struct context *cx);
CHECKED bool loop_add(struct watch *watch, uint32_t events);
/* With EPOLLET, this also has it called again for what is still ready, after the others. */
void loop_change(struct watch *watch, uint32_t events);
/* After either of these, the watch may be freed. The first leaves its descriptor open. */
void loop_remove(struct watch *watch);
void loop_close(struct watch *watch);
/* Returns only on failure. */
CHECKED int loop_run(struct context *cx, void (*tick)(void));
