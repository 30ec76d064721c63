/* Reading the processes that led to ours. One that has ended, or that is not ours to see, is no
 * failure: these return 0 for it, and 1 otherwise. */
#pragma once

#include <sys/types.h>

#include "lib/base/words.h"

struct ancestor {
	const char *name;
	pid_t parent;
};

CHECKED int ancestor_read(struct context *cx, pid_t pid, struct ancestor *out);
/* Adds the words of its `file`, which is "cmdline" or "environ". */
CHECKED int ancestor_add_words(struct context *cx, pid_t pid, const char *file, struct words *out);
