/* useradm disable and enable
 *
 * disable is the stop button. It halts first, which needs nothing that could be broken or busy, and
 * only then turns to the state and the network rules, waiting briefly for each.
 */
#include "lib/base/locations.h"
#include "lib/os/member.h"
#include "useradm/accounts/instances.h"
#include "useradm/accounts/pause.h"
#include "useradm/accounts/processes.h"
#include "useradm/accounts/roster.h"
#include "useradm/cli/output.h"
#include "useradm/net/net.h"
#include "useradm/transaction/change.h"
#include "useradm/transaction/pending.h"
#include "useradm/transaction/reserve.h"
#include "useradm/util/deadline.h"

#define IS_DISABLED "disabled: its processes are stopped, and it has no network, entry or sudo."

enum { LOCK_SECONDS = 3, NETD_SECONDS = 5 };

static int find_targets(const struct invocation *in, struct project_list *out)
{
	struct project *project = allocate(in->cx, 1, sizeof(*project));
	struct state state;

	NEED(project);
	if (has_option(in, OPTION_ALL) == (in->operands.count > 0))
		return fail_usage(in->cx, "usage: useradm disable NAME | --all");
	if (in->operands.count) {
		TRY(roster_find(in->cx, operand(in, 0), project));
		return project_list_add(in->cx, out, project);
	}
	TRY(roster_load(in->cx, &state));
	for (size_t i = 0; i < state.count; i++)
		TRY(project_list_add(in->cx, out, &state.projects[i]));
	return 0;
}

/* One save serves all. Gives the projects that the state had as enabled. */
static int record(struct change *change, struct project_list targets, struct project_list *changed)
{
	struct context *cx = change->cx;
	struct pending pending = {0};

	for (size_t i = 0; i < targets.count; i++) {
		int found = state_select(cx, &change->state,
					 (struct lookup){.uid = targets.items[i]->uid},
					 &change->project);

		/* Under --all, one that has just been removed needs no record. */
		if (found == -ESRCH && change->state.count && has_option(change->in, OPTION_ALL))
			continue;
		TRY(found);
		if (change->project->enabled)
			TRY(project_list_add(cx, changed, change->project));
		change->project->enabled = false;
	}
	if (changed->count == 0)
		return 0;
	TRY(pending_save(cx, &pending));
	TRY(state_save(cx, &change->state));
	for (size_t i = 0; i < changed->count; i++)
		change_log(change, changed->items[i]);
	if (pending_run(cx, &change->state, &pending) < 0)
		warn("recorded, but a server that asks no PAM may still let it in: %s", cx->error);
	return 0;
}

static int refuse_unrecorded(const struct invocation *in, struct project_list targets)
{
	const char *name = in->operands.count ? operand(in, 0) : "--all";
	bool are_held = true;

	for (size_t i = 0; i < targets.count; i++)
		are_held = are_held && uid_is_held(targets.items[i]->uid);
	return fail(in->cx, EIO,
		    "the processes are stopped%s, but that could not be recorded: %s. Once that is "
		    "fixed, run: sudo useradm disable %s",
		    are_held ? ", and entry and sudo are refused" : "", in->cx->error, name);
}

static int sync_rules(struct context *cx)
{
	return network_settle(cx, NULL);
}

static int report_all(const struct invocation *in, struct project_list targets, bool changed)
{
	struct words names = {0};

	for (size_t i = 0; i < targets.count; i++)
		TRY(words_add(in->cx, &names, targets.items[i]->name));
	words_sort(names);
	if (has_option(in, OPTION_JSON))
		return say_json(in->cx,
				json_pack("{so sb}", "projects", document_array(in->cx, names),
					  "changed", changed));
	for (size_t i = 0; i < names.count; i++)
		say("%s is " IS_DISABLED, names.items[i]);
	if (names.count == 0)
		say("There are no projects.");
	return 0;
}

int verb_disable(struct invocation *in)
{
	struct context *cx = in->cx;
	SCOPED_CHANGE change = NO_CHANGE;
	struct project_list targets = {0};
	struct project_list changed = {0};
	int niceness = hurry();

	TRY(find_targets(in, &targets));
	if (targets.count == 0)
		return report_all(in, targets, false);

	int halted = projects_halt(cx, targets);

	if (halted < 0)
		warn("%s", cx->error);
	hurry_end(niceness);
	if (reserve_is_needed())
		reserve_spend();

	int recorded = change_begin_within(in, LOCK_SECONDS, &change);

	if (recorded == 0)
		recorded = record(&change, targets, &changed);

	/* Again, for a session that was just opening, or an enable that had the lock before us. */
	SCOPED_CONTEXT again = {0};

	if (halted == 0 && (halted = projects_halt(&again, targets)) < 0)
		warn("%s", again.error);
	for (size_t i = 0; i < targets.count; i++)
		instances_release_if_idle(targets.items[i]->uid);
	change.network_for = NULL;
	if (recorded < 0)
		return halted < 0 ? recorded : refuse_unrecorded(in, targets);
	change_end(&change);

	int settled = run_within(cx, NETD_SECONDS, NETD_FILE, sync_rules);

	if (settled < 0)
		return fail(cx, ENETDOWN,
			    "stopped and recorded, but the network rules lag behind: %s",
			    cx->error);
	if (halted < 0)
		return EXIT_REFUSED;
	if (has_option(in, OPTION_ALL))
		return report_all(in, targets, changed.count > 0);
	return change_report(&change, changed.count > 0,
			     format(cx, "%s is " IS_DISABLED, change.project->name));
}

/* Under the lock again, since a disable may have come while we waited for the rules. */
static int resume_if_enabled(const struct invocation *in)
{
	SCOPED_CHANGE change = NO_CHANGE;

	TRY(change_begin(in, operand(in, 0), &change));
	return change.project->enabled ? project_resume(in->cx, change.project) : 0;
}

int verb_enable(struct invocation *in)
{
	SCOPED_CHANGE change = NO_CHANGE;

	TRY(change_begin(in, operand(in, 0), &change));

	bool was_stopped = !change.project->enabled || uid_is_held(change.project->uid);

	change.project->enabled = true;
	TRY(change_commit(&change));

	/* The rules come first, so that the processes wake to a network. They wake without, too. */
	int settled = change_finish(&change);

	if (settled < 0)
		warn("%s", in->cx->error);
	if (was_stopped)
		TRY(resume_if_enabled(in));
	if (settled < 0)
		return EXIT_REFUSED;
	return change_report(&change, was_stopped,
			     format(in->cx, "%s is enabled.", change.project->name));
}
