#pragma once

#include "lib/base/context.h"

/* Fails, and names the remedy, if rootless podman cannot work on this machine. */
CHECKED int containers_check_needs(struct context *cx);
