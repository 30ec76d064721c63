#include "useradm/rating/ratings.h"

#include "lib/base/text.h"
#include "lib/check/guard_load.h"
#include "lib/check/unit_check.h"
#include "useradm/devices/class.h"
#include "useradm/rating/mount_risks.h"
#include "useradm/rating/rating.h"

int holes_unaccepted(struct context *cx, const struct risks *found, struct words accepted,
		     struct risks *out)
{
	/* A hole in a command's arguments often has several names, and the catalogue learns more.
	 * An owner who has accepted one of them has given that command away already. */
	bool covers_arguments = words_have(accepted, HOLE_FREE_ARGUMENTS);

	for (size_t i = 0; i < found->holes.count; i++)
		covers_arguments |= words_have(accepted, found->holes.items[i]);
	for (size_t i = 0; i < found->holes.count; i++) {
		const char *hole = found->holes.items[i];
		bool is_covered = words_have(accepted, hole) ||
				  (covers_arguments && words_have(found->of_arguments, hole));

		if (!is_covered || same(hole, HOLE_OWN_UNIT))
			TRY(risks_add(cx, out, hole, found->reasons.items[i]));
	}
	return 0;
}

static int rate_guarded(struct context *cx, const struct policy *policy, const struct grant *grant,
			struct risks *out)
{
	const char *name = NULL;
	const char *subject = NULL;
	struct guard guard = {.subject = SUBJECT_UNIT};

	TRY(grant_guard(cx, grant, &name, &subject));
	if (grant->kind == KIND_GUARD)
		TRY(guard_load(cx, policy->shared, name, &guard));
	for (size_t i = 0; i < guard.command_count; i++)
		for (size_t j = 0; j < guard.commands[i].programs.count; j++)
			TRY(risks_of_program(cx, policy->shared,
					     guard.commands[i].programs.items[j], out));
	return guard.subject == SUBJECT_UNIT ? risks_of_unit(cx, policy, subject, out) : 0;
}

static int find_holes(struct rater rater, const struct grant *grant)
{
	const struct policy *policy = rater.policy;
	struct context *cx = rater.cx;
	struct rating *out = rater.rating;

	if (grant_is_pattern(grant))
		return rate_grant(rater, grant);
	out->risks.depends_on_project = true;
	if (grant->kind == KIND_SHADOW && grant->program)
		return risks_of_program(cx, policy->shared, grant->program, &out->risks);
	if ((grant->kind == KIND_SERVICE || grant->kind == KIND_GUARD) && !rater.skips_units)
		return rate_guarded(cx, policy, grant, &out->risks);
	if (grant->kind == KIND_MOUNT)
		return mount_risks(cx, policy, grant, &out->risks);
	/* No entry gives a device of another class than the grant has. */
	if (grant->kind == KIND_DEVICE && grant->subject)
		return device_class_rate(cx, grant->subject, &out->risks);
	/* The holes of the other kinds lie in the value alone, and were accepted with it. */
	return 0;
}

int words_copy(struct context *cx, struct words *words)
{
	struct words originals = *words;

	*words = (struct words){0};
	for (size_t i = 0; i < originals.count; i++)
		TRY(words_add(cx, words, format(cx, "%s", originals.items[i])));
	return 0;
}

int risks_copy(struct context *cx, struct risks *risks)
{
	TRY(words_copy(cx, &risks->holes));
	TRY(words_copy(cx, &risks->reasons));
	TRY(words_copy(cx, &risks->of_arguments));
	if (risks->doubt)
		NEED(risks->doubt = format(cx, "%s", risks->doubt));
	return 0;
}

static int find_holes_once(struct ratings *ratings, const struct project *project,
			   const struct grant *grant, struct risks *out)
{
	/* A list of all projects rates thousands of grants, so each gives its memory back. */
	SCOPED_CONTEXT own = {0};
	struct context *cx = ratings->cx;
	struct rating rating = {0};
	struct policy policy = {*project, ratings->shared};
	struct rater rater = {&own, &policy, .skips_units = ratings->skips_units, &rating};
	const char *key = grant_rating_key(&own, project, grant);

	NEED(key);

	const size_t *known = index_find(&ratings->known, key);
	size_t count = ratings->known.count;

	if (known) {
		*out = ratings->found[*known];
		return 0;
	}
	if (find_holes(rater, grant) < 0) {
		NEED(ratings->trouble = format(cx, "%s", own.error));
		NEED(rating.risks.doubt = format(cx, "it could not be rated: %s", own.error));
	}
	*out = rating.risks;
	TRY(risks_copy(cx, out));
	if (rating.risks.depends_on_project)
		return 0;
	NEED(ratings->found = grow(cx, ratings->found, count, sizeof(*out)));
	ratings->found[count] = *out;
	return index_add(cx, &ratings->known, format(cx, "%s", key), count);
}

int grant_rate(struct ratings *ratings, const struct project *project, const struct grant *grant,
	       struct grant_rating *out)
{
	struct context *cx = ratings->cx;
	struct risks found = {0};

	TRY(find_holes_once(ratings, project, grant, &found));
	*out = (struct grant_rating){.name = rating_name(&found), .detail = found.doubt};
	TRY(holes_unaccepted(cx, &found, grant->holes, &out->unaccepted));
	if (found.holes.count) {
		NEED(out->detail = joined(cx, found.reasons, ", and "));
	} else if (grant->holes.count > words_have(grant->holes, HOLE_UNREVIEWED)) {
		/* Even if the hole has closed, no call looks for it any more. */
		out->name = "unsafe";
		out->detail = "it was allowed with --unsafe";
	}
	return 0;
}

const char *grant_describe_rated(struct ratings *ratings, const struct project *project,
				 const struct grant *grant)
{
	struct context *cx = ratings->cx;
	const char *line = grant_describe(cx, grant);
	struct grant_rating rating;

	if (!line || grant_rate(ratings, project, grant, &rating) < 0)
		return NULL;
	if (rating.unaccepted.holes.count)
		return format(cx, "%s  (unsafe, and not accepted: %s)", line,
			      rating.unaccepted.reasons.items[0]);
	return format(cx, "%s  (%s)", line, rating.name);
}
