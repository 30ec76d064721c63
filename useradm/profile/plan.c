#include "useradm/profile/plan.h"
#include "lib/os/windows_mounts.h"

#include <stdlib.h>

#include "lib/check/upstream.h"
#include "lib/os/member.h"
#include "useradm/accounts/processes.h"
#include "useradm/cli/progress.h"
#include "useradm/copy/copy.h"
#include "useradm/git/git.h"
#include "useradm/grants/port.h"
#include "useradm/projects/remove.h"
#include "useradm/projects/repository.h"
#include "useradm/setup/activate.h"

/* The profile's projects come first, in its order. */
static int pair_up(struct profile_plan *plan)
{
	const struct profile *profile = plan->profile;
	const struct state *state = &plan->change->state;

	NEED(plan->steps = allocate(plan->cx, profile->count + state->count, sizeof(*plan->steps)));
	for (; plan->count < profile->count; plan->count++)
		plan->steps[plan->count] = (struct step){
			.wanted = &profile->projects[plan->count],
			.after = {.name = profile->projects[plan->count].name,
				  .phase = PHASE_READY,
				  .enabled = true,
				  .network = NETWORK_INTERNET},
		};
	for (size_t i = 0; i < state->count; i++) {
		const struct project *project = &state->projects[i];
		const size_t *number = index_find(&profile->by_name, project->name);
		struct step *step = &plan->steps[number ? *number : plan->count++];

		if (number && project->phase != PHASE_READY)
			return fail(plan->cx, EBUSY, "%s cannot be changed until that is fixed",
				    project->name);
		step->before = project;
		step->after = *project;
	}
	return 0;
}

/* A "remote" beside it stands in for the source's origin, and is not tried either. */
static int plan_source(struct profile_plan *plan, struct step *step)
{
	const struct wanted_project *wanted = step->wanted;
	const struct state *state = &plan->change->state;
	int is_new = repository_choose_source(plan->cx, state, &step->after, wanted->source,
					      wanted->includes);

	TRY(located(plan, member(wanted->object, "from"), is_new));
	if (!is_new || !wanted->remote)
		return 0;
	step->after.remote = wanted->remote;
	return located(plan, member(wanted->object, "remote"),
		       remote_check_url(plan->cx, state, wanted->remote));
}

static int plan_repository(struct profile_plan *plan, struct step *step)
{
	const struct wanted_project *wanted = step->wanted;
	struct project *after = &step->after;

	if (wanted->source)
		TRY(plan_source(plan, step));
	if (wanted->remote && (after->remote || project_source(after)))
		return located(
			plan, member(wanted->object, "remote"),
			repository_move(plan->cx, &plan->change->state, after, wanted->remote));
	/* A checkout brings a grant, which must not reach the list that `before` has too. */
	if (wanted->checkout && step->before) {
		after->grants = NULL;
		after->grant_count = 0;
		for (size_t i = 0; i < step->before->grant_count; i++)
			TRY(project_add_grant(plan->cx, after, step->before->grants[i]));
	}
	return located(plan, member(wanted->object, wanted->remote ? "remote" : "host_checkout"),
		       repository_choose(plan->cx, &plan->change->state, after, wanted->remote,
					 wanted->checkout));
}

/* The profile's own mounts may be what makes a local remote writable. */
static int check_new_remote(struct profile_plan *plan, struct step *step)
{
	if (!step->after.remote || (step->before && step->before->remote &&
				    same(step->before->remote, step->after.remote)))
		return 0;
	return located(plan, member(step->wanted->object, "remote"),
		       upstream_check(plan->cx, plan->shared, step->after.remote));
}

static int for_each_wanted(struct profile_plan *plan, const char *activity,
			   int (*work)(struct profile_plan *plan, struct step *step))
{
	for (size_t i = 0; i < plan->profile->count; i++) {
		progress_show(activity, i, plan->profile->count);
		TRY(work(plan, &plan->steps[i]));
	}
	return 0;
}

static int find_missing(struct context *cx, const struct accounts *accounts, struct step *step)
{
	int whole = accounts_are_whole(accounts, step->before);
	struct stat status;

	TRY(whole);
	if (!whole || !uid_is_marked(step->before->uid))
		TRY(words_add(cx, &step->missing, "account"));
	if (lstat(step->before->home, &status) < 0)
		TRY(words_add(cx, &step->missing, "home"));
	step->is_incomplete = step->missing.count;
	return work_tree_is_due(&step->after) ? words_add(cx, &step->missing, "clone") : 0;
}

static int evaluate_wanted(struct profile_plan *plan, const struct accounts *accounts,
			   struct step *step)
{
	struct words shared_before = {0};

	TRY(step_compare(plan->cx, step));
	step->action = ACTION_ADD;
	if (!step->before)
		return 0;
	if (step->added.count || step->removed.count) {
		TRY(project_shared(plan->cx, step->before, &shared_before));
		TRY(note_released(plan->cx, shared_before, &step->after));
	} else {
		step->after = *step->before;
	}
	TRY(find_missing(plan->cx, accounts, step));
	step->action = step->added.count || step->removed.count || step->missing.count
			       ? ACTION_CHANGE
			       : ACTION_NONE;
	return 0;
}

static int evaluate_unwanted(struct profile_plan *plan, const struct index *busy, struct step *step)
{
	const char *uid = format(plan->cx, "%u", step->before->uid);

	NEED(uid);
	if (step->before->phase != PHASE_READY)
		return 0;
	step->action = plan->prunes ? ACTION_REMOVE : ACTION_KEEP;
	if (!plan->prunes)
		return 0;
	step->after.phase = PHASE_ARCHIVING;
	return check_removable(plan->cx, step->before, !index_find(busy, uid));
}

static int evaluate_all(struct profile_plan *plan, const struct accounts *accounts)
{
	struct index busy = {0};

	if (plan->prunes && !has_option(plan->change->in, OPTION_FORCE))
		TRY(processes_uids(plan->cx, &busy));
	for (size_t i = 0; i < plan->count; i++) {
		struct step *step = &plan->steps[i];

		TRY(step->wanted ? evaluate_wanted(plan, accounts, step)
				 : evaluate_unwanted(plan, &busy, step));
		plan->totals[step->action]++;
	}
	return 0;
}

static int check_whole_machine(struct profile_plan *plan, const struct accounts *accounts)
{
	int due = plan->profile->count ? activation_is_due(plan->change, accounts) : 0;
	struct state after;

	TRY(due);
	plan->activates = due;
	if (!plan_changes(plan))
		return 0;
	TRY(plan_state(plan, true, &after));
	for (size_t i = 0; i < plan->profile->count; i++)
		TRY(ports_check_clashes(plan->cx, &after, &plan->steps[i].after,
					plan->steps[i].before));
	return checkouts_guard(plan->cx, &after);
}

int plan_make(struct change *change, const struct profile *profile, struct profile_plan *out)
{
	struct accounts accounts;

	*out = (struct profile_plan){.cx = change->cx,
				     .change = change,
				     .profile = profile,
				     .source = &profile->source,
				     .prunes = has_option(change->in, OPTION_PRUNE)};
	TRY(plan_upstream(out));
	TRY(pair_up(out));
	TRY(state_shared(out->cx, &change->state, &out->shared));
	TRY(accounts_read(out->cx, &accounts));
	TRY(accounts_index(&accounts));
	TRY(for_each_wanted(out, "Checking settings", plan_settings));
	TRY(plan_identities(out, &accounts));
	TRY(for_each_wanted(out, "Checking repositories", plan_repository));
	TRY(for_each_wanted(out, "Checking mounts", plan_mounts));
	TRY(add_other_mounts(out->cx, &out->shared));
	TRY(for_each_wanted(out, "Checking remotes", check_new_remote));
	TRY(for_each_wanted(out, "Checking grants", plan_grants));
	TRY(evaluate_all(out, &accounts));
	return check_whole_machine(out, &accounts);
}

static int by_uid(const void *a, const void *b)
{
	uid_t first = (*(const struct step *const *)a)->after.uid;
	uid_t second = (*(const struct step *const *)b)->after.uid;

	return (first > second) - (first < second);
}

/* Enough to clear the project away by, and nothing that anyone could act on. */
static struct project stub_of(const struct project *project)
{
	return (struct project){.uid = project->uid,
				.phase = PHASE_CREATING,
				.name = project->name,
				.user = project->user,
				.home = project->home,
				.workdir = project->home,
				.password = project->password};
}

int plan_state(const struct profile_plan *plan, bool is_done, struct state *out)
{
	const struct step **order = allocate(plan->cx, plan->count, sizeof(void *));
	struct state state = plan->change->state;

	NEED(order);
	for (size_t i = 0; i < plan->count; i++)
		order[i] = &plan->steps[i];
	qsort(order, plan->count, sizeof(void *), by_uid);
	state.projects = NULL;
	state.count = 0;
	if (is_done)
		state.upstream = plan->upstream;
	for (size_t i = 0; i < plan->count; i++) {
		const struct step *step = order[i];

		TRY(state_insert(plan->cx, &state,
				 is_done	? step->after
				 : step->before ? *step->before
						: stub_of(&step->after)));
	}
	*out = state;
	return 0;
}
