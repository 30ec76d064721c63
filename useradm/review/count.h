#pragma once

#include "lib/base/context.h"

/* How many files `diff` would list now. It takes no snapshot, and so pushes none out. Fails with
 * -ENOENT if the project has no work tree. */
CHECKED int changes_count(struct context *cx, const char *name, int seconds, int64_t *out);
