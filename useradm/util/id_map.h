/* A user namespace that has a project's ids, under their own numbers, and no others. */
#pragma once

#include <sys/types.h>

#include "lib/base/context.h"

/* The lines of its map. `first` is that of the project's range, or 0. */
CHECKED const char *id_map_of_project(struct context *cx, uid_t uid, id_t first);
CHECKED int id_maps_write(struct context *cx, pid_t pid, const char *uids, const char *gids);
