/* Whole directories. Neither function follows a link. */
#pragma once

#include "lib/os/file.h"

/* Copies the content of a directory of root's into one that nobody else can reach yet. */
CHECKED int tree_copy(struct context *cx, int from, int to, uid_t owner);
/* Deletes a file or directory, however deep, and stops at a mount. A missing one is no error. */
CHECKED int tree_delete(struct context *cx, int parent, const char *name);
/* The same for an absolute path, which may cross mounts on its way. Nobody with fewer rights than
 * the caller may control the place of its directory. */
CHECKED int tree_delete_path(struct context *cx, const char *path);
