/* useradm status --recent: the requests and the latest refusals, for --wait and --hook.
 *
 * Those two run as the project, and ask for this through sudo each time they need to know. So no
 * privileged process, lock or turn is held while they wait.
 */
#include "lib/base/locations.h"
#include "lib/check/settle.h"
#include "lib/model/grant_value.h"
#include "lib/os/run.h"
#include "lib/os/sudo.h"
#include "useradm/approvals/inbox.h"
#include "useradm/cli/output.h"
#include "useradm/history/status.h"
#include "useradm/util/records.h"

enum { MOST_REFUSALS = 20, MOST_PARSED = 1000 };

/* In the form of clock_stamp(). */
static const char *stamp_of(struct context *cx, struct timespec time)
{
	const char *seconds = clock_text(cx, time.tv_sec);

	return seconds ? format(cx, "%.19s.%06ldZ", seconds, time.tv_nsec / 1000) : NULL;
}

static const char *state_of(const struct approval *request)
{
	if (request->answer == ANSWER_PENDING)
		return "waiting";
	return request->answer == ANSWER_DENIED ? "denied" : "approved";
}

/* The project is told to run it again, and knows a shadow by the name that it typed. */
static const char *title_of(struct context *cx, const struct approval *request)
{
	struct words typed = words_from(request->argv, 1);

	if (!same(request->argv.items[0], SHADOW_NAME) || typed.count == 0)
		return request_title(cx, request);
	if (request_is(request, KIND_PUSH))
		return format(cx, "git push of %s", request->value);
	return same(typed.items[0], GIT_PUSH) ? "git push" : quoted_words(cx, typed);
}

static int add_requests(struct context *cx, const struct status_sources *sources, json_t *list)
{
	for (size_t i = 0; i < sources->request_ids.count; i++) {
		struct approval request = {0};
		int result = approval_parse(cx, sources->request_ids.items[i], sources->requests[i],
					    &request);

		if (result == -EBADMSG || result == -EINVAL)
			continue;
		TRY(result);
		if (has_expired(request.expires_at, clock_now()))
			continue;

		const char *title = title_of(cx, &request);
		json_t *item = approval_json(cx, sources->project.name, &request);

		TRY(document_append(cx, list, item));
		NEED(title);
		TRY(document_set(cx, item, "title", document_string(cx, title)));
		TRY(document_set(cx, item, "state", json_string(state_of(&request))));
		TRY(document_set(cx, item, "once", json_boolean(request.answer == ANSWER_ONCE)));
		TRY(document_set(cx, item, "changed",
				 json_string(stamp_of(cx, sources->request_times[i]))));
	}
	return 0;
}

static bool has_detail(const json_t *list, const char *detail)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (same(document_text(json_array_get(list, i), "detail"), detail))
			return true;
	return false;
}

/* The latest of each, newest first. */
static int add_refusals(struct context *cx, const struct status_sources *sources, json_t *list)
{
	struct records records = {.cx = cx, .since = clock_text(cx, clock_now() - HOUR)};
	struct words lines = {0};
	const char *line = NULL;
	int found = 0;

	NEED(records.since);
	TRY(records_add_open(&records, &sources->refusals));
	TRY(records_add_open(&records, &sources->egress.blocked));
	while ((found = records_next(&records, &line)) > 0)
		TRY(words_add(cx, &lines, copy_bytes(cx, line, strlen(line))));
	TRY(found);
	for (size_t n = 1;
	     n <= lines.count && n <= MOST_PARSED && json_array_size(list) < MOST_REFUSALS; n++) {
		json_auto_t *record = record_parse(lines.items[lines.count - n]);

		if (same(document_text(record, "decision"), "deny") &&
		    !json_object_get(record, "by") &&
		    !has_detail(list, document_text(record, "detail")))
			TRY(document_append(cx, list, json_incref(record)));
	}
	return 0;
}

int recent_print(struct context *cx, const struct status_sources *sources)
{
	json_auto_t *requests = json_array();
	json_auto_t *refusals = json_array();

	TRY(add_requests(cx, sources, requests));
	TRY(add_refusals(cx, sources, refusals));
	return say_json(cx, json_pack("{sO sO}", "requests", requests, "refusals", refusals));
}

/* Otherwise sudo would take the terminal, and the keys that are typed at an agent. */
static int leave_terminal(struct context *cx, const void *data)
{
	(void)data;
	return setsid() < 0 ? fail_errno(cx, "cannot leave the terminal") : 0;
}

int recent_fetch(struct context *cx, json_t **out)
{
	static const char prefix[] = "useradm: ";
	const struct job job = {WORDS(classic_sudo(), "-n", COMMAND_FILE, "status", "--recent"),
				.input = JOB_NOTHING, .errors = JOB_FD(STDOUT_FILENO),
				.prepare = leave_terminal};
	struct content answer;
	int status = job_capture(cx, job, &answer);

	TRY(status);
	if (status != 0) {
		const char *cause = first_line(answer);

		return fail(cx, EIO, "%s",
			    cause + (starts_with(cause, prefix) ? strlen(prefix) : 0));
	}

	/* sudo may have warned of something first, such as a host name that does not resolve. */
	const char *object = strstr(answer.bytes, "{\"requests\"");

	return document_parse(cx, content_of(object ? object : answer.bytes), out);
}
