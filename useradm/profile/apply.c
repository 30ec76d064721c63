/* useradm apply */
#include "lib/base/locations.h"
#include "useradm/cli/input.h"
#include "useradm/cli/output.h"
#include "useradm/cli/progress.h"
#include "useradm/copy/copy.h"
#include "useradm/git/remote.h"
#include "useradm/profile/plan.h"
#include "useradm/profile/typed.h"
#include "useradm/review/untaken.h"

/* On a machine that has no state, a dry run does not even leave a lock file. */
static int begin(struct invocation *in, struct change *change)
{
	if (!has_option(in, OPTION_DRY_RUN) || access(STATE_FILE, F_OK) == 0)
		return change_begin(in, NULL, change);
	change->cx = in->cx;
	change->in = in;
	return state_load(in->cx, &change->state);
}

static bool has_moved(const struct step *step)
{
	return step->before && step->after.remote &&
	       !(step->before->remote && same(step->before->remote, step->after.remote));
}

/* Returns how many clones failed. One remote that is down does not hold up the others. */
static size_t make_clones(const struct profile_plan *plan)
{
	size_t failures = 0;

	for (size_t i = 0; i < plan->profile->count; i++) {
		const struct project *project = &plan->steps[i].after;
		SCOPED_CONTEXT cx = {0};

		if (has_moved(&plan->steps[i]) && remote_follow(&cx, project) < 0) {
			warn("%s: %s", project->name, cx.error);
			failures++;
		}
		if (!work_tree_is_due(project))
			continue;
		progress_show("Cloning", i, plan->profile->count);
		if (work_tree_make(&cx, &plan->change->state, project) >= 0)
			continue;
		warn("%s is there, but has no clone yet; run this again once this is fixed: %s",
		     project->name, cx.error);
		failures++;
	}
	return failures;
}

struct loss {
	const char *name;
	struct words lines;
};

/* What goes with the projects that --prune is going to remove. The list ends with a NULL name. This
 * takes snapshots, so it comes before the lock. */
static int find_losses(const struct invocation *in, const struct profile *profile,
		       struct loss **out)
{
	struct state state = {0};
	size_t count = 0;

	if (has_option(in, OPTION_PRUNE) && !has_option(in, OPTION_DRY_RUN))
		TRY(state_load(in->cx, &state));
	NEED(*out = allocate(in->cx, state.count + 1, sizeof(**out)));
	for (size_t i = 0; i < state.count; i++) {
		const char *name = state.projects[i].name;
		SCOPED_STORE store = NO_STORE;

		if (!index_find(&profile->by_name, name) &&
		    project_has_snapshots(&state.projects[i]))
			(*out)[count++] = (struct loss){name, untaken_find(in->cx, name, &store)};
	}
	return 0;
}

static int apply(struct invocation *in, const void *data)
{
	SCOPED_CHANGE change = NO_CHANGE;
	struct input input = *(const struct input *)data;
	struct profile profile;
	struct profile_plan plan;
	struct loss *losses = NULL;

	TRY(profile_read(in->cx, input.name, input.content, &profile));
	TRY(find_losses(in, &profile, &losses));
	TRY(begin(in, &change));
	/* Before any remote that it names is tried; and again for the mounts that it makes itself.
	 */
	TRY(input_check_by_state(in->cx, &change.state, &input));
	TRY(profile_tidy(&profile, &change.state,
			 same(input.name, operand(in, 0)) ? input.path : NULL));
	TRY(plan_make(&change, &profile, &plan));
	TRY(input_check(in->cx, plan.shared, &input));
	TRY(plan_warn_of_slips(&plan));
	if (has_option(in, OPTION_DRY_RUN) || !plan_changes(&plan))
		return plan_report(&plan);
	TRY(plan_carry_out(&plan));
	for (const struct loss *loss = losses; loss->name; loss++)
		untaken_report(loss->name, loss->lines);
	TRY(change_finish(&change));

	size_t failures = make_clones(&plan);

	TRY(plan_report(&plan));
	return failures ? EXIT_REFUSED : 0;
}

int verb_apply(struct invocation *in)
{
	struct input input;

	if (has_option(in, OPTION_FORCE) && !has_option(in, OPTION_PRUNE))
		return fail_usage(in->cx,
				  "--force goes with --prune, to end a project's processes");
	TRY(input_read(in->cx, operand(in, 0), SOURCE_MAX_SIZE, &input));
	return change_retrying(apply, in, &input);
}
