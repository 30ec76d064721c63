/* Touching the files that a project's subordinate ids own, as root that has taken its rights.
 *
 * A project can be any id of its range, so acting as a file's owner gives it nothing new. For
 * anyone who has no range, these do just what fsuid_take() and openat() do.
 */
#pragma once

#include "useradm/util/fsuid.h"

/* Takes the rights of whichever of `who`'s ids owns the open file, or else those of `who`. */
CHECKED int fsuid_take_for(struct context *cx, struct fsuid who, int fd);
/* openat() for an entry of the directory, whose rights are in force. It follows no link, and gives
 * -1 and errno on failure. The entry's own rights may be in force afterwards. */
int open_for(struct context *cx, struct fsuid who, int directory, const char *name, int flags);
