/* What the shell that called sudo will do next, as far as the project itself could see that. */
#pragma once

#include <sys/types.h>

#include "lib/base/context.h"

enum sequel {
	SEQUEL_UNKNOWN,
	SEQUEL_INSTALL,	 /* its command line or script has an apt install after the update */
	SEQUEL_TERMINAL, /* it reads its commands from a terminal */
};

/* Call it with only the project's rights. `pid` is that of sudo's parent. */
CHECKED int calling_shell_sequel(struct context *cx, pid_t pid, enum sequel *out);
