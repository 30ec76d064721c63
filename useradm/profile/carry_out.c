/* Carrying out a plan as one transaction, with the same few writes for any number of projects.
 *
 *   1. The state gains the new projects as unfinished, and is otherwise the old one.
 *   2. Their markers, accounts and homes are made.
 *   3. The new state is saved. This is the moment of change.
 *   4. Shims, limits and rules follow, and pruned projects are cleared away.
 *
 * After a crash before 3 the next command undoes 1 and 2; after a later one it finishes 4.
 */
#include "lib/base/text.h"
#include "useradm/accounts/delete.h"
#include "useradm/accounts/home.h"
#include "useradm/accounts/logins.h"
#include "useradm/accounts/password.h"
#include "useradm/accounts/provision.h"
#include "useradm/accounts/range_claim.h"
#include "useradm/accounts/wsl.h"
#include "useradm/cli/output.h"
#include "useradm/cli/progress.h"
#include "useradm/git/git.h"
#include "useradm/grants/grants.h"
#include "useradm/key/key.h"
#include "useradm/net/net.h"
#include "useradm/profile/plan.h"
#include "useradm/projects/repository.h"
#include "useradm/setup/activate.h"
#include "useradm/transaction/pending.h"
#include "useradm/transaction/ranges.h"

/* The projects that need an account or a home, and the hash of each one's password. */
struct building {
	struct project_list roster;
	struct words hashes;
};

/* Guarded memory is scarce, so each password has a context of its own. */
static int add_credential(struct context *cx, struct secret key, struct step *step,
			  struct building *building)
{
	SCOPED_CONTEXT one = {0};
	struct project *project = &step->after;
	const char *hash = NULL;
	struct secret password;
	int result = step->before ? unseal(&one, key, project, PASSWORD_LABEL, &password)
				  : password_issue(&one, key, project, &password);

	if (result < 0 || password_hash(&one, password, &hash) < 0)
		return fail(cx, EIO, "%s", one.error);
	NEED(project->password = format(cx, "%s", project->password));
	TRY(words_add(cx, &building->hashes, format(cx, "%s", hash)));
	return project_list_add(cx, &building->roster, project);
}

static int make_credentials(struct profile_plan *plan, struct building *out)
{
	struct secret key = {0};

	for (size_t i = 0; i < plan->count; i++) {
		struct step *step = &plan->steps[i];

		if (step->action != ACTION_ADD && !step->is_incomplete)
			continue;
		if (!key.bytes)
			TRY(key_obtain(plan->change, &key));
		progress_show("Sealing passwords", i, plan->profile->count);
		TRY(add_credential(plan->cx, key, step, out));
	}
	return 0;
}

/* The plan was made without the lock, and undoing a project must never remove another's user. */
static int check_still_free(const struct profile_plan *plan, const struct accounts *accounts)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct project *project = &plan->steps[i].after;

		if (!plan->steps[i].before && accounts_have_name(accounts, project->user))
			return fail(plan->cx, EEXIST,
				    "the user %s has just been made by another tool",
				    project->user);
	}
	return 0;
}

static int make_accounts(struct profile_plan *plan, const struct building *building)
{
	SCOPED_ACCOUNTS accounts = {0};
	struct state begun;

	TRY(accounts_open(plan->cx, &accounts));
	TRY(accounts_index(&accounts));
	TRY(check_still_free(plan, &accounts));
	TRY(activate(plan->change, &accounts));
	if (plan->totals[ACTION_ADD]) {
		TRY(plan_state(plan, false, &begun));
		TRY(state_save(plan->cx, &begun));
		TRY(logins_sync(plan->cx, &begun));
	}
	return provision_accounts(&accounts, building->roster, building->hashes);
}

static int build(struct profile_plan *plan, struct building *building)
{
	TRY(make_credentials(plan, building));
	if (building->roster.count == 0 && !plan->activates)
		return 0;
	TRY(make_accounts(plan, building));
	return homes_create(plan->cx, building->roster);
}

static int needs_new_rules(struct context *cx, const struct step *step)
{
	const char *before = "";
	const char *after = NULL;

	if (step->before)
		TRY(network_terms(cx, step->before, &before));
	TRY(network_terms(cx, &step->after, &after));
	return !same(before, after);
}

static int find_pending(struct context *cx, const struct step *step, struct pending *pending)
{
	const struct project *before = step->before;
	const struct project *after = &step->after;
	int needs_rules = pending->network_for ? 0 : needs_new_rules(cx, step);

	TRY(needs_rules);
	if (needs_rules)
		pending->network_for = after->name;
	if (before && memcmp(&before->limits, &after->limits, sizeof(after->limits)) != 0)
		TRY(project_list_add(cx, &pending->of[PENDING_LIMITS], after));
	if (before && before->enabled != after->enabled)
		TRY(project_list_add(
			cx, &pending->of[after->enabled ? PENDING_RESUME : PENDING_HALT], after));
	return project_list_add(cx, &pending->of[PENDING_SHIMS], after);
}

/* What is done here is harmless if the old state stays. */
static int prepare(struct context *cx, const struct step *step, struct pending *pending)
{
	if (step->after.checkout && !(step->before && step->before->checkout))
		TRY(checkout_anchor(cx, step->after.checkout));
	if (step->loses_commands)
		TRY(withdraw_approvals(cx, step->after.uid));
	return find_pending(cx, step, pending);
}

static int commit(struct profile_plan *plan, struct pending *pending)
{
	struct range_pool pool = {.state = &plan->change->state};

	for (size_t i = 0; i < plan->count; i++)
		if (plan->steps[i].action == ACTION_ADD || plan->steps[i].action == ACTION_CHANGE)
			TRY(range_issue(plan->cx, &pool, &plan->steps[i].after));
	for (size_t i = 0; i < plan->count; i++)
		if (plan->steps[i].action == ACTION_ADD || plan->steps[i].action == ACTION_CHANGE)
			TRY(disks_plan(plan->cx, &plan->change->disks, plan->steps[i].before,
				       &plan->steps[i].after));
	for (size_t i = 0; i < plan->count; i++)
		if (plan->steps[i].action == ACTION_ADD || plan->steps[i].action == ACTION_CHANGE)
			TRY(prepare(plan->cx, &plan->steps[i], pending));
	TRY(plan_state(plan, true, &plan->change->state));
	if (plan->changes_upstream && !pending->network_for && plan->count)
		pending->network_for = "NAME";
	TRY(pending_save(plan->cx, pending));
	return state_save(plan->cx, &plan->change->state);
}

/* By the state on disk, since a write that failed may have taken effect all the same. */
static int undo(struct profile_plan *plan, int failure)
{
	const char *cause = format(plan->cx, "%s", plan->cx->error);

	NEED(cause);
	if (state_load(plan->cx, &plan->change->state) < 0 ||
	    delete_unfinished(plan->change->cx, &plan->change->state) < 0)
		warn("the next command will finish undoing this: %s", plan->cx->error);
	return fail(plan->cx, -failure, "%s", cause);
}

static void log_step(const struct change *change, const struct step *step)
{
	SCOPED_CONTEXT cx = {0};
	struct text detail = {.cx = &cx};

	text_add(&detail, step->action == ACTION_REMOVE ? "; pruned" : "");
	for (size_t i = 0; i < step->removed.count; i++)
		text_format(&detail, "; - %s", step->removed.items[i]);
	for (size_t i = 0; i < step->added.count; i++)
		text_format(&detail, "; + %s", step->added.items[i]);
	change_log_detail(change, &step->after,
			  text_end(&detail) && detail.length ? detail.bytes + strlen("; ") : NULL);
}

static int finish(struct profile_plan *plan, struct project_list built)
{
	struct context *cx = plan->cx;
	uid_t *uids = project_list_uids(cx, built);

	NEED(uids);
	for (size_t i = 0; i < plan->count; i++) {
		progress_show("Logging", i, plan->count);
		if (plan->steps[i].action != ACTION_NONE && plan->steps[i].action != ACTION_KEEP)
			log_step(plan->change, &plan->steps[i]);
	}
	if (built.count)
		TRY(wsl_close_and_advise(cx, uids, built.count,
					 built.count > 1 ? "each project" : built.items[0]->name));

	int stuck = plan->totals[ACTION_REMOVE]
			    ? delete_unfinished(plan->change->cx, &plan->change->state)
			    : 0;

	return stuck > 0 ? fail(cx, EIO, "saved, but a project is locked and not yet removed")
			 : stuck;
}

/* Before anything is built, as it lets go of the lock. */
static int announce_ranges(struct profile_plan *plan)
{
	struct range_pool pool = {.state = &plan->change->state};
	struct project_list gainers = {0};

	for (size_t i = 0; i < plan->count; i++) {
		struct step *step = &plan->steps[i];

		if (step->action != ACTION_CHANGE || !gains_containers(step->before, &step->after))
			continue;
		TRY(range_issue(plan->cx, &pool, &step->after));
		TRY(project_list_add(plan->cx, &gainers, &step->after));
	}
	return ranges_announce(plan->cx, gainers);
}

int plan_carry_out(struct profile_plan *plan)
{
	struct building building = {0};
	struct pending pending = {0};

	TRY(announce_ranges(plan));

	int result = build(plan, &building);

	if (result >= 0)
		result = commit(plan, &pending);
	if (result < 0)
		return undo(plan, result);

	/* A failure here holds up nothing else. */
	int done = change_follow_up(plan->change, &pending);
	const char *trouble = format(plan->cx, "%s", plan->cx->error);

	TRY(finish(plan, building.roster));
	NEED(trouble);
	return done < 0 ? fail(plan->cx, -done, "%s", trouble) : 0;
}
