#pragma once

#include "lib/base/context.h"

/* Fails, and says what is missing, if this machine cannot make a private localhost. */
CHECKED int localhost_check(struct context *cx);
