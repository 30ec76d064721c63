/* Work that reads what projects and other machines wrote, done after giving up root. */
#pragma once

#include "lib/os/file.h"

struct unprivileged_job {
	uid_t uid;
	gid_t gid;
	unsigned seconds; /* after which it is killed */
	void (*run)(const void *data, int output);
	const void *data;
};

/* Gives up root for good, in this process. */
CHECKED int become_nobody(struct context *cx);
/* Gives what it wrote, which may end anywhere. */
CHECKED int unprivileged_run(struct context *cx, const struct unprivileged_job *job,
			     struct content *out);
