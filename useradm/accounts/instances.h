/* Letting go of a project's IPC namespace and devpts. The next entry makes new ones. */
#pragma once

#include <sys/types.h>

/* The kernel deletes what is in them once no process has them. A failure is only warned of. */
void instances_release(uid_t uid);
/* Processes that wake again must share theirs with later sessions, so with any it does nothing. */
void instances_release_if_idle(uid_t uid);
