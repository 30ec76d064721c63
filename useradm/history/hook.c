/* useradm status --hook: Claude Code and Codex run it before and after each shell command.
 *
 * It runs as the project. To a program, a refused connection looks like any network fault, so this
 * tells the model of the refusals that the command's output does not show.
 */
#include <signal.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/os/file.h"
#include "lib/syntax/public_name.h"
#include "useradm/cli/output.h"
#include "useradm/history/incidental.h"
#include "useradm/history/status.h"

enum { MOST_TOLD = 3, LONGEST_TEXT = 400, LONGEST_INPUT = 64 * MIB, TIME_LIMIT = 5 };

struct hook {
	struct context *cx;
	const char *event;
	const char *session;
	const char *call_key;
	const char *first_key; /* for the time of the session's first command */
	const char *last_key;  /* and for the end of its latest */
	const char *said;      /* the command and its output */
	/* Codex does not say how a command ended, and then both are false. */
	bool has_failed;
	bool has_succeeded;
	const json_t *requests;
	bool can_wait;
};

/* The host of a refused connection, or NULL. */
static const char *host_of(struct context *cx, const json_t *refusal)
{
	return host_in(cx, document_text(refusal, "to"));
}

/* A request for a name is not in the log, and may be for another port or a whole preset. */
static const json_t *request_of(const struct hook *hook, const json_t *refusal)
{
	const char *allow = document_text(refusal, "allow");
	const char *value = strrchr(allow, ' ');

	for (size_t i = 0; i < json_array_size(hook->requests); i++) {
		const json_t *request = json_array_get(hook->requests, i);
		const char *asked =
			json_string_value(json_array_get(json_object_get(request, "argv"), 1));

		if (same(document_text(request, "id"), document_text(refusal, "request")))
			return request;
		if (same(document_text(request, "kind"), kind_names[KIND_NET]) && asked && value &&
		    (same(asked, document_text(refusal, "to")) ||
		     same(value + 1, document_text(request, "value"))))
			return request;
	}
	return NULL;
}

static void add_refusal(struct hook *hook, const json_t *refusal, struct text *text)
{
	const char *detail = document_text(refusal, "detail");
	const char *allow = document_text(refusal, "allow");
	const char *host = host_of(hook->cx, refusal);
	const json_t *request = request_of(hook, refusal);
	const char *state = document_text(request, "state");
	const char *start = format(hook->cx, "- %.*s", LONGEST_TEXT, detail);

	text_add(text, "\n");
	text_add(text, start ? visible(hook->cx, start) : NULL);
	if (same(state, "denied")) {
		text_add(text, ". An owner has denied the request.");
		return;
	}
	text_add(text, ".");
	if (same(state, "waiting"))
		text_format(text, " It has left the request %s.", document_text(request, "id"));
	if (*allow && strlen(allow) <= LONGEST_TEXT)
		text_format(text, " An owner can run: %s", allow);
	/* netd may not have stored the request yet. */
	hook->can_wait |=
		same(state, "waiting") || (*allow && host && !strstr(detail, " resolves to ") &&
					   is_public_name(host, (struct words){0}));
}

/* The agents call these by themselves, at any time. Codex also asks GitHub for its plugins. */
static bool may_be_agents_own(const struct hook *hook, const char *host)
{
	return is_makers_host(host) ||
	       (!hook->has_failed && is_listed("github.com api.github.com", host));
}

/* A refusal is told once, and again only after a command that seems to have met it again. */
static bool is_worth_telling(const struct hook *hook, const json_t *refusal, const char *told,
			     const char *first, const char *began)
{
	const char *time = document_text(refusal, "time");
	const char *host = host_of(hook->cx, refusal);
	bool is_mentioned = host && strstr(hook->said, host);

	if (strcmp(time, told) <= 0 || (host && !is_mentioned && may_be_agents_own(hook, host)))
		return false;
	if (strcmp(time, began) < 0)
		return hook->has_failed && !*told && strcmp(time, first) >= 0;
	/* As in `npm install | tail`, a failure may be hidden from the status. */
	return is_mentioned || hook->has_failed || (!hook->has_succeeded && !*told);
}

static int compose(struct hook *hook, const json_t *refusals, struct text *text)
{
	struct context *cx = hook->cx;
	SCOPED_MEMO memo = memo_open(HOOK_MEMO);
	/* Without the hook before it, a command is taken to have begun when the last one ended. */
	const char *began = memo_get(&memo, hook->call_key);
	const char *first = memo_get(&memo, hook->first_key);
	size_t count = 0;

	if (!*began)
		began = memo_get(&memo, hook->last_key);
	NEED(began = *began ? format(cx, "%s", began) : clock_text(cx, clock_now() - MINUTE));
	NEED(first = format(cx, "%s", *first ? first : began));
	for (size_t i = 0; i < json_array_size(refusals); i++) {
		const json_t *refusal = json_array_get(refusals, i);
		const char *detail = document_text(refusal, "detail");
		const char *host = host_of(cx, refusal);
		const char *key = format(cx, "told %s %s", hook->session, detail);

		NEED(key);
		if (!is_worth_telling(hook, refusal, memo_get(&memo, key), first, began))
			continue;
		memo_set(&memo, key, document_text(refusal, "time"));
		if (host)
			TRY(note_host_needed(cx, &memo, host, document_text(refusal, "time")));
		if (!strstr(hook->said, detail) && count++ < MOST_TOLD)
			add_refusal(hook, refusal, text);
	}
	if (count > MOST_TOLD)
		text_add(text, "\n- More: `useradm status` lists them.");
	memo_forget(&memo, hook->call_key);
	memo_set(&memo, hook->first_key, first);
	memo_set(&memo, hook->last_key, clock_stamp(cx));
	return 0;
}

static int after_command(struct hook *hook)
{
	struct text text = {.cx = hook->cx};
	json_t *recent = NULL;

	TRY(recent_fetch(hook->cx, &recent));
	hook->requests = json_object_get(recent, "requests");
	TRY(compose(hook, json_object_get(recent, "refusals"), &text));
	if (text.length == 0)
		return 0;
	NEED(text_end(&text));

	const char *context = format(
		hook->cx,
		"useradm, which confines this project, has just refused the following on "
		"purpose:%s\nRetrying will not help, and do not work around it. If you need "
		"it, show the person you work for these lines.%s",
		text.bytes,
		hook->can_wait ? " `useradm status --wait` returns when they have answered." : "");

	NEED(context);
	return say_json(hook->cx, json_pack("{s{ss ss}}", "hookSpecificOutput", "hookEventName",
					    hook->event, "additionalContext", context));
}

static int before_command(const struct hook *hook)
{
	SCOPED_MEMO memo = memo_open(HOOK_MEMO);
	const char *now = clock_stamp(hook->cx);

	NEED(now);
	if (!*memo_get(&memo, hook->first_key))
		memo_set(&memo, hook->first_key, now);
	memo_set(&memo, hook->call_key, now);
	return note_command_began(hook->cx, &memo, now);
}

static int run_hook(const struct invocation *in)
{
	struct context *cx = in->cx;
	struct hook hook = {.cx = cx};
	struct content content;

	TRY(status_check_caller(in));
	TRY(file_read_fd(cx, STDIN_FILENO, "the hook's input", LONGEST_INPUT, &content));

	/* A command's output may hold a NUL, which document_parse() refuses. */
	json_auto_t *input = json_loadb(content.bytes, content.length, JSON_ALLOW_NUL, NULL);

	hook.said = content.bytes;
	hook.event = document_text(input, "hook_event_name");
	hook.session = document_text(input, "session_id");
	hook.has_failed = same(hook.event, "PostToolUseFailure");
	hook.has_succeeded = json_is_object(json_object_get(input, "tool_response"));
	NEED(hook.call_key =
		     format(cx, "call %s %s", hook.session, document_text(input, "tool_use_id")));
	NEED(hook.first_key = format(cx, "first %s", hook.session));
	NEED(hook.last_key = format(cx, "last %s", hook.session));
	if (same(hook.event, "PreToolUse"))
		return before_command(&hook);
	return hook.has_failed || same(hook.event, "PostToolUse") ? after_command(&hook) : 0;
}

static void give_up(int signal_number)
{
	(void)signal_number;
	_exit(EXIT_SUCCESS);
}

/* Whatever goes wrong, the agent is not to notice. */
int status_hook(const struct invocation *in)
{
	if (signal(SIGALRM, give_up) != SIG_ERR)
		alarm(TIME_LIMIT);
	(void)!run_hook(in);
	return EXIT_SUCCESS;
}
