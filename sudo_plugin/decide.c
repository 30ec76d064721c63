/* The decide stage. The plugin allows by itself only the plainest case: a command that a `run`
 * grant spells out, and that nothing else has a say in. Every other answer of this stage, and each
 * of its refusals, comes from the decider, which runs without root. */
#include "sudo_plugin/call.h"

static bool watches_units(struct words watched)
{
	for (size_t i = 0; i < watched.count; i++)
		if (watched.items[i][0] != '/')
			return true;
	return false;
}

/* Returns 1 if a guard, a unit or a stricter grant could change what the `run` grant says. */
static int needs_decider(struct call *call, const struct request *request, const struct plan *plan)
{
	const struct project *project = &call->policy.project;

	if (plan->auth == AUTH_APPROVE || watches_units(plan->watched))
		return 1;
	for (size_t i = 0; i < project->grant_count; i++)
		if (project->grants[i].kind == KIND_GUARD ||
		    (project->grants[i].auth > plan->auth && project->grants[i].kind == KIND_RUN))
			return 1;

	int applies = guard_may_apply(call->cx, kind_names[KIND_APT], request);

	return applies ? applies : guard_may_apply(call->cx, kind_names[KIND_SERVICE], request);
}

/* Returns 1 if it has allowed the command. */
static int decide_plainly(struct call *call)
{
	struct request request;
	struct plan plan;

	if (call->assignments.count || is_shadow_call(call->typed))
		return 0;
	TRY(request_parse(call->cx, call->typed, call->target.name, &request));

	int covered = plan_by_literal(call->cx, &call->policy.project, &request, &plan);
	int is_unsure = covered > 0 ? needs_decider(call, &request, &plan) : 1;

	TRY(covered);
	if (is_unsure)
		return is_unsure < 0 ? is_unsure : 0;
	call->verdict.plan = plan;
	verdict_allow(&call->verdict, REASON_GRANTED);
	return 1;
}

/* An owner's approval stands in for the missing grant. */
static int decide_by_approval(struct call *call, bool will_wait)
{
	struct verdict *verdict = &call->verdict;
	const struct approval *approval = NULL;

	TRY(approval_find(call, &approval));
	if (approval && watches_units(approval->watched))
		TRY(decider_ask(call, approval->watched, will_wait));
	if (!approval || !verdict->approvable)
		return 0;
	/* Nobody has seen a shadow's input. Only a grant, or our own git, passes it on. */
	if (verdict->plan.host_user && !verdict->plan.granted.count && !verdict->plan.is_bridge)
		verdict->plan.takes_input = false;
	TRY(words_extend(call->cx, &verdict->plan.watched, approval->watched));
	verdict_allow(verdict, REASON_APPROVED);
	call->offer = (struct offer){0};
	call->request_id = approval->id;
	return 0;
}

int call_decide(struct call *call, bool will_wait)
{
	const struct verdict *verdict = &call->verdict;
	int is_allowed = decide_plainly(call);

	if (is_allowed)
		return is_allowed < 0 ? is_allowed : 0;
	TRY(decider_ask(call, (struct words){0}, will_wait));
	if (verdict->plan.host_user)
		TRY(host_user_find(call->cx, verdict->plan.host_user, &call->target));
	/* An update that is put off succeeds, and may still ask. */
	if (will_wait && verdict_allows(verdict) && call->offer.leaves_request)
		return approval_request(call);
	return verdict->approvable ? decide_by_approval(call, will_wait) : 0;
}
