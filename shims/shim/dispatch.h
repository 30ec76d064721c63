#pragma once

#include "lib/base/words.h"

/* The shim and the transport each have one. It returns an exit status, or fails. */
CHECKED int dispatch(struct context *cx, struct words argv);
