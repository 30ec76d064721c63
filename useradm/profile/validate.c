/* The checks of `useradm allow`, for thousands of grants: each in a context of its own, and once
 * only where the project makes no difference. */
#include "lib/base/text.h"
#include "lib/check/unit_check.h"
#include "useradm/grants/grants.h"
#include "useradm/profile/plan.h"
#include "useradm/rating/rating.h"
#include "useradm/rating/ratings.h"

struct validation {
	struct grant grant;
	struct risks risks;
};

static int copy_text(struct context *cx, const char **text)
{
	if (*text)
		NEED(*text = copy_bytes(cx, *text, strlen(*text)));
	return 0;
}

static int take_over(struct context *cx, struct validation *validation)
{
	struct grant *grant = &validation->grant;
	const char **texts[] = {&grant->value,	 &grant->program, &grant->guard,
				&grant->subject, &grant->header,  &grant->base_url};
	struct words *lists[] = {&grant->secrets, &grant->holes, &grant->hosts, &grant->watched};

	for (size_t i = 0; i < COUNT(texts); i++)
		TRY(copy_text(cx, texts[i]));
	for (size_t i = 0; i < COUNT(lists); i++)
		TRY(words_copy(cx, lists[i]));
	return risks_copy(cx, &validation->risks);
}

static int validate_apart(struct profile_plan *plan, const struct project *project,
			  struct validation *validation)
{
	SCOPED_CONTEXT cx = {0};
	struct risks risks = {0};
	int result = grant_validate(&cx, &(struct policy){*project, plan->shared},
				    &validation->grant, &risks);

	if (result < 0)
		return fail(plan->cx, -result, "%s", cx.error);
	validation->risks = risks;
	return take_over(plan->cx, validation);
}

static bool is_same_for_all(const struct validation *validation)
{
	return rules_of(validation->grant.kind)->is_same_for_all &&
	       !validation->risks.depends_on_project;
}

static int validate_once(struct profile_plan *plan, const struct project *project,
			 struct validation *validation)
{
	struct grant *grant = &validation->grant;
	const char *key = grant_rating_key(plan->cx, project, grant);

	NEED(key);

	const size_t *known = index_find(&plan->validated, key);
	size_t count = plan->validated.count;

	if (known) {
		const struct validation *earlier = &plan->validations[*known];

		grant->value = earlier->grant.value;
		grant->holes = earlier->grant.holes;
		grant->hosts = earlier->grant.hosts;
		grant->rated = earlier->grant.rated;
		grant->watched = earlier->grant.watched;
		validation->risks = earlier->risks;
		return 0;
	}
	TRY(validate_apart(plan, project, validation));
	if (validation->risks.holes.count == 0)
		TRY(grant_accept(plan->cx, grant, &validation->risks, false));
	if (!is_same_for_all(validation))
		return 0;
	NEED(plan->validations = grow(plan->cx, plan->validations, count, sizeof(*validation)));
	plan->validations[count] = *validation;
	return index_add(plan->cx, &plan->validated, key, count);
}

static int check_holes(struct context *cx, const struct validation *validation,
		       struct words accepted)
{
	const struct grant *grant = &validation->grant;

	struct risks unaccepted = {0};

	TRY(holes_unaccepted(cx, &validation->risks, accepted, &unaccepted));
	if (unaccepted.holes.count == 0)
		return 0;
	if (words_have(unaccepted.holes, HOLE_OWN_UNIT))
		return grant_accept(cx, grant, &unaccepted, false);

	const char *reasons = joined(cx, validation->risks.reasons, ", and ");
	const char *holes = joined(cx, grant->holes, "\", \"");

	NEED(reasons && holes);
	return fail(cx, EPERM,
		    "not allowing %s '%.200s': %s; narrow the grant, or accept the hole with "
		    "\"unsafe\": [\"%s\"]",
		    kind_names[grant->kind], grant->value, reasons, holes);
}

/* The secret's name may be the secret itself, so it is repeated only if it is the variable's. */
static int check_secrets(struct context *cx, const struct project *project,
			 const struct grant *grant)
{
	for (size_t i = 0; i < grant->secrets.count; i++) {
		const char *mapping = grant->secrets.items[i];
		size_t length = strcspn(mapping, "=");
		const char *key = mapping + length + 1;
		bool is_named_alike = strlen(key) == length && starts_with(mapping, key);

		if (!words_value(project->secrets, key))
			return fail(
				cx, ENOKEY,
				"cannot allow %s '%.200s': seal the secret for %.*s first: sudo "
				"useradm secret set %s %s",
				kind_names[grant->kind], grant->value, (int)length, mapping,
				project->name, is_named_alike ? key : "KEY");
	}
	return 0;
}

int plan_validate(struct profile_plan *plan, const struct project *project, struct grant *grant)
{
	struct validation validation = {.grant = *grant};
	int result = validate_once(plan, project, &validation);

	if (result == 0)
		TRY(check_holes(plan->cx, &validation, grant->holes));
	if (result == 0 || result == -ENOKEY)
		TRY(check_secrets(plan->cx, project, grant));
	TRY(result);
	*grant = validation.grant;
	return 0;
}
