/* The process that draws, as root sees it: it may be broken or hostile, and it has the terminal. */
#pragma once

#include <sys/types.h>
#include <termios.h>

#include "useradm/dashboard/protocol.h"

struct screen {
	struct words environment;
	uid_t uid;
	gid_t gid;
	struct termios modes; /* as the caller had them */
	pid_t pid;	      /* 0 once it has been reaped */
	int wait_status;
	int control;
	int errors; /* a buffer */
};

/* Refuses what would keep it from starting. */
CHECKED int screen_prepare(struct context *cx, struct screen *out);
/* Takes over the sources' sockets. */
CHECKED int screen_start(struct context *cx, struct screen *screen, int sources[SOURCE_COUNT]);
/* Never waits: a screen that does not read misses the notice. */
void screen_tell(const struct screen *screen, const struct notice *notice);
/* Stops the process, so that it can neither read nor draw while another has the terminal. */
void screen_pause(struct screen *screen);
/* Drops the keys and the orders of the time between. */
void screen_resume(const struct screen *screen);
/* Ends the process, and restores the terminal. Fails if the process had failed. */
CHECKED int screen_end(struct context *cx, struct screen *screen);
