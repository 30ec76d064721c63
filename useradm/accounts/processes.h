/* A project's processes, by its uid and its subuids, however they were started. */
#pragma once

#include <stdlib.h>
#include <sys/types.h>

#include "useradm/util/index.h"

/* The name of the process that counts changed files for a dashboard. It has a slash, so no link to
 * a setuid program gives it to another process of root's. */
#define COUNTER_NAME "useradm/changes"

/* As "PID (NAME)". With `awake_only`, leaves out those that are stopped. */
CHECKED int processes_list(struct context *cx, uid_t uid, bool awake_only, struct words *out);
/* The same, once podman's helpers have had a moment to follow a session that has just ended. It
 * ends a dashboard's count of changed files, which must stand in no command's way. */
CHECKED int processes_list_lasting(struct context *cx, uid_t uid, struct words *out);
/* These two are false for one that has gone. */
bool process_belongs_to(pid_t pid, uid_t uid);
bool process_is_untraced(pid_t pid);
/* These two send a signal once; the next three see to it that it is heeded. */
CHECKED int processes_signal(struct context *cx, uid_t uid, int number);
CHECKED int processes_signal_all(struct context *cx, const uid_t *uids, size_t count, int number);
CHECKED int processes_stop(struct context *cx, uid_t uid);
CHECKED int processes_resume(struct context *cx, uid_t uid);
CHECKED int processes_end(struct context *cx, uid_t uid);
CHECKED int processes_end_all(struct context *cx, const uid_t *uids, size_t count);
/* The uids, in decimal, that processes have. A subuid counts as its project's uid. */
CHECKED int processes_uids(struct context *cx, struct index *out);

/* Puts us ahead of a project that has every core busy. Returns the niceness to go back to. */
int hurry(void);
void hurry_end(int niceness);

static inline pid_t listed_pid(const char *item)
{
	return (pid_t)strtol(item, NULL, 10);
}
