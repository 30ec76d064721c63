#include "useradm/approvals/outlook.h"

#include "lib/check/settle.h"
#include "useradm/advice/advice.h"
#include "useradm/grants/grants.h"
#include "useradm/util/name_offer.h"

#define NOT_NOW "no approval can allow that now: %s"

/* The error in the context becomes the obstacle to the choices from `first` to `last`. */
static int obstruct(struct context *cx, struct outlook *outlook, enum choice first,
		    enum choice last)
{
	const char *obstacle = format(cx, "%s", cx->error);

	NEED(obstacle);
	for (enum choice choice = first; choice <= last; choice++)
		outlook->effects[choice] = (struct effect){.obstacle = obstacle};
	return 0;
}

/* Gives the project a list of its own, perhaps without the grants that will expire. */
static int copy_grants(struct context *cx, struct project *project, bool only_lasting)
{
	const struct project before = *project;

	project->grants = NULL;
	project->grant_count = 0;
	for (size_t i = 0; i < before.grant_count; i++)
		if (!only_lasting || !before.grants[i].expires_at)
			TRY(project_add_grant(cx, project, before.grants[i]));
	return 0;
}

/* Adds the remedy's grants. They are literals, never patterns. */
static int try_grants(struct context *cx, struct policy *policy, const struct remedy *remedy,
		      bool unsafe)
{
	struct project *project = &policy->project;

	TRY(copy_grants(cx, project, false));
	for (size_t i = 0; i < remedy->values.count; i++) {
		struct grant grant = remedy_grant(remedy, i);
		struct risks risks = {0};

		TRY(grant_validate(cx, policy, &grant, &risks));
		if (risks.holes.count)
			TRY(grant_accept(cx, &grant, &risks, unsafe));
		TRY(grant_put(cx, project, &grant));
	}
	return 0;
}

/* Sets what --for and --always store, and the policy that results. Returns 1 if they can. */
static int foresee_grants(struct context *cx, struct policy *policy, bool unsafe,
			  struct outlook *out)
{
	int result = try_grants(cx, policy, &out->remedy, unsafe);

	if (result < 0)
		return result == -ENOMEM ? result : obstruct(cx, out, CHOICE_FOR, CHOICE_ALWAYS);
	TRY(remedy_describe(cx, &out->remedy, &out->effects[CHOICE_FOR].stores));
	out->effects[CHOICE_ALWAYS] = out->effects[CHOICE_FOR];
	return 1;
}

/* For a name or a repository. */
static int foresee_subject(struct context *cx, struct policy policy, const struct approval *request,
			   bool unsafe, struct outlook *out)
{
	struct verdict verdict = {0};
	struct destination wanted;
	int is_covered = request_is_covered(cx, &policy, request);

	TRY(is_covered);
	out->rating = "reviewed";
	out->effects[CHOICE_ONCE].obstacle = request_is(request, KIND_NET)
						     ? "a program connects more than once"
						     : "a program fetches more than once";
	/* A grant for an hour may have covered it, and --always then still has something to do. */
	if (is_covered) {
		TRY(copy_grants(cx, &policy.project, true));

		int is_covered_always = request_is_covered(cx, &policy, request);

		if (is_covered_always)
			return is_covered_always < 0 ? is_covered_always : 0;
	}
	if (request_is(request, KIND_NET)) {
		TRY(request_destination(cx, request, &wanted));
		TRY(name_offer(cx, &policy.project, wanted, &verdict));
	} else if (!verdict_if_stopped(cx, &policy.project, clock_now(), &verdict)) {
		verdict.remedy = (struct remedy){.kind = KIND_REPO, .scope = request->scope};
		TRY(words_add(cx, &verdict.remedy.values, request->value));
	}
	if (verdict.remedy.values.count == 0) {
		NEED(verdict.detail);
		set_error(cx, NOT_NOW, verdict.detail);
		return obstruct(cx, out, CHOICE_FOR, CHOICE_ALWAYS);
	}
	out->remedy = verdict.remedy;
	TRY(foresee_grants(cx, &policy, unsafe, out));
	if (is_covered)
		out->effects[CHOICE_FOR] = (struct effect){0};
	return 0;
}

/* Where a grant says --auth approve, more grants change nothing; the approval itself must stand. */
static int foresee_lasting(struct context *cx, struct policy policy, struct question question,
			   bool unsafe, struct outlook *out)
{
	struct verdict after;
	int can_store = foresee_grants(cx, &policy, unsafe, out);

	if (can_store <= 0)
		return can_store;
	TRY(evaluate(cx, &policy, &question, &after));
	if (verdict_allows(&after))
		return 0;
	if (!after.approvable) {
		set_error(cx, NOT_NOW, after.detail);
		return obstruct(cx, out, CHOICE_FOR, CHOICE_ALWAYS);
	}
	out->effects[CHOICE_FOR].approves_line = true;
	if (after.reason == REASON_NO_GRANT)
		set_error(cx, "no grant can name this; approve it without --always");
	else
		set_error(cx,
			  "a grant of %s says --auth approve for this; use --for, or allow that "
			  "grant again without --auth",
			  policy.project.name);
	return obstruct(cx, out, CHOICE_ALWAYS, CHOICE_ALWAYS);
}

static int foresee_command(struct context *cx, const struct policy *policy,
			   const struct approval *request, bool unsafe, struct outlook *out)
{
	struct question question = {.argv = request->argv, .target = request->target};
	const char *command = quoted_words(cx, request->argv);
	struct risks *found = &out->risks;
	struct verdict decided;
	struct rating rating;

	NEED(command);
	TRY(evaluate(cx, policy, &question, &decided));

	/* Without what is unsafe or misleading. */
	struct verdict verdict = decided;

	TRY(advise_as_root(cx, policy, question, &verdict, &rating));
	*found = rating.risks;
	out->watched = rating.watched;
	out->rating = verdict.rating ? verdict.rating : request->rating;
	if (!out->rating)
		out->rating = "unreviewed";
	out->rating_detail = found->holes.count ? found->reasons.items[0] : found->doubt;

	bool is_withdrawn = decided.approvable && !verdict.approvable;

	if (is_withdrawn)
		TRY(risks_make_strict(cx, found));
	if (is_withdrawn && found->holes.count)
		verdict = decided;
	out->remedy = verdict.remedy;
	if (!verdict_allows(&verdict) && !verdict.approvable) {
		set_error(cx, NOT_NOW, verdict.detail);
		return obstruct(cx, out, CHOICE_ONCE, CHOICE_ALWAYS);
	}
	out->effects[CHOICE_ONCE].approves_line = true;

	/* A grant that covers the request has had its holes accepted. */
	if (verdict.remedy.values.count && found->holes.count &&
	    grant_accept(cx, &(struct grant){.kind = verdict.remedy.kind, .value = command}, found,
			 unsafe) < 0) {
		if (is_withdrawn)
			return obstruct(cx, out, CHOICE_ONCE, CHOICE_ALWAYS);
		TRY(obstruct(cx, out, CHOICE_ONCE, CHOICE_ONCE));
	}
	return foresee_lasting(cx, *policy, question, unsafe, out);
}

int request_outlook(struct context *cx, const struct policy *policy, const struct approval *request,
		    bool unsafe, struct outlook *out)
{
	*out = (struct outlook){0};
	if (request_is(request, KIND_APT))
		out->besides = "apt update comes with it";
	if (request->subject)
		return foresee_subject(cx, *policy, request, unsafe, out);
	return foresee_command(cx, policy, request, unsafe, out);
}
