/* Files may have changed since a grant was rated, so each call looks at them again. */
#include "lib/check/verify.h"

bool plan_guards_arguments(const struct plan *plan)
{
	return !plan->is_bridge && !plan->script && !words_have(plan->holes, HOLE_FREE_ARGUMENTS) &&
	       !words_have(plan->holes, HOLE_UNGUARDED);
}

const char *first_unaccepted(const struct plan *plan, const struct risks *risks)
{
	for (size_t i = 0; i < risks->holes.count; i++)
		if (!words_have(plan->holes, risks->holes.items[i]))
			return risks->reasons.items[i];
	return NULL;
}

int verify_files(struct context *cx, const struct policy *policy, const struct plan *plan,
		 const char **why)
{
	struct risks risks = {0};

	if (!plan->is_bridge)
		TRY(risks_of_program(cx, policy->shared, plan->argv.items[0], &risks));
	if (plan->script)
		TRY(risks_of_program(cx, policy->shared, plan->script, &risks));
	for (size_t i = 0; plan_guards_arguments(plan) && i < plan->watched.count; i++)
		if (plan->watched.items[i][0] == '/')
			TRY(risks_of_program(cx, policy->shared, plan->watched.items[i], &risks));
	*why = first_unaccepted(plan, &risks);
	return 0;
}

int refuse_as_unsafe(struct context *cx, const char *project, const char *why,
		     struct verdict *verdict)
{
	return verdict_deny(cx, verdict, REASON_UNSAFE,
			    "%s's grant has become unsafe: %s. An owner can fix that", project,
			    why);
}
