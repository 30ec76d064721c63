#pragma once

#include "lib/base/context.h"

/* For a daemon that the gate starts from within someone's session. Where a limit cannot be lifted,
 * it stays. */
CHECKED int shed_inheritance(struct context *cx);
