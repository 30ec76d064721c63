/* useradm start
 *
 * It has no power of its own: whatever it changes, it changes by running another verb.
 */
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/os/run.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/copy/copy.h"
#include "useradm/defaults/defaults.h"
#include "useradm/snapshots/snapshots.h"
#include "useradm/start/choose.h"
#include "useradm/start/hints.h"
#include "useradm/tasks/tasks.h"
#include "useradm/tools/tools.h"
#include "useradm/util/localhosts.h"

/* A step that fails has said why, so there is nothing to add. */
enum { STEP_FAILED = -ECANCELED };

struct start {
	struct invocation *in;
	const char *owner;
	const char *directory; /* where the owner stands */
	struct state state;
	struct choice choice;
	bool is_first;
};

static int show_step(struct context *cx, struct words step)
{
	const char *line = quoted_words(cx, step);

	NEED(line);
	warn_plain("+ useradm %s", line);
	return 0;
}

/* Standard input and output belong to the owner's command, so the step gets neither. */
static int run_step(struct context *cx, struct words step)
{
	struct job job = {.input = JOB_NOTHING, .output = JOB_NOTHING};

	TRY(show_step(cx, step));
	TRY(words_add(cx, &job.argv, COMMAND_FILE));
	TRY(words_extend(cx, &job.argv, step));

	int status = job_run(cx, &job);

	TRY(status);
	if (status > 128)
		return fail(cx, EINTR, "%s was killed; the next start finishes it", step.items[0]);
	return status ? STEP_FAILED : 0;
}

/* It takes all the projects only to find a name that is free. */
static int look(struct start *start, const char *name)
{
	TRY(name ? source_candidates_load(start->in->cx, name, &start->state)
		 : state_load(start->in->cx, &start->state));
	return choose_project(start->in->cx, &start->state, start->owner, start->directory, name,
			      &start->choice);
}

static int create_project(struct start *start)
{
	struct context *cx = start->in->cx;
	struct words step = {0};
	struct defaults defaults;

	TRY(words_extend(cx, &step,
			 WORDS("add-project", start->choice.name, "--from", start->choice.top)));
	TRY(options_repeat(start->in, "--include --network", &step));
	TRY(defaults_of_caller(cx, &start->state, &defaults));
	if (!defaults_have_setting(&defaults, SETTING_UMASK))
		TRY(words_extend(cx, &step, WORDS("--set", "umask=022")));
	if (defaults_have_setting(&defaults, SETTING_LOCALHOST))
		return run_step(cx, step);
	if (localhost_check(cx) == 0)
		TRY(words_extend(cx, &step, WORDS("--set", "localhost=private")));
	else
		warn("%s will share the machine's localhost, as %s", start->choice.name, cx->error);
	return run_step(cx, step);
}

/* Finishes a copy that a killed start began, and applies the options. */
static int update_project(struct start *start)
{
	struct context *cx = start->in->cx;
	const struct project *project = start->choice.project;
	struct words step = {0};

	if (has_option(start->in, OPTION_INCLUDE))
		warn("--include counts only for a new project; use: sudo useradm cp PATH %s:%s",
		     project->name, project->workdir);
	if (!start->is_first && !has_option(start->in, OPTION_NETWORK))
		return 0;
	TRY(words_extend(cx, &step, WORDS("add-project", project->name)));
	TRY(options_repeat(start->in, "--network", &step));
	TRY(run_step(cx, step));
	return look(start, project->name);
}

static int ensure_project(struct start *start)
{
	const char *wanted = option_value(start->in, OPTION_NAME);

	TRY(look(start, wanted));
	start->is_first = !start->choice.project || copy_is_due(start->choice.project);
	if (start->choice.project)
		TRY(update_project(start));
	while (!start->choice.project) {
		const char *name = start->choice.name;
		int result = create_project(start);

		TRY(look(start, result == 0 ? name : wanted));
		/* Otherwise a start in another checkout has just taken the name. */
		if (same(name, start->choice.name))
			TRY(result);
	}
	return 0;
}

/* If the owner has no such tool either, the session fails with the status that `enter` gives. */
static int ensure_tool(struct start *start, struct policy *policy)
{
	struct context *cx = start->in->cx;
	const char *command = start->in->command.count ? start->in->command.items[0] : NULL;
	/* `containers on` provides docker, and a tool of that name would hide it. */
	bool may_be_tool = command && !same(command, "docker");
	int is_lacking = may_be_tool ? tools_should_grant(cx, policy, command) : 0;

	TRY(is_lacking);
	if (is_lacking) {
		int result = run_step(cx, WORDS("allow", policy->project.name, "tool", command));

		if (result == STEP_FAILED && same(command, policy->project.name))
			return refuse_project_name(cx, start->in->command);
		if (result == STEP_FAILED)
			return 0;
		TRY(result);
		TRY(policy_load(cx, (struct lookup){.uid = policy->project.uid}, policy));
	}
	if (command && command[0] == '/')
		TRY(explain_path(cx, start->choice.project, start->owner, command));
	suggest_containers(&policy->project, command, start->is_first);
	tools_prepare(policy, command);
	if (command)
		tools_advise(&policy->project, command, start->is_first || is_lacking);
	return 0;
}

static void say_if_ahead(struct context *cx, const struct policy *policy)
{
	int commits = source_ahead(cx, policy->shared, &policy->project);

	if (commits < 0)
		warn("cannot tell whether your checkout is ahead: %s", cx->error);
	if (commits > 0)
		warn("your checkout is %d commit%s ahead of %s; in the project, 'git fetch host' "
		     "brings %s",
		     commits, commits == 1 ? "" : "s", policy->project.name,
		     commits == 1 ? "it" : "them");
}

/* A project that could keep its owner out by breaking snapshots would leave no way to repair it. */
static int take_snapshot(const struct start *start, const struct project *project)
{
	struct context *cx = start->in->cx;
	const char *id = NULL;

	if (start->is_first)
		TRY(show_step(cx, WORDS("snapshot", project->name)));
	if (snapshot_take(cx, project, CAUSE_START, &id) < 0)
		warn("%s; undo would go back to an earlier snapshot", cx->error);
	return 0;
}

static int prepare(struct start *start, const struct task_request *request)
{
	struct context *cx = start->in->cx;
	struct policy policy = {.project = *start->choice.project};

	/* The gate refuses such a project, and says why. */
	if (!project_is_running(&policy.project, clock_now()))
		return 0;
	TRY(state_shared(cx, &start->state, &policy.shared));
	TRY(ensure_tool(start, &policy));
	if (!start->is_first && project_source(&policy.project))
		say_if_ahead(cx, &policy);

	int is_running = task_is_running(cx, request, &policy.project);

	TRY(is_running);
	/* Nothing begins then, and `undo` must still go back to before the task. */
	return is_running ? 0 : take_snapshot(start, &policy.project);
}

static int show_entry(struct context *cx, const struct task_request *request)
{
	struct words step = {0};

	TRY(words_extend(cx, &step, WORDS("enter", request->project)));
	if (request->command.count)
		TRY(words_add(cx, &step, "--"));
	TRY(words_extend(cx, &step, request->command));
	return show_step(cx, step);
}

static int run(struct start *start)
{
	struct invocation *in = start->in;
	struct task_request request = {.task = option_value(in, OPTION_TASK),
				       .detach = has_option(in, OPTION_DETACH),
				       .command = in->command};

	if (in->command.count && same(in->command.items[0], "."))
		return refuse_project_name(in->cx, in->command);
	TRY(task_check(in->cx, &request));
	TRY(ensure_project(start));
	TRY(prepare(start, &request));

	const char *top = project_directory(start->choice.project);

	request.project = start->choice.name;
	if (top && path_within(start->directory, top) && !same(start->directory, top))
		request.directory = start->directory + strlen(top) + 1;
	if (start->is_first)
		TRY(show_entry(in->cx, &request));
	return task_run(in->cx, &request);
}

int verb_start(struct invocation *in)
{
	struct start start = {.in = in, .owner = invoking_user()};
	char *directory = getcwd(NULL, 0);

	if (!directory)
		return fail_errno(in->cx, "cannot find the current directory");
	TRY(context_keep(in->cx, directory, free));
	start.directory = directory;
	if (same(start.owner, "root"))
		return fail(in->cx, EPERM,
			    "start copies a checkout for the user who owns it; run it with sudo "
			    "from that account, not as root");

	int result = run(&start);

	return result == STEP_FAILED ? EXIT_CANNOT_ENTER : result;
}
