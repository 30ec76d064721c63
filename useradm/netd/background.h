#pragma once

#include "lib/base/context.h"

/* For a daemon that the gate starts from within someone's session. Where a limit cannot be lifted,
 * it stays. */
CHECKED int shed_inheritance(struct context *cx);

/* A daemon's children die after it, on a busy machine long after. Until then they have its sockets,
 * although its lock is free. This pauses before another try; false once the time is used up. */
CHECKED bool await_predecessor(int *milliseconds_left);
