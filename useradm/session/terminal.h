/* The caller's terminal, and the new one that stands in for it. */
#pragma once

#include <sys/types.h>
#include <termios.h>

#include "lib/base/context.h"

struct terminals {
	int outer; /* whichever of our standard descriptors shows the output */
	int master;
	int inner;
	struct termios usual;
	bool has_keyboard; /* input is a terminal */
	bool is_raw;
};

/* A standard descriptor that is a terminal, or -1. */
int terminal_find(void);
CHECKED int terminals_open(struct context *cx, uid_t owner, struct terminals *out);
/* Takes the keyboard, but only while we are the foreground job.
 * The lines that were typed ahead go to `typed`, and their length is returned. */
size_t terminals_claim(struct terminals *terminals, char *typed, size_t room);
/* After a SIGSTOP, during which the caller's shell has put its own modes back. */
void terminals_claim_again(struct terminals *terminals);
void terminals_release(struct terminals *terminals);
void terminals_copy_size(const struct terminals *terminals);
void terminals_close(struct terminals *terminals);
