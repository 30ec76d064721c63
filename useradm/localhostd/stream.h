/* Joining two TCP connections, so that their ends seem to talk to each other. */
#pragma once

#include "lib/base/context.h"

/* Comes while the process is root, whose pipes are not rationed. */
CHECKED int streams_open(struct context *cx);
void streams_tick(void);

/* Takes over two connected sockets that do not block. On failure, both are reset. */
void stream_join(int a, int b);
/* Closes a socket so that its peer gets a reset. */
void stream_reset(int fd);
