/* The maps of a user namespace's ids. */
#pragma once

#include <sys/types.h>

#include "lib/base/context.h"

/* The lines that map a project's ids to their own numbers. `first` is that of its range, or 0. */
CHECKED const char *id_map_of_project(struct context *cx, uid_t uid, id_t first);
CHECKED int id_maps_write(struct context *cx, pid_t pid, const char *uids, const char *gids);
