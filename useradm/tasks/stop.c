/* useradm stop
 *
 * Which processes are a task's is decided from the kernel's parents and root's own records. tmux is
 * not asked, nor anything else that the project controls.
 */
#include <signal.h>

#include "lib/base/clock.h"
#include "lib/os/member.h"
#include "lib/os/process.h"
#include "lib/store/state.h"
#include "useradm/accounts/instances.h"
#include "useradm/accounts/processes.h"
#include "useradm/accounts/roster.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/tasks/podman_helpers.h"
#include "useradm/tasks/process_table.h"
#include "useradm/util/chroot.h"
#include "useradm/util/localhosts.h"
#include "useradm/util/quantity.h"

/* The grace leaves time to have them all gone within a second. */
enum {
	GRACE_MS = 600,
	LONGEST_GRACE = HOUR,
	FIRST_KILL_MS = 80,
	KILL_MS = 10000,
	LONGEST_PAUSE_MS = 25
};

struct target {
	const struct project *project;
	struct tasks runs;
	bool is_everything; /* also what belongs to no task */
	int grace_ms;
};

struct remains {
	size_t processes;
	size_t granted; /* commands that run for a task as root or the host user */
	size_t helpers; /* podman's, which other tasks' containers may need */
	size_t supervisors;
	int64_t ticks; /* of the supervisors, and so of all that they have reaped */
};

/* tmux would hang up on the command, and so cut short its answer to SIGTERM. It ends when the
 * command does. A process that only takes its name gains nothing, as SIGKILL spares none. */
static bool is_spared(const struct process *process, int number)
{
	return number == SIGTERM && starts_with(process->name, "tmux: ");
}

/* Sends a signal, unless `number` is 0, and counts what was there. */
static int sweep(struct context *cx, const struct target *target, int number, struct remains *out)
{
	struct process_table table;

	*out = (struct remains){0};
	TRY(process_table_read(cx, &table));
	for (size_t i = 0; i < table.count; i++) {
		const struct process *process = &table.items[i];
		bool is_tasks = process_task(table, process, target->runs);

		for (size_t j = 0; j < target->runs.count; j++)
			if (process->pid == task_supervisor_pid(&target->runs.items[j]))
				out->ticks += process->cpu_ticks;
		if (!process_is_of(process, target->project->uid)) {
			out->granted += is_tasks && !process->has_ended;
		} else if (is_tasks && !target->is_everything &&
			   project_has_containers(target->project) &&
			   is_podman_helper(table, process)) {
			out->helpers++;
		} else if (is_tasks || target->is_everything) {
			out->processes++;
			if (number && !is_spared(process, number))
				TRY(process_signal(cx, process, number));
		}
	}
	for (size_t i = 0; i < target->runs.count; i++)
		out->supervisors += process_lives(cx, target->runs.items[i].supervisor);
	return 0;
}

/* A supervisor ends with its last descendant, which proves that none has slipped past a sweep. But
 * it waits for granted commands and podman's helpers too, and is itself frozen along with a
 * disabled project. */
static bool is_done(const struct target *target, struct remains remains)
{
	return remains.processes == 0 && (remains.supervisors == 0 || remains.granted ||
					  remains.helpers || !target->project->enabled);
}

/* Returns whether it is done. */
static int sweep_until_done(struct context *cx, const struct target *target, int number,
			    int milliseconds, struct remains *out)
{
	int64_t deadline = clock_milliseconds() + milliseconds;

	for (int pause = 5;; pause += pause < LONGEST_PAUSE_MS ? 5 : 0) {
		SCOPED_CONTEXT scratch = {0};

		if (sweep(&scratch, target, number, out) < 0)
			return fail(cx, EIO, "%s", scratch.error);
		if (is_done(target, *out))
			return 1;
		if (clock_milliseconds() >= deadline)
			return 0;
		(void)!clock_sleep(pause);
	}
}

/* No sweep catches a process that forks and exits in a loop, which shows only in that its
 * supervisor keeps reaping. One signal to the whole project does, so the other tasks are paused for
 * a moment. */
static int kill_task(struct context *cx, const struct target *target)
{
	uid_t uid = target->project->uid;
	struct remains before;
	struct remains after;
	int done = sweep_until_done(cx, target, SIGKILL, FIRST_KILL_MS, &before);

	if (done == 0)
		done = sweep_until_done(cx, target, SIGKILL, FIRST_KILL_MS, &after);
	if (done || after.ticks <= before.ticks || !target->project->enabled)
		return done;
	TRY(processes_signal(cx, uid, SIGSTOP));
	done = sweep_until_done(cx, target, SIGKILL, FIRST_KILL_MS, &after);
	/* A disable may have come meanwhile. */
	if (!uid_is_held(uid))
		TRY(processes_resume(cx, uid));
	return done;
}

/* Returns how many processes there were. */
static int end_processes(struct context *cx, const struct target *target)
{
	/* The processes of a disabled project could heed SIGTERM only if we let them run. */
	int grace = target->project->enabled ? target->grace_ms : 0;
	int64_t began = clock_milliseconds();
	struct remains first;
	struct remains last;

	TRY(sweep(cx, target, grace ? SIGTERM : 0, &first));
	TRY(sweep_until_done(cx, target, 0, grace - (int)(clock_milliseconds() - began), &last));
	/* Even if none was seen: a sweep can miss one that forks and exits in a loop. */
	if (target->is_everything)
		TRY(processes_end(cx, target->project->uid));
	else
		TRY(kill_task(cx, target));

	int done = sweep_until_done(cx, target, SIGKILL, KILL_MS, &last);

	TRY(done);
	if (!done)
		return fail(cx, EBUSY, "some processes have not ended; try again%s",
			    target->is_everything ? "" : ", or leave out the task to end them all");
	if (last.granted)
		warn("a granted command runs as another user, and is left to finish");
	return (int)first.processes;
}

static int report(const struct invocation *in, const char *project, struct words stopped, int count)
{
	const char *task = optional_operand(in, 1);

	if (has_option(in, OPTION_JSON))
		return say_json(in->cx,
				json_pack("{ss sb so si}", "name", project, "changed", count > 0,
					  "tasks", document_array(in->cx, stopped), "processes",
					  count));
	if (task && count)
		say("Stopped the task %s.", task);
	else if (task)
		say("The task %s had ended already.", task);
	else if (count)
		say("Stopped %d process%s of %s.", count, count == 1 ? "" : "es", project);
	else
		say("Nothing runs in %s.", project);
	return 0;
}

static int read_grace(const struct invocation *in, int *milliseconds)
{
	int64_t seconds = 0;

	*milliseconds = GRACE_MS;
	if (!has_option(in, OPTION_GRACE))
		return 0;
	TRY(parse_duration(in->cx, option_value(in, OPTION_GRACE), &seconds));
	if (seconds > LONGEST_GRACE)
		return fail_usage(in->cx, "--grace is at most 1h");
	*milliseconds = (int)seconds * 1000;
	return 0;
}

static int forget_runs(struct context *cx, uid_t uid, struct tasks runs, struct words *stopped)
{
	if (runs.count == 0)
		return 0;

	SCOPED_FD records = task_records_open(cx, uid);

	TRY(records);
	for (size_t i = 0; i < runs.count; i++) {
		TRY(file_remove(cx, records, runs.items[i].supervisor));
		if (runs.items[i].is_supervised)
			TRY(words_add_new(cx, stopped, runs.items[i].name));
	}
	return 0;
}

int verb_stop(struct invocation *in)
{
	struct context *cx = in->cx;
	const char *name = optional_operand(in, 1);
	struct words stopped = {0};
	struct project project;
	struct tasks tasks = {0};
	struct target target = {&project, .is_everything = !name};

	TRY(read_grace(in, &target.grace_ms));
	(void)hurry();
	TRY(roster_find(cx, operand(in, 0), &project));
	if (is_chrooted())
		return fail(cx, EPERM,
			    "the processes in sight from a chroot are not this system's");

	int loaded = task_records_load(cx, project.uid, &tasks);

	if (loaded < 0 && name)
		return fail(cx, EIO, "%s; leave out the task to end all of %s's processes",
			    cx->error, project.name);
	if (loaded < 0) {
		warn("%s", cx->error);
		tasks = (struct tasks){0};
	}
	if (name && !tasks_find(tasks, name))
		return tasks_refuse_name(cx, tasks, project.name, name);
	target.runs.items = tasks.items;
	for (size_t i = 0; i < tasks.count; i++)
		if (!name || same(tasks.items[i].name, name))
			target.runs.items[target.runs.count++] = tasks.items[i];

	int count = end_processes(cx, &target);

	TRY(count);
	if (target.is_everything)
		instances_release(project.uid);
	if (target.is_everything && localhost_ask_if_up(cx, project.uid, LOCALHOST_RELEASE) < 0)
		warn("%s", cx->error);
	if (forget_runs(cx, project.uid, target.runs, &stopped) < 0)
		return fail(cx, EIO, "the processes have ended, but that could not be recorded: %s",
			    cx->error);
	return report(in, project.name, stopped, count);
}
