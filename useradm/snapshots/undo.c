/* useradm undo */
#include "lib/base/clock.h"
#include "lib/host/slice.h"
#include "lib/store/state.h"
#include "useradm/accounts/disk.h"
#include "useradm/accounts/processes.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/git/remote.h"
#include "useradm/snapshots/companion.h"
#include "useradm/snapshots/confine.h"
#include "useradm/snapshots/undo_checkout.h"

enum { LONGEST_UNDO = HOUR, RESUME_SECONDS = 10 };

struct undo {
	struct store *store;
	struct snapshot target;
	struct snapshot present; /* has no id if it could not be saved */
	bool may_force;
};

/* In a companion, so that a killed undo does not leave the project stopped. */
static void resume_afterwards(const struct project *known, int caller)
{
	SCOPED_CONTEXT cx = {0};
	struct project project;
	char byte = 0;

	if (TEMP_FAILURE_RETRY(read(caller, &byte, 1)) < 0 ||
	    project_reload(&cx, known, &project) < 0 || !project.enabled)
		return;
	if ((slices_exist() ? slice_thaw(&cx, project.uid) : processes_resume(&cx, project.uid)) <
	    0)
		snapshot_log(&project, "undo", false, cx.error);
}

/* A process cannot tell that it was frozen, so that comes first where there is a freezer. */
static int pause_project(struct context *cx, const struct project *project, int *resumer)
{
	TRY(*resumer = companion_start(cx, project, resume_afterwards));
	if ((slices_exist() ? slice_freeze(cx, project->uid) : processes_stop(cx, project->uid)) <
	    0)
		warn("%s goes on running during the undo: %s", project->name, cx->error);
	return 0;
}

static int save_present(struct undo *undo)
{
	struct context *cx = undo->store->cx;
	int64_t deadline = undo->store->deadline;

	/* Half of the time is kept for going back. */
	undo->store->deadline -= (int64_t)LONGEST_UNDO / 2 * 1000;

	int result = store_take(undo->store, CAUSE_UNDO, undo->target.commit, &undo->present);

	undo->store->deadline = deadline;
	if (result == 0)
		return 0;
	if (undo->store->project->checkout)
		return fail(cx, -result, "nothing was undone, as %s", cx->error);
	if (!undo->may_force)
		return fail(cx, -result,
			    "nothing was undone, as %s. With --force, the work trees are renamed "
			    "instead of saved",
			    cx->error);
	warn("%s", cx->error);
	return 0;
}

static int restore(const struct undo *undo)
{
	const struct store *store = undo->store;
	struct context *cx = store->cx;
	struct step step = {.name = "restore", .role = ROLE_PROJECT};

	TRY(words_add(cx, &step.settings, format(cx, "target=%s", undo->target.commit)));
	TRY(words_add(cx, &step.settings, "last-try=yes"));
	if (!undo->present.id)
		TRY(words_add(cx, &step.settings, "forced=yes"));
	TRY(scratch_renew(store));
	if (store->project->checkout)
		TRY(checkout_undo_begin(store, &undo->target));

	int result = step_run(store, &step);

	step_warn(&step);
	TRY(result);
	return store->project->checkout ? checkout_undo_finish(store, &undo->target) : 0;
}

static int go_back(struct undo *undo)
{
	const struct project *project = undo->store->project;
	struct context *cx = undo->store->cx;
	const char *id = undo->target.id;

	TRY(save_present(undo));

	int result = restore(undo);
	const char *saved =
		undo->present.id ? format(cx, "is snapshot %s", undo->present.id) : "was not saved";

	scratch_delete(undo->store);
	NEED(saved);
	if (result == 0) {
		snapshot_log(project, "undo", true,
			     format(cx, "back to %s; the state before %s", id, saved));
		return 0;
	}
	snapshot_log(project, "undo", false, format(cx, "back to %s: %s", id, cx->error));
	return fail(
		cx, EIO,
		"the undo is not complete: %s. The state before it %s. Once that is fixed, run: "
		"sudo useradm undo %s %s",
		cx->error, saved, project->name, id);
}

/* The clone's settings have gone back too, and the project no longer reaches the old remote. */
static void keep_remote(const struct undo *undo)
{
	const struct project *project = undo->store->project;
	const char *then = undo->target.remote;
	SCOPED_CONTEXT cx = {0};

	if (project->remote && !(then && same(then, project->remote)) &&
	    remote_follow(&cx, project) < 0)
		warn("%s", cx.error);
}

static int report(const struct invocation *in, const struct undo *undo)
{
	const char *name = undo->store->project->name;
	const char *time = clock_text(in->cx, undo->target.time);
	const struct snapshot *earlier = list_earlier(&undo->store->list, &undo->target);

	NEED(time);
	if (has_option(in, OPTION_JSON))
		return say_json(in->cx, json_pack("{ss ss ss?}", "name", name, "snapshot",
						  undo->target.id, "saved", undo->present.id));
	say("%s is back at snapshot %s (%s, %s).", name, undo->target.id,
	    snapshot_cause_names[undo->target.cause], time);
	/* The last `start` may have come after the damage, or beside a task that was at work. */
	if (earlier && !optional_operand(in, 1) && undo->target.cause == CAUSE_START)
		say("To go further back: sudo useradm undo %s %s", name, earlier->id);
	if (undo->present.id)
		say("To undo that: sudo useradm undo %s %s", name, undo->present.id);
	return 0;
}

int verb_undo(struct invocation *in)
{
	struct context *cx = in->cx;
	SCOPED_STORE store = NO_STORE;
	struct undo undo = {&store, .may_force = has_option(in, OPTION_FORCE)};
	struct words running = {0};
	struct policy policy;
	SCOPED_FD resumer = -1;

	TRY(policy_load(cx, (struct lookup){.name = operand(in, 0)}, &policy));

	const struct project *project = &policy.project;

	TRY(store_open(cx, project, LONGEST_UNDO, &store));
	TRY(list_find(cx, &store.list, project->name, optional_operand(in, 1), &undo.target));
	if (project->checkout)
		warn("%s is a shared checkout: your own edits there since the snapshot go back too",
		     project->checkout);
	TRY(processes_list(cx, project->uid, false, &running));
	if (running.count && project->enabled)
		TRY(pause_project(cx, project, &resumer));

	disk_lend_reserve(project->uid);

	int result = go_back(&undo);

	disk_take_reserve(project->uid);
	companion_dismiss(&resumer, RESUME_SECONDS);
	TRY(result);
	if (running.count && project->enabled)
		warn("%s's processes were paused, and now run on and may write again. To end them: "
		     "sudo useradm stop %s",
		     project->name, project->name);
	if (running.count && project->enabled && !slices_exist())
		warn("the pause suspends a session on a terminal; type 'fg' there to go on");
	keep_remote(&undo);
	TRY(report(in, &undo));
	store_thin(&store);
	return 0;
}
