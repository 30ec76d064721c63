/* The log's new records, as `useradm log --follow` finds them. */
#include <sys/inotify.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/store/log.h"
#include "useradm/dashboard/sources.h"
#include "useradm/dashboard/watch.h"
#include "useradm/util/records.h"

enum { LONGEST_TEXT = 500 };

static struct uid_watch watch = {LOG_DIR, .events = IN_MODIFY};
static json_t *marks; /* by uid */

static int add_logs(struct records *records, const char *name)
{
	static const char *const logs[] = {LOG_NOISE, LOG_BLOCKED, LOG_ACTIONS, LOG_REACHED};
	json_auto_t *earlier = json_incref(json_object_get(marks, name));
	struct bookmarks bookmarks = {earlier, json_object()};
	int64_t uid = 0;
	int result = 0;

	TRY(document_set(records->cx, marks, name, bookmarks.now));
	records->bookmarks = &bookmarks;
	for (size_t i = 0; result == 0 && i < COUNT(logs) && parse_number(name, &uid); i++)
		result = records_add(records, (uid_t)uid, logs[i]);
	records->bookmarks = NULL;
	return result;
}

/* What it was about comes first, as a narrow screen shows little more. */
static const char *text_of(struct context *cx, const json_t *record)
{
	const json_t *status = json_object_get(record, "exit_status");
	const char *detail = document_text(record, "detail");
	struct text text = {.cx = cx};
	struct words argv = {0};

	if (document_words(cx, json_object_get(record, "argv"), "argv", &argv) < 0)
		return NULL;
	text_add(&text, argv.count ? quoted_words(cx, argv) : document_text(record, "to"));
	if (!text.length && same(document_text(record, "event"), "entry"))
		text_format(&text, "%s, by %s", document_text(record, "by"),
			    document_text(record, "service"));
	if (status)
		text_format(&text, "%sstatus %lld", text.length ? "  # " : "",
			    json_integer_value(status));
	else if (*detail)
		text_format(&text, "%s%s", text.length ? "  # " : "", detail);

	const char *whole = text_end(&text);

	if (!whole || text.length <= LONGEST_TEXT)
		return whole;
	return format(cx, "%.*s...", LONGEST_TEXT, whole);
}

static int add_record(struct context *cx, const char *line, json_t *array)
{
	json_auto_t *record = record_parse(line);
	const char *text = record ? text_of(cx, record) : NULL;

	if (!text)
		return 0;
	return document_append(cx, array,
			       json_pack("{ss ss ss sb so}", "time", document_text(record, "time"),
					 "project", document_text(record, "project"), "event",
					 document_text(record, "event"), "denied",
					 same(document_text(record, "decision"), "deny"), "text",
					 document_string(cx, text)));
}

/* Only the last are parsed, however many there are. */
static int read_last(struct records *records, json_t *lines)
{
	const char *line = NULL;
	int found = 0;

	while ((found = records_next(records, &line)) > 0) {
		TRY(document_append(records->cx, lines, json_string_nocheck(line)));
		if (json_array_size(lines) > KEPT_RECORDS)
			(void)json_array_remove(lines, 0);
	}
	return found;
}

int gather_log(const struct source_call *call)
{
	struct context *cx = call->cx;
	struct records records = {cx, .since = clock_text(cx, clock_now() - DAY)};
	json_auto_t *lines = json_array();
	json_t *array = json_array();
	struct words uids = {0};
	int trouble = 0;

	TRY(document_set(cx, call->answer, "records", array));
	NEED(records.since && lines && (marks || (marks = json_object())));
	TRY(uid_watch_read(cx, &watch, &uids));
	/* One log that cannot be read must not hide the others. */
	for (size_t i = 0; i < uids.count; i++)
		if (add_logs(&records, uids.items[i]) < 0)
			trouble = -EIO;
	TRY(read_last(&records, lines));
	for (size_t i = 0; i < json_array_size(lines); i++)
		TRY(add_record(cx, json_string_value(json_array_get(lines, i)), array));
	return trouble;
}
