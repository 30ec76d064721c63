#include "lib/model/decision.h"

const struct field decision_fields[] = {
	FIELD(struct decision, error, FIELD_TEXT),
	FIELD(struct decision, report, FIELD_WORDS),
	FIELD(struct decision, argv, FIELD_WORDS),
	FIELD(struct decision, paths, FIELD_WORDS),
	FIELD(struct decision, offer.leaves_request, FIELD_BOOL),
	FIELD(struct decision, offer.allow_line, FIELD_TEXT),
	FIELD(struct decision, offer.stores, FIELD_WORDS),
	FIELD(struct decision, offer.kind, FIELD_TEXT),
	FIELD(struct decision, offer.value, FIELD_TEXT),
	FIELD(struct decision, offer.subject, FIELD_TEXT),
	FIELD(struct decision, offer.skips_notify, FIELD_BOOL),
	FIELD(struct decision, offer.joins, FIELD_TEXT),
	FIELD(struct decision, verdict.outcome, FIELD_ENUM),
	FIELD(struct decision, verdict.reason, FIELD_ENUM),
	FIELD(struct decision, verdict.detail, FIELD_TEXT),
	FIELD(struct decision, verdict.instead, FIELD_TEXT),
	FIELD(struct decision, verdict.rating, FIELD_TEXT),
	FIELD(struct decision, verdict.approvable, FIELD_BOOL),
	FIELD(struct decision, verdict.remedy.scope, FIELD_TEXT),
	FIELD(struct decision, verdict.plan.kind, FIELD_ENUM),
	FIELD(struct decision, verdict.plan.auth, FIELD_ENUM),
	FIELD(struct decision, verdict.plan.argv, FIELD_WORDS),
	FIELD(struct decision, verdict.plan.environment, FIELD_WORDS),
	FIELD(struct decision, verdict.plan.secrets, FIELD_WORDS),
	FIELD(struct decision, verdict.plan.holes, FIELD_WORDS),
	FIELD(struct decision, verdict.plan.watched, FIELD_WORDS),
	FIELD(struct decision, verdict.plan.granted, FIELD_WORDS),
	FIELD(struct decision, verdict.plan.locks, FIELD_WORDS),
	FIELD(struct decision, verdict.plan.is_shielded, FIELD_BOOL),
	FIELD(struct decision, verdict.plan.takes_input, FIELD_BOOL),
	FIELD(struct decision, verdict.plan.host_user, FIELD_TEXT),
	FIELD(struct decision, verdict.plan.script, FIELD_TEXT),
	FIELD(struct decision, verdict.plan.is_windows, FIELD_BOOL),
	FIELD(struct decision, verdict.plan.is_bridge, FIELD_BOOL),
	{0},
};

int decision_read(struct context *cx, struct content content, struct decision *out)
{
	const struct verdict *verdict = &out->verdict;
	struct plan *plan = &out->verdict.plan;

	*out = (struct decision){0};
	TRY(message_read(cx, content, decision_fields, out));
	if (out->error)
		return fail(cx, EIO, "%s", out->error);

	bool can_run = verdict_allows(verdict) || verdict->approvable;
	bool is_sound = verdict->reason < REASON_COUNT && plan->auth < AUTH_COUNT &&
			out->argv.count && (verdict_allows(verdict) || verdict->detail) &&
			(!can_run || plan->argv.count) &&
			(!out->offer.leaves_request || (out->offer.kind && out->offer.value));

	plan->paths.count = can_run ? out->paths.count / 3 : 0;
	NEED(plan->paths.items = allocate(cx, plan->paths.count + 1, sizeof(struct binding)));
	for (size_t i = 0; is_sound && i < plan->paths.count; i++) {
		const char **parts = out->paths.items + 3 * i;
		int64_t index = 0;
		int64_t offset = 0;

		is_sound = parse_number(parts[0], &index) && (size_t)index < plan->argv.count &&
			   parse_number(parts[1], &offset) &&
			   (size_t)offset <= strlen(plan->argv.items[index]);
		plan->paths.items[i] = (struct binding){(size_t)index, (size_t)offset, parts[2]};
	}
	return is_sound ? 0 : fail(cx, EBADMSG, "the decider's answer makes no sense");
}
