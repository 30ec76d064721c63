/* A grant that the project has just as the profile gives it stays untouched. So its pinned program
 * and a preset's hosts do not move, and a file that has since gone does not stop a run. */
#include "lib/base/text.h"
#include "useradm/grants/grants.h"
#include "useradm/grants/port.h"
#include "useradm/profile/plan.h"
#include "useradm/rating/ratings.h"

struct pending_grant {
	struct grant terms;
	const struct grant *old; /* the one whose place it takes */
	bool is_current;
};

static bool has_same_options(const struct grant *wanted, const struct grant *old)
{
	for (size_t i = 0; i < old->holes.count; i++)
		if (!words_have(wanted->holes, old->holes.items[i]))
			return false;
	return wanted->auth == old->auth && wanted->expires_at == old->expires_at &&
	       wanted->takes_input == old->takes_input &&
	       words_equal(wanted->secrets, old->secrets) &&
	       (!wanted->program || (old->program && same(wanted->program, old->program))) &&
	       (!old->header || (wanted->header && same(wanted->header, old->header)));
}

static const struct grant *find_rival(const struct project *project, const struct grant *grant,
				      bool exactly)
{
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *other = &project->grants[i];

		if (other->kind == grant->kind && same(other->target, grant->target) &&
		    (exactly ? same(other->value, grant->value) : grants_collide(grant, other)))
			return other;
	}
	return NULL;
}

/* Whether a list that names more holes than the stored grant accepts one that it has now. If not,
 * the extra names mean nothing, and the grant stays as it is. */
static bool accepts_more(struct context *cx, const struct profile_plan *plan,
			 const struct project *project, const struct grant *old,
			 struct words wanted)
{
	struct ratings ratings = {cx, .shared = plan->shared};
	struct grant accepting = *old;
	struct grant_rating before;
	struct grant_rating after;

	if (wanted.count == old->holes.count)
		return false;
	accepting.holes = wanted;
	/* In doubt, the grant is validated anew. */
	if (grant_rate(&ratings, project, old, &before) < 0 ||
	    grant_rate(&ratings, project, &accepting, &after) < 0)
		return true;
	return after.unaccepted.holes.count < before.unaccepted.holes.count;
}

/* A value that cannot be normalized is new, and is refused when it is validated. */
static void find_old(const struct profile_plan *plan, const struct project *project,
		     struct pending_grant *pending)
{
	SCOPED_CONTEXT cx = {0};
	struct grant normalized = pending->terms;

	pending->old = find_rival(project, &normalized, true);
	if (!pending->old && project->grant_count &&
	    rules_of(normalized.kind)
			    ->normalize(&cx, &(struct policy){*project, plan->shared},
					pending->terms.value, &normalized.value) == 0)
		pending->old = find_rival(project, &normalized, false);
	pending->is_current = pending->old && same(pending->old->value, normalized.value) &&
			      !port_grant_is_void(project, pending->old) &&
			      has_same_options(&normalized, pending->old) &&
			      !accepts_more(&cx, plan, project, pending->old, normalized.holes);
}

static bool share_a_name(const struct grant *a, const struct grant *b)
{
	const struct kind_rules *rules = rules_of(a->kind);

	if (a->kind != b->kind || !rules->name_length)
		return false;

	size_t length = rules->name_length(a->value);

	return length && length == rules->name_length(b->value) &&
	       strncmp(a->value, b->value, length) == 0;
}

/* The grants of one shadow, say, share a program and a subject, so they change together. */
static void unsettle_namesakes(const struct step *step, const struct grant *changed)
{
	if (!rules_of(changed->kind)->name_length)
		return;
	for (size_t i = 0; i < step->wanted->grant_count; i++)
		if (share_a_name(changed, &step->pending[i].terms))
			step->pending[i].is_current = false;
}

static int match_all(struct profile_plan *plan, struct step *step)
{
	const struct wanted_project *wanted = step->wanted;

	NEED(step->pending = allocate(plan->cx, wanted->grant_count, sizeof(*step->pending)));
	for (size_t i = 0; i < wanted->grant_count; i++) {
		struct grant *terms = &step->pending[i].terms;

		*terms = wanted->grants[i].terms;
		if (!same(terms->target, "root"))
			TRY(located(
				plan, member(value_at(plan->source, wanted->grants[i].spot), "as"),
				plan_find_user(plan, ROLE_TARGET, terms->target, &terms->target)));
		find_old(plan, &step->after, &step->pending[i]);
	}
	for (size_t i = 0; i < wanted->grant_count; i++)
		if (!step->pending[i].is_current)
			unsettle_namesakes(step, &step->pending[i].terms);
	return 0;
}

/* A shared checkout comes with the shadow git, unless the profile has its own grants for git. */
static bool is_implied(const struct step *step, const struct grant *old)
{
	if (!step->after.checkout || old->kind != KIND_SHADOW || !same(old->value, "git"))
		return false;
	for (size_t i = 0; i < step->wanted->grant_count; i++)
		if (share_a_name(old, &step->pending[i].terms))
			return false;
	return true;
}

/* Returns 1 if the grant is to stay as it is. */
static int stays(struct profile_plan *plan, struct step *step, const struct grant *old,
		 bool was_there)
{
	bool is_replaced = false;

	for (size_t i = 0; i < step->wanted->grant_count; i++) {
		if (step->pending[i].old == old && step->pending[i].is_current)
			return 1;
		is_replaced = is_replaced || step->pending[i].old == old;
	}
	if (is_replaced || is_implied(step, old))
		return !is_replaced;
	if (plan->prunes || !was_there || port_grant_is_void(&step->after, old)) {
		step->loses_commands =
			step->loses_commands || (was_there && kind_is_command(old->kind));
		return 0;
	}
	TRY(words_add(plan->cx, &step->kept, grant_line(plan->cx, old)));
	return 1;
}

static int keep_what_stays(struct profile_plan *plan, struct step *step)
{
	struct project kept = {0};

	for (size_t i = 0; i < step->after.grant_count; i++) {
		const struct grant *old = &step->after.grants[i];
		int result = stays(plan, step, old, step->before && i < step->before->grant_count);

		TRY(result);
		if (result)
			TRY(project_add_grant(plan->cx, &kept, *old));
	}
	step->after.grants = kept.grants;
	step->after.grant_count = kept.grant_count;
	return 0;
}

static int are_alike(struct context *cx, const struct grant *a, const struct grant *b)
{
	const char *first = grant_line(cx, a);
	const char *second = grant_line(cx, b);

	NEED(first && second);
	return same(first, second);
}

/* A new project can have no secret yet. But an old grant must not outlive its stricter successor.
 */
static int hold_back(struct profile_plan *plan, struct step *step,
		     const struct pending_grant *pending)
{
	const char *cause = format(plan->cx, "%s", plan->cx->error);

	return pending->old ? -ENOKEY : words_add(plan->cx, &step->waiting, cause);
}

static int settle(struct profile_plan *plan, struct step *step, const struct pending_grant *pending)
{
	struct grant grant = pending->terms;
	int result = plan_validate(plan, &step->after, &grant);

	if (result < 0)
		return result == -ENOKEY ? hold_back(plan, step, pending) : result;

	const struct grant *rival = find_rival(&step->after, &grant, false);
	const struct grant *twin = rival ? rival : pending->old;
	int alike = twin ? are_alike(plan->cx, twin, &grant) : 0;

	TRY(alike);
	if (rival && !alike)
		return fail(plan->cx, EEXIST,
			    "this and the grant %s '%.200s' would replace each other; "
			    "keep one",
			    kind_names[rival->kind], rival->value);
	if (rival)
		return 0;
	/* One that shares terms with its namesakes may have changed with them. */
	if (alike && !rules_of(grant.kind)->name_length)
		return grant_put(plan->cx, &step->after, pending->old);
	return grant_put(plan->cx, &step->after, &grant);
}

static int settle_all(struct profile_plan *plan, struct step *step, bool mounts)
{
	for (size_t i = 0; i < step->wanted->grant_count; i++) {
		const struct pending_grant *pending = &step->pending[i];

		if (!pending->is_current && (pending->terms.kind == KIND_MOUNT) == mounts)
			TRY(located(plan, step->wanted->grants[i].spot,
				    settle(plan, step, pending)));
	}
	return 0;
}

int plan_mounts(struct profile_plan *plan, struct step *step)
{
	struct words shared = {0};
	struct words earlier = {0};

	TRY(match_all(plan, step));
	TRY(keep_what_stays(plan, step));
	TRY(settle_all(plan, step, true));
	TRY(project_shared(plan->cx, &step->after, &shared));
	if (step->before)
		TRY(project_shared(plan->cx, step->before, &earlier));
	for (size_t i = 0; i < shared.count; i++)
		if (!words_have(earlier, shared.items[i]))
			TRY(words_add_new(plan->cx, &plan->shared, shared.items[i]));
	return 0;
}

int plan_grants(struct profile_plan *plan, struct step *step)
{
	return settle_all(plan, step, false);
}
