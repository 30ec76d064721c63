/* useradm approve and deny */
#include "lib/base/text.h"
#include "lib/check/settle.h"
#include "lib/store/log.h"
#include "useradm/approvals/choose.h"
#include "useradm/approvals/inbox.h"
#include "useradm/approvals/outlook.h"
#include "useradm/cli/output.h"
#include "useradm/grants/grants.h"
#include "useradm/transaction/change.h"
#include "useradm/util/quantity.h"

/* Programs retry a name by themselves, all day long. */
enum { NAME_DENIAL_LIFE = DAY };

/* One request, with the state's lock and its queue's. */
struct answering {
	struct change *change;
	struct queue *queue;
	struct approval *request;
};

static int conclude(const struct answering *at, const char *answer, struct words stored)
{
	const struct approval *request = at->request;
	struct context *cx = at->change->cx;
	struct record record = {.uid = at->change->project->uid,
				.project = at->change->project->name,
				.event = "approval",
				.allowed = !same(answer, "denied"),
				.detail = answer,
				.argv = request->argv,
				.target = request->target,
				.actor = invoking_user(),
				.request = request->id};
	bool is_command = !request->subject && !request_is_push(request);
	const char *what =
		is_command ? quoted_words(cx, request->argv) : request_title(cx, request);

	NEED(what);
	if (log_write(cx, &record) < 0)
		warn("done, but not logged: %s", cx->error);
	if (has_option(at->change->in, OPTION_JSON))
		return say_json(cx,
				json_pack("{ss ss so ss so ss so}", "id", request->id, "project",
					  record.project, "argv", document_array(cx, request->argv),
					  "answer", answer, "stored", document_array(cx, stored),
					  "kind", request->kind, "value",
					  document_string(cx, request->value)));
	if (is_command)
		say("%s, as %s, in the host's /: %s", record.project, request->target, what);
	else
		say("%s: %s", record.project, what);
	for (size_t i = 0; i < stored.count; i++)
		say("%s now has: %s", record.project, stored.items[i]);
	if (request->subject && stored.count && request->scope)
		say("(%s)", request->scope);
	say("That is %s.%s", answer,
	    record.allowed ? " The project can run the command again now." : "");
	return 0;
}

/* An update that waits is shown as a part of the install, and so has its answer. */
static int answer_updates(const struct answering *at, enum answer answer)
{
	for (size_t i = 0; request_is(at->request, KIND_APT) && i < at->queue->count; i++) {
		struct approval *other = &at->queue->items[i];

		if (other->answer == ANSWER_PENDING && request_is_update(other))
			TRY(queue_answer(at->change->cx, at->queue, other, answer,
					 clock_now() + ANSWER_LIFE));
	}
	return 0;
}

static int approve_line(const struct answering *at, enum answer answer, int64_t expires_at)
{
	TRY(queue_answer(at->change->cx, at->queue, at->request, answer, expires_at));
	return answer_updates(at, ANSWER_COVERED);
}

/* Grants and presets may have changed since the request was shown, and with them what it lacks. */
static int check_shown(const struct answering *at, const struct outlook *outlook,
		       struct words stores)
{
	struct approval *request = at->request;
	struct context *cx = at->change->cx;
	const char *scope = request->subject && stores.count ? outlook->remedy.scope : NULL;
	bool was_shown = !scope || (request->scope && same(scope, request->scope));

	for (size_t i = 0; i < stores.count; i++)
		was_shown = was_shown && words_have(request->stores, stores.items[i]);
	/* A request of 0.1.0 has no list. Its refusal showed the same grants, or wider ones. */
	if (was_shown || !request->rating)
		return 0;

	const char *list = joined(cx, stores, ", ");

	NEED(list && (!scope || (list = format(cx, "%s (%s)", list, scope))));
	NEED(request->value = joined(cx, outlook->remedy.values, " "));
	request->stores = stores;
	request->scope = outlook->remedy.scope;
	TRY(queue_store(cx, at->queue, request));
	return fail(
		cx, ESTALE,
		"that would now store %.1500s, which the request did not show; if you agree, run "
		"this again",
		list);
}

/* Whoever waits for the answer hears of it only once the grants are in force. */
static int approve_lasting(const struct answering *at, const struct outlook *outlook,
			   const struct effect *effect, int64_t expires_at)
{
	const struct remedy *remedy = &outlook->remedy;
	const struct kind_rules *rules = rules_of(remedy->kind);
	struct change *change = at->change;
	struct context *cx = change->cx;
	size_t count = effect->stores.count;
	struct grant *grants = allocate(cx, count, sizeof(*grants));
	struct words shared = {0};

	NEED(grants);
	TRY(check_shown(at, outlook, effect->stores));
	TRY(state_shared(cx, &change->state, &shared));
	for (size_t i = 0; i < count; i++) {
		grants[i] = remedy_grant(remedy, i);
		grants[i].expires_at = expires_at;
		TRY(grant_store(cx, shared, change->project, &grants[i],
				has_option(change->in, OPTION_UNSAFE)));
	}
	TRY(change_commit(change));
	if (effect->approves_line)
		TRY(approve_line(at, ANSWER_STANDING, expires_at));
	queue_close(at->queue);
	TRY(change_finish(change));
	if (!effect->approves_line) {
		TRY(queue_open(cx, change->project->uid, at->queue));
		TRY(queue_answer(cx, at->queue, at->request, ANSWER_GRANTED,
				 clock_now() + ANSWER_LIFE));
		queue_close(at->queue);
	}
	if (at->request->subject && count && rules->warn &&
	    rules->warn(cx, change->project, grants, count) < 0)
		warn("cannot tell whether that is enough: %s", cx->error);
	return 0;
}

static int approve(const struct answering *at)
{
	const struct invocation *in = at->change->in;
	const char *duration = option_value(in, OPTION_FOR);
	struct policy policy = {.project = *at->change->project};
	struct approval *request = at->request;
	bool unsafe = has_option(in, OPTION_UNSAFE);
	struct context *cx = at->change->cx;
	enum choice choice = CHOICE_ONCE;
	struct outlook outlook;
	int64_t seconds = 0;

	if (request->answer == ANSWER_DENIED)
		return fail(cx, EPERM,
			    "that request was denied; 'useradm allow' can still grant %s",
			    request->subject ? "it" : "the command");
	if (has_option(in, OPTION_ALWAYS)) {
		choice = CHOICE_ALWAYS;
	} else if (duration || request->subject) {
		choice = CHOICE_FOR;
		duration = duration ? duration : "1h";
		TRY(parse_lifetime(cx, duration, &seconds));
	}
	TRY(state_shared(cx, &at->change->state, &policy.shared));
	TRY(request_outlook(cx, &policy, request, unsafe, &outlook));

	const struct effect *effect = &outlook.effects[choice];

	if (effect->obstacle)
		return fail(cx, EPERM, "%s", effect->obstacle);
	request->watched = outlook.watched;
	if (choice == CHOICE_ONCE) {
		struct grant line = {.kind = outlook.remedy.kind,
				     .value = quoted_words(cx, request->argv)};

		NEED(line.value);
		/* This says so if it is unreviewed, as storing a grant does. */
		if (outlook.remedy.values.count)
			TRY(grant_accept(cx, &line, &outlook.risks, unsafe));
		TRY(approve_line(at, ANSWER_ONCE, clock_now() + ANSWER_LIFE));
		return conclude(at, "approved once", effect->stores);
	}

	const char *answer = duration ? format(cx, "approved for %s", duration) : "approved always";

	NEED(answer);
	if (request->subject && effect->stores.count == 0)
		answer = "allowed already";
	TRY(approve_lasting(at, &outlook, effect, duration ? clock_now() + seconds : 0));
	return conclude(at, answer, effect->stores);
}

/* The denial is kept for a while, so that an agent that retries is told, and nobody is asked again.
 */
static int deny(const struct answering *at)
{
	int64_t life = request_is(at->request, KIND_NET) ? NAME_DENIAL_LIFE : ANSWER_LIFE;
	bool was_waiting = at->request->answer == ANSWER_PENDING;

	TRY(queue_answer(at->change->cx, at->queue, at->request, ANSWER_DENIED,
			 clock_now() + life));
	if (was_waiting)
		TRY(answer_updates(at, ANSWER_DENIED));
	return conclude(at, "denied", (struct words){0});
}

static int answer_one(const struct invocation *in, struct chosen chosen,
		      int (*answer)(const struct answering *at))
{
	SCOPED_CHANGE change = NO_CHANGE;
	SCOPED_QUEUE queue = NO_QUEUE;

	TRY(change_begin(in, NULL, &change));
	TRY(change_select(&change, (struct lookup){.uid = chosen.uid}));
	TRY(queue_open(in->cx, chosen.uid, &queue));
	for (size_t i = 0; i < queue.count; i++)
		if (same(queue.items[i].id, chosen.id) && queue.items[i].answer != ANSWER_GRANTED)
			return answer(&(struct answering){&change, &queue, &queue.items[i]});
	return refuse_id(in->cx, chosen.id);
}

/* One that cannot be answered does not hold up the rest. */
static int answer_each(const struct invocation *in, struct chosen_list list,
		       int (*answer)(const struct answering *at))
{
	size_t failures = 0;

	if (list.count == 1)
		return answer_one(in, list.items[0], answer);
	for (size_t i = 0; i < list.count; i++) {
		SCOPED_CONTEXT cx = {0};
		struct invocation one = *in;

		one.cx = &cx;
		if (answer_one(&one, list.items[i], answer) < 0) {
			warn("%s: %s", list.items[i].id, cx.error);
			failures++;
		}
	}
	if (failures)
		return fail(in->cx, EPERM, "%zu of the %zu requests could not be answered",
			    failures, list.count);
	return 0;
}

int verb_approve(struct invocation *in)
{
	struct chosen_list list = {0};
	int64_t seconds = 0;

	if (has_option(in, OPTION_FOR) && has_option(in, OPTION_ALWAYS))
		return fail_usage(in->cx, "give --for or --always, not both");
	if (has_option(in, OPTION_FOR))
		TRY(parse_lifetime(in->cx, option_value(in, OPTION_FOR), &seconds));
	TRY(choose_by_ids(in->cx, in->operands, &list));
	return answer_each(in, list, approve);
}

int verb_deny(struct invocation *in)
{
	bool is_all = has_option(in, OPTION_ALL);
	struct chosen_list list = {0};

	if (is_all ? in->operands.count > 1 : in->operands.count == 0)
		return fail_usage(in->cx, "give the ids of requests, or --all and at most one "
					  "project: useradm deny ID... | --all [NAME]");
	if (is_all)
		TRY(choose_waiting(in->cx, optional_operand(in, 0), &list));
	else
		TRY(choose_by_ids(in->cx, in->operands, &list));
	if (list.count == 0 && !has_option(in, OPTION_JSON))
		say("No requests are waiting.");
	return answer_each(in, list, deny);
}
