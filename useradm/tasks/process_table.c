#include "useradm/tasks/process_table.h"

#include <stdlib.h>
#include <sys/pidfd.h>

#include "useradm/accounts/processes.h"

/* Fields of /proc/PID/stat, counted from the one after the command's name. */
enum {
	FIELD_STATE = 0,
	FIELD_PARENT = 1,
	FIELD_FIRST_TIME = 11,
	FIELD_LAST_TIME = 14,
	FIELD_THREADS = 17,
	FIELD_START = 19,
	FIELD_RESIDENT = 21,
};

static int64_t number_at(struct words fields, size_t index)
{
	return strtoll(fields.items[index], NULL, 10);
}

/* The name may hold anything, but nothing after it has a bracket. */
static int read_stat(struct context *cx, int dir, struct process *out)
{
	struct words fields = {0};
	struct content stat;

	TRY(file_read_at(cx, dir, "stat", 4 * KIB, &stat));

	char *name = strchr(stat.bytes, '(');
	char *name_end = strrchr(stat.bytes, ')');

	TRY(words_split(cx, name_end ? name_end + 1 : "", " ", &fields));
	if (!name || !name_end || fields.count <= FIELD_RESIDENT)
		return fail(cx, ESRCH, "a process has ended");
	*name_end = '\0';
	out->name = name + 1;
	out->parent = (pid_t)number_at(fields, FIELD_PARENT);
	out->start_tick = number_at(fields, FIELD_START);
	out->memory = number_at(fields, FIELD_RESIDENT) * getpagesize();
	/* A zombie leader may still have threads. */
	out->has_ended =
		same(fields.items[FIELD_STATE], "Z") && number_at(fields, FIELD_THREADS) <= 1;
	for (size_t i = FIELD_FIRST_TIME; i <= FIELD_LAST_TIME; i++)
		out->cpu_ticks += number_at(fields, i);
	return 0;
}

static int read_uids(struct context *cx, int dir, struct process *out)
{
	struct content status;

	TRY(file_read_at(cx, dir, "status", MIB, &status));

	char *rest = strstr(status.bytes, "\nUid:");

	if (!rest)
		return fail(cx, ESRCH, "a process has ended");
	out->uid = (uid_t)strtoul(rest + strlen("\nUid:"), &rest, 10);
	(void)strtoul(rest, &rest, 10);
	out->saved_uid = (uid_t)strtoul(rest, NULL, 10);
	return 0;
}

/* Returns the process's directory, which stands for that process and no later one. */
static int process_open(struct context *cx, pid_t pid, struct process *out)
{
	const char *path = format(cx, "/proc/%d", pid);

	NEED(path);

	SCOPED_FD dir = open(path, DIRECTORY_FLAGS);

	if (dir < 0)
		return fail_errno(cx, "cannot open %s", path);
	*out = (struct process){.pid = pid};
	TRY(read_stat(cx, dir, out));
	TRY(read_uids(cx, dir, out));
	return take_fd(&dir);
}

static bool is_gone(int result)
{
	return result == -ENOENT || result == -ESRCH;
}

static int by_pid(const void *a, const void *b)
{
	return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

const struct process *process_parent(struct process_table table, const struct process *process)
{
	const struct process *parent = bsearch(&(struct process){.pid = process->parent},
					       table.items, table.count, sizeof(*parent), by_pid);

	return parent && parent->start_tick <= process->start_tick ? parent : NULL;
}

static bool is_counting(struct process_table table, const struct process *process)
{
	enum { MOST_ANCESTORS = 8 };

	for (int depth = 0; depth < MOST_ANCESTORS && (process = process_parent(table, process));
	     depth++)
		if (process->uid == 0)
			return same(process->name, COUNTER_NAME);
	return false;
}

int process_table_read(struct context *cx, struct process_table *out)
{
	struct words names = {0};

	TRY(directory_list(cx, AT_FDCWD, "/proc", &names));
	*out = (struct process_table){allocate(cx, names.count + 1, sizeof(*out->items)), 0};
	NEED(out->items);
	for (size_t i = 0; i < names.count; i++) {
		struct process *process = &out->items[out->count];
		SCOPED_CONTEXT one = {0};
		int64_t pid = 0;

		if (!parse_number(names.items[i], &pid))
			continue;

		SCOPED_FD dir = process_open(&one, (pid_t)pid, process);

		if (is_gone(dir))
			continue;
		if (dir < 0)
			return fail(cx, EIO, "%s", one.error);
		NEED(process->name = format(cx, "%s", process->name));
		out->count++;
	}
	qsort(out->items, out->count, sizeof(*out->items), by_pid);
	for (size_t i = 0; i < out->count; i++)
		out->items[i].is_counting = is_counting(*out, &out->items[i]);
	return 0;
}

static const struct task *supervised_by(const struct process *process, struct tasks tasks)
{
	for (size_t i = 0; i < tasks.count; i++)
		if (task_supervisor_pid(&tasks.items[i]) == process->pid &&
		    task_supervisor_tick(&tasks.items[i]) == process->start_tick)
			return &tasks.items[i];
	return NULL;
}

const struct task *process_task(struct process_table table, const struct process *process,
				struct tasks tasks)
{
	/* Bounded, as the table is read piece by piece, and a pid may have been used again. */
	for (size_t depth = 0; tasks.count && depth < table.count; depth++) {
		const struct process *parent = process_parent(table, process);

		if (!parent)
			return NULL;

		const struct task *task = supervised_by(parent, tasks);

		if (task)
			return task;
		process = parent;
	}
	return NULL;
}

int process_signal(struct context *cx, const struct process *process, int number)
{
	struct process now;
	SCOPED_FD dir = process_open(cx, process->pid, &now);

	if (is_gone(dir))
		return 0;
	TRY(dir);
	if (now.start_tick != process->start_tick || now.uid != process->uid)
		return 0;
	if (pidfd_send_signal(dir, number, NULL, 0) < 0 && errno != ESRCH)
		return fail_errno(cx, "cannot signal process %d", process->pid);
	return 0;
}
