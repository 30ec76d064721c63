/* Running the verb that a key stands for. It is the very program, with the caller's environment. */
#pragma once

#include <sys/types.h>

#include "useradm/dashboard/protocol.h"

struct running_verb {
	pid_t pid;  /* 0 for none */
	int output; /* a buffer */
	struct notice notice;
};

/* Fills the notice in as NOTICE_STARTED. A verb that needs the terminal gets it, but for its
 * errors; any other goes on to its end whatever happens to the terminal. */
CHECKED int action_start(struct context *cx, const struct screen_order *order,
			 struct running_verb *out);
/* Makes the notice a NOTICE_ENDED, and frees the rest. */
void action_finish(struct running_verb *verb, int wait_status);
