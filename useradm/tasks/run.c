/* The last step of `useradm start`. */
#include <sys/ioctl.h>

#include "lib/base/text.h"
#include "lib/os/program.h"
#include "lib/store/state.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/session/session.h"
#include "useradm/snapshots/snapshots.h"
#include "useradm/tasks/attach.h"
#include "useradm/tasks/supervisor.h"
#include "useradm/tasks/tasks.h"

enum { MAX_TASK_NAME = 64, USUAL_COLUMNS = 120, USUAL_ROWS = 40 };

static bool needs_tmux(const struct task_request *request)
{
	return request->detach || (request->task && has_whole_terminal());
}

/* The name is also that of a directory and of a branch. */
static int check_name(struct context *cx, const char *name)
{
	if (!is_word(name) || strlen(name) > MAX_TASK_NAME)
		return fail_usage(cx,
				  "'%.80s' cannot name a task; use up to %d letters, digits, '.', "
				  "'_' and '-', beginning with a letter or digit, as in fix-login",
				  name, MAX_TASK_NAME);
	if (strstr(name, "..") || ends_with(name, ".") || ends_with(name, ".lock") ||
	    same(name, "HEAD"))
		return fail_usage(cx, "'%s' cannot name a task, as git allows no such branch",
				  name);
	if (same(name, DEFAULT_TASK))
		return fail_usage(cx, "'" DEFAULT_TASK "' is the task that --detach starts without "
				      "--task; choose another name");
	return 0;
}

int task_check(struct context *cx, const struct task_request *request)
{
	const char *tmux = NULL;

	if (request->task)
		TRY(check_name(cx, request->task));
	if (!needs_tmux(request))
		return 0;
	TRY(program_find(cx, "tmux", &tmux));
	if (!tmux)
		return fail(cx, ENOENT, "%s needs tmux; install it with: sudo apt install tmux",
			    request->detach ? "--detach" : "--task");
	return 0;
}

int task_check_caller(struct context *cx, const struct project *project)
{
	const char *caller = invoking_user();

	if (same(caller, "root") || words_have(project->owners, caller))
		return 0;
	return fail(cx, EPERM,
		    "%s may not enter %s; only root and its owners may ('useradm set %s owners')",
		    caller, project->name, project->name);
}

/* "" where the task has none of its own. A shared checkout's git writes nowhere outside it. */
static const char *work_tree(struct context *cx, const struct project *project, const char *task)
{
	if (!task)
		return "";
	if (project->checkout)
		return format(cx, "%s/.useradm-tasks/%s", project->checkout, task);
	return format(cx, "%s/tasks/%s", project->home, task);
}

/* The words that shims/task/task takes. The supervisor adds its own identity. */
static int runner_words(struct context *cx, const struct task_request *request,
			const struct project *project, struct words *out)
{
	struct winsize size = {0};
	const char *mode = "direct";

	if (needs_tmux(request))
		mode = request->detach ? "detached" : "attached";
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
		size = (struct winsize){.ws_col = USUAL_COLUMNS, .ws_row = USUAL_ROWS};
	TRY(words_add(cx, out, mode));
	TRY(words_add(cx, out, format(cx, "%ux%u", size.ws_col, size.ws_row)));
	TRY(words_add(cx, out, request->task ? request->task : DEFAULT_TASK));
	TRY(words_add(cx, out, work_tree(cx, project, request->task)));
	TRY(words_add(cx, out, request->directory ? request->directory : ""));
	return words_extend(cx, out, request->command);
}

static int join_running(struct context *cx, const struct task_request *request, int records,
			const struct task *task, const char *command)
{
	const char *project = request->project;

	if (!needs_tmux(request) || !task->has_tmux || (*command && !same(command, task->command)))
		return fail(
			cx, EBUSY,
			"the task %s is already running %.200s%s; choose another --task, or end it "
			"with: sudo useradm stop %s %s",
			task->name, *task->command ? task->command : "a shell",
			strlen(task->command) > 200 ? "..." : "", project, task->name);
	if (!request->detach)
		return task_attach(cx, project, records, task);
	say("The task %s is already running. Go to it with: sudo useradm attach %s %s", task->name,
	    project, task->name);
	return 0;
}

static int start_in_tmux(struct context *cx, const struct task_request *request, int records,
			 const struct supervision *supervision)
{
	const char *name = supervision->task.name;
	struct start start;
	struct task task;

	TRY(supervise_detached(cx, supervision, &start));
	if (start.is_running && request->detach) {
		say("Started the task %s. Go to it with: sudo useradm attach %s %s", name,
		    request->project, name);
		return 0;
	}

	int result = task_record_read(cx, records, start.supervisor, &task);

	/* Nothing ran, and the reason has been shown. */
	if (result == -ENOENT)
		return EXIT_CANNOT_ENTER;
	TRY(result);
	return task_attach(cx, request->project, records, &task);
}

int task_is_running(struct context *cx, const struct task_request *request,
		    const struct project *project)
{
	struct tasks tasks;

	if (!request->task && !request->detach)
		return 0;

	SCOPED_FD records = task_records_open(cx, project->uid);

	TRY(records);
	TRY(task_records_read(cx, records, &tasks));

	const struct task *last = tasks_find(tasks, request->task ? request->task : DEFAULT_TASK);

	return last && last->is_running;
}

static int run_task(struct context *cx, const struct task_request *request,
		    const struct project *project)
{
	struct supervision supervision = {
		.project = project,
		.task = {.name = request->task ? request->task : DEFAULT_TASK,
			 .command = quoted_words(cx, request->command),
			 .has_tmux = needs_tmux(request)},
	};
	struct tasks tasks;

	NEED(supervision.task.command);

	SCOPED_FD records = task_records_open(cx, project->uid);

	TRY(records);
	TRY(task_records_read(cx, records, &tasks));

	const struct task *last = tasks_find(tasks, supervision.task.name);

	if (last && last->is_running)
		return join_running(cx, request, records, last, supervision.task.command);
	TRY(runner_words(cx, request, project, &supervision.runner));
	if (supervision.task.has_tmux)
		return start_in_tmux(cx, request, records, &supervision);
	return supervise_directly(cx, &supervision);
}

int task_run(struct context *cx, const struct task_request *request)
{
	struct policy policy;

	TRY(task_check(cx, request));
	TRY(policy_load(cx, (struct lookup){.name = request->project}, &policy));
	if (request->task || request->detach)
		return run_task(cx, request, &policy.project);

	struct errand errand = {.command = request->command, .directory = request->directory};
	int watcher = watcher_begin(&policy.project);
	int status = session_enter(cx, request->project, &errand);

	snapshot_watch_end(&watcher);
	return status;
}
