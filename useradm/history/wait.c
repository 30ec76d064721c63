/* useradm status --wait. It runs as the project.
 *
 * Each answer touches the project's marker, which anyone may watch, and only then do we look again.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/param.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "useradm/cli/output.h"
#include "useradm/history/incidental.h"
#include "useradm/history/status.h"
#include "useradm/util/quantity.h"

enum {
	/* The request for a connection comes a moment after its refusal: three seconds, if it is
	 * to origin's host and may turn out to be a fetch. */
	GRACE_MS = 4000,
	GRACE_STEP_MS = 500,
	/* For what touches no marker, such as an expiry. */
	RECHECK_MS = MINUTE * 1000,
	RECHECK_UNWATCHED_MS = 2000,
};

enum result {
	RESULT_APPROVED,
	RESULT_DENIED,
	RESULT_TIMEOUT,
	RESULT_EXPIRED,
	RESULT_NONE,
	RESULT_COUNT
};

struct wait {
	struct context *cx;
	json_t *waiting; /* by id, as of the last look */
	json_t *answers; /* those to report, oldest first */
	json_t *expired;
};

static bool is_in_state(const json_t *request, const char *state)
{
	return same(document_text(request, "state"), state);
}

static bool is_incidental(const json_t *request)
{
	return json_is_true(json_object_get(request, "incidental"));
}

static bool is_approved_once(const json_t *request)
{
	return json_is_true(json_object_get(request, "once"));
}

/* Whether the project has asked for something else since that answer. Then it waits for that. */
static bool is_overtaken(const json_t *recent, const json_t *answer)
{
	const json_t *requests = json_object_get(recent, "requests");
	const json_t *refusals = json_object_get(recent, "refusals");
	const char *answered = document_text(answer, "changed");

	for (size_t i = 0; i < json_array_size(requests); i++) {
		const json_t *other = json_array_get(requests, i);
		/* Once it is answered, only the second is known in which it was asked. */
		const char *asked = document_text(other, "time");

		/* A command that is approved once has not been run yet, so it needed no name. */
		if (is_incidental(other) ||
		    (is_approved_once(answer) &&
		     same(document_text(other, "kind"), kind_names[KIND_NET])))
			continue;
		if (is_in_state(other, "waiting")
			    ? strcmp(document_text(other, "changed"), answered) > 0
			    : strncmp(asked, answered, strcspn(asked, "Z")) > 0)
			return true;
	}
	for (size_t i = 0; i < json_array_size(refusals); i++) {
		const json_t *refusal = json_array_get(refusals, i);
		const char *id = document_text(refusal, "request");

		if (*id && !same(id, document_text(answer, "id")) &&
		    strcmp(document_text(refusal, "time"), answered) > 0)
			return true;
	}
	return false;
}

static int add_answer(struct wait *wait, json_t *request)
{
	size_t at = json_array_size(wait->answers);

	while (at > 0 && strcmp(document_text(json_array_get(wait->answers, at - 1), "changed"),
				document_text(request, "changed")) > 0)
		at--;
	return json_array_insert(wait->answers, at, request) < 0 ? fail_memory(wait->cx) : 0;
}

/* An answer is reported to whoever was waiting for it, and otherwise once for each task. */
static int take_answers(struct wait *wait, const json_t *recent)
{
	const json_t *requests = json_object_get(recent, "requests");
	const char *task = getenv("USERADM_TASK");
	SCOPED_MEMO memo = memo_open("wait");
	SCOPED_CONTEXT cx = {0};

	for (size_t i = 0; i < json_array_size(requests); i++) {
		json_t *request = json_array_get(requests, i);
		const char *id = document_text(request, "id");
		const char *changed = document_text(request, "changed");
		const char *key = format(&cx, "%s %s", id, task ? task : "");

		if (!key)
			return fail_memory(wait->cx);

		bool was_awaited = json_object_del(wait->waiting, id) == 0;

		if (is_in_state(request, "waiting"))
			continue;
		if (was_awaited ||
		    (!same(memo_get(&memo, key), changed) && !is_overtaken(recent, request)))
			TRY(add_answer(wait, request));
		memo_set(&memo, key, changed);
	}
	return 0;
}

/* Before its time, a request goes only by being approved once, and run. */
static int take_vanished(struct wait *wait, const char *now)
{
	for (void *at = json_object_iter(wait->waiting); at;
	     at = json_object_iter_next(wait->waiting, at)) {
		json_t *request = json_object_iter_value(at);
		bool has_expired = strcmp(document_text(request, "expires_at"), now) <= 0;

		TRY(document_set(wait->cx, request, "state",
				 json_string(has_expired ? "expired" : "used")));
		TRY(document_append(wait->cx, has_expired ? wait->expired : wait->answers,
				    json_incref(request)));
	}
	return 0;
}

static int look(struct wait *wait)
{
	SCOPED_CONTEXT cx = {0};
	json_auto_t *waiting = json_object();
	json_t *recent = NULL;
	int result = recent_fetch(&cx, &recent);

	if (result == 0)
		result = mark_incidental(&cx, recent);
	if (result < 0)
		return fail(wait->cx, -result, "%s", cx.error);

	const json_t *requests = json_object_get(recent, "requests");
	const char *now = clock_text(&cx, clock_now());

	for (size_t i = 0; i < json_array_size(requests); i++) {
		json_t *request = json_array_get(requests, i);

		if (is_in_state(request, "waiting"))
			TRY(document_set(wait->cx, waiting, document_text(request, "id"),
					 json_incref(request)));
	}
	TRY(take_answers(wait, recent));
	TRY(now ? take_vanished(wait, now) : fail_memory(wait->cx));
	if (json_object_clear(wait->waiting) < 0 || json_object_update(wait->waiting, waiting) < 0)
		return fail_memory(wait->cx);
	return 0;
}

/* The milliseconds until the next look, if no answer comes. */
static int64_t pause_length(const struct wait *wait, bool is_watching)
{
	int64_t length = is_watching ? RECHECK_MS : RECHECK_UNWATCHED_MS;
	SCOPED_CONTEXT cx = {0};

	if (json_object_size(wait->waiting) == 0)
		return GRACE_STEP_MS;
	for (void *at = json_object_iter(wait->waiting); at;
	     at = json_object_iter_next(wait->waiting, at)) {
		int64_t expires_at = 0;

		if (parse_date(&cx, document_text(json_object_iter_value(at), "expires_at"),
			       &expires_at) == 0)
			length = MIN(length, MAX(expires_at - clock_now(), 1) * 1000);
	}
	return length;
}

/* Gives -1 if it cannot be watched, as when the project has used up its inotify instances. */
static int watch_marker(struct context *cx)
{
	const char *marker = format(cx, MARKER_DIR "/%u", getuid());
	SCOPED_FD watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (!marker || watch < 0 || inotify_add_watch(watch, marker, IN_ATTRIB) < 0)
		return -1;
	return take_fd(&watch);
}

static bool waits_for_command(const struct wait *wait)
{
	for (void *at = json_object_iter(wait->waiting); at;
	     at = json_object_iter_next(wait->waiting, at))
		if (!is_incidental(json_object_iter_value(at)))
			return true;
	return false;
}

/* The answer that ends the wait, or NULL. An agent would take the denial of its telemetry for that
 * of its command, and give up. After an approval, it only tries once too often. */
static const json_t *deciding_answer(const struct wait *wait)
{
	const json_t *fallback = NULL;

	for (size_t i = json_array_size(wait->answers); i > 0; i--) {
		const json_t *answer = json_array_get(wait->answers, i - 1);

		if (!is_incidental(answer))
			return answer;
		if (!fallback && !(is_in_state(answer, "denied") && waits_for_command(wait)))
			fallback = answer;
	}
	return fallback;
}

/* Returns an enum result. The watch begins before the first look, so that no answer is missed. */
static int await_answer(struct wait *wait, int64_t deadline, bool is_quiet)
{
	SCOPED_FD watch = watch_marker(wait->cx);
	int64_t grace_end = MIN(deadline, clock_milliseconds() + GRACE_MS);

	for (;;) {
		char events[4 * KIB];

		TRY(look(wait));

		const json_t *answer = deciding_answer(wait);
		size_t waiting = json_object_size(wait->waiting);
		int64_t left = (waiting ? deadline : grace_end) - clock_milliseconds();

		if (answer)
			return is_in_state(answer, "denied") ? RESULT_DENIED : RESULT_APPROVED;
		if (!waiting && json_array_size(wait->expired))
			return RESULT_EXPIRED;
		if (left <= 0)
			return waiting ? RESULT_TIMEOUT : RESULT_NONE;
		if (waiting && !is_quiet)
			warn("waiting for an owner to answer %zu request%s", waiting,
			     waiting == 1 ? "" : "s");
		is_quiet |= waiting > 0;

		int64_t length = pause_length(wait, watch >= 0);

		if (poll(&(struct pollfd){watch, POLLIN, 0}, 1, (int)MIN(left, length)) < 0 &&
		    errno != EINTR)
			return fail_errno(wait->cx, "cannot wait");
		while (watch >= 0 && read(watch, events, sizeof(events)) > 0)
			continue;
	}
}

static void print_request(const json_t *request)
{
	const char *id = document_text(request, "id");
	const char *title = document_text(request, "title");

	if (is_in_state(request, "waiting")) {
		say("Still waiting: %s", title);
		say("  An owner can run: sudo useradm approve %s", id);
	} else if (is_in_state(request, "expired")) {
		say("Expired without an answer: %s", title);
		say("  Try it again to ask anew.");
	} else if (is_in_state(request, "denied")) {
		say("Denied: %s", title);
		say("  Do not retry it or work around it. Go on without it, or ask the owner why.");
	} else if (is_in_state(request, "used")) {
		say("Approved once, and another process has run it: %s", title);
	} else if (is_approved_once(request)) {
		say("Approved once: %s", title);
		say("  Run the command again within an hour, exactly as before.");
	} else {
		say("Approved: %s", title);
		say("  Run the command again.");
	}
}

static int print_result(const struct invocation *in, struct wait *wait, enum result result)
{
	static const char *const names[RESULT_COUNT] = {"approved", "denied", "timeout", "expired",
							"none"};
	json_t *requests = wait->answers;

	if (json_array_extend(requests, wait->expired) < 0)
		return fail_memory(in->cx);
	for (void *at = json_object_iter(wait->waiting); at;
	     at = json_object_iter_next(wait->waiting, at))
		TRY(document_append(in->cx, requests, json_incref(json_object_iter_value(at))));
	if (has_option(in, OPTION_JSON))
		return say_json(in->cx, json_pack("{ss sO}", "result", names[result], "requests",
						  requests));
	for (size_t i = 0; i < json_array_size(requests); i++)
		print_request(json_array_get(requests, i));
	if (result == RESULT_TIMEOUT)
		say("Timed out. Run 'useradm status --wait' again, or do other work meanwhile.");
	if (result == RESULT_NONE)
		say("No request is waiting, so no answer will come. 'useradm status' shows what "
		    "was "
		    "refused, and the earlier answers.");
	return 0;
}

static int wait_and_print(const struct invocation *in, int64_t deadline)
{
	json_auto_t *waiting = json_object();
	json_auto_t *answers = json_array();
	json_auto_t *expired = json_array();
	struct wait wait = {in->cx, waiting, answers, expired};

	TRY(status_check_caller(in));

	int result = await_answer(&wait, deadline, has_option(in, OPTION_JSON));

	TRY(result);
	TRY(print_result(in, &wait, (enum result)result));
	return result;
}

int status_wait(const struct invocation *in)
{
	int64_t deadline = INT64_MAX;
	int64_t seconds = 0;

	if (geteuid() == 0 || optional_operand(in, 0))
		return fail_usage(in->cx,
				  "--wait is for a project's session, without sudo or a name; "
				  "an owner runs 'sudo useradm requests -f'");
	if (has_option(in, OPTION_TIMEOUT)) {
		const char *typed = option_value(in, OPTION_TIMEOUT);

		/* A bare number is in seconds, as for timeout(1). */
		if (!parse_number(typed, &seconds) && parse_duration(in->cx, typed, &seconds) < 0)
			return fail_usage(in->cx, "--timeout: %s", in->cx->error);
		deadline = clock_milliseconds() + MIN(seconds, INT32_MAX) * 1000;
	}

	int result = wait_and_print(in, deadline);

	/* A failure must not pass for a denial. */
	if (result < 0)
		warn("%s", in->cx->error);
	if (result == RESULT_APPROVED)
		return EXIT_SUCCESS;
	return result == RESULT_DENIED ? EXIT_REFUSED : EXIT_UNSURE;
}
