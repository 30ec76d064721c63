/* The machine's processes at one moment, as the kernel describes them. */
#pragma once

#include "lib/os/subid.h"
#include "useradm/tasks/record.h"

struct process {
	pid_t pid;
	pid_t parent;
	uid_t uid;	 /* real */
	uid_t saved_uid; /* a user may signal a process that has their uid as either */
	const char *name;
	int64_t start_tick;
	int64_t cpu_ticks; /* with those of the children that it has waited for */
	int64_t memory;	   /* resident, in bytes */
	bool has_ended;
	bool is_counting; /* for a dashboard: it may have a project's uid, but is not its work */
};

struct process_table {
	struct process *items; /* by pid */
	size_t count;
};

CHECKED int process_table_read(struct context *cx, struct process_table *out);
/* NULL if it is not in the table, or its pid has gone to a later process. */
const struct process *process_parent(struct process_table table, const struct process *process);
/* The run whose supervisor a process descends from, or NULL. */
const struct task *process_task(struct process_table table, const struct process *process,
				struct tasks tasks);
/* Does nothing if the process has ended, even if another now has its pid. */
CHECKED int process_signal(struct context *cx, const struct process *process, int number);

static inline bool process_is_of(const struct process *process, uid_t uid)
{
	return !process->has_ended && !process->is_counting &&
	       (id_belongs_to(process->uid, uid) || id_belongs_to(process->saved_uid, uid));
}
