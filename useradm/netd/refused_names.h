/* Handing refused names to netd-requests, which is started for the first of them. */
#pragma once

#include <sys/types.h>

#include "lib/base/context.h"

/* Never waits. A name is dropped if that program is behind. `destination` is NAME:PORT. */
CHECKED int refused_name_pass_on(struct context *cx, uid_t uid, const char *destination);
