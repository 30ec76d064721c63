/* What projects are doing, and at what cost. */
#pragma once

#include "lib/model/project.h"
#include "useradm/tasks/process_table.h"

struct samples {
	struct process_table before;
	struct process_table now;
	int64_t interval; /* between the two, in milliseconds; never 0 */
};

/* Gives the array that `ps --json` has under "projects". It belongs to the context. */
CHECKED int activity_describe(struct context *cx, const struct project *projects, size_t count,
			      json_t **out);
/* The same without the disk, from the caller's own looks at the processes. It does not wait. */
CHECKED int activity_between(struct context *cx, const struct samples *samples,
			     const struct project *projects, size_t count, json_t **out);
