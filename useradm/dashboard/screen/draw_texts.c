/* The log and the help. */
#include <sys/param.h>
#include <time.h>

#include "useradm/dashboard/screen/view.h"

enum { LEFT = 2 };

int draw_rule(int y, int style, const char *title)
{
	put_glyphs(y, 0, 1, FAINT, GLYPH_RULE);

	int x = put(y, LEFT, COLS - 2 * LEFT, style, title);

	put_glyphs(y, x + 1, COLS, FAINT, GLYPH_RULE);
	return x;
}

static void put_local_time(int y, const char *stamp)
{
	char text[sizeof("12:00:00")] = "";
	struct tm parts = {0};

	if (strptime(stamp, "%Y-%m-%dT%H:%M:%S", &parts)) {
		time_t seconds = timegm(&parts);

		if (localtime_r(&seconds, &parts))
			(void)strftime(text, sizeof(text), "%H:%M:%S", &parts);
	}
	(void)put(y, LEFT, COLS, FAINT, text);
}

void draw_log(struct context *cx, struct view *view, struct pane pane)
{
	enum { NAME_X = LEFT + 9, EVENT_WIDTH = 13 };
	const json_t *records = view->board.records;
	size_t count = json_array_size(records);
	size_t shown = MIN(count, (size_t)pane.height - 1);
	int name_width = 0;

	view->log_offset = MIN(view->log_offset, count - shown);

	size_t first = count - shown - view->log_offset;

	(void)draw_rule(pane.top, STRONG,
			view->log_offset ? format(cx, "Log, without its last %zu", view->log_offset)
					 : "Log");
	if (!count && view->feeds[SOURCE_LOG].answered_at)
		(void)put(pane.top + 1, LEFT, COLS, FAINT, "Nothing in the last day.");
	for (size_t i = first; i < first + shown; i++)
		name_width = MAX(name_width,
				 (int)strnlen(document_text(json_array_get(records, i), "project"),
					      (size_t)COLS / 6));
	for (size_t i = 0; i < shown; i++) {
		const json_t *record = json_array_get(records, first + i);
		bool is_denied = json_is_true(json_object_get(record, "denied"));
		const char *event = document_text(record, "event");
		int y = pane.top + 1 + (int)i;
		int x = NAME_X + name_width + 1;

		put_local_time(y, document_text(record, "time"));
		(void)put(y, NAME_X, name_width, PLAIN, document_text(record, "project"));
		(void)put(y, x, EVENT_WIDTH, is_denied ? BAD : FAINT,
			  is_denied ? format(cx, "%s deny", event) : event);
		put_glyphs(y, x + EVENT_WIDTH + 1, 1, FAINT, GLYPH_BAR);
		(void)put(y, x + EVENT_WIDTH + 3, COLS, PLAIN, document_text(record, "text"));
	}
}

void draw_help(struct pane pane)
{
	enum { TEXT_X = LEFT + 14, LINE_X = TEXT_X + 18 };
	static const struct {
		const char *keys;
		const char *text;
		const char *line;
	} rows[] = {
		{"o", "allow it once", "approve ID"},
		{"h", "for an hour", "approve ID --for 1h"},
		{"a", "always", "approve ID --always"},
		{"n", "no", "deny ID"},
		{"Enter, t", "attach", "attach NAME [TASK]"},
		{"d", "what it changed", "diff NAME"},
		{"s", "stop", "stop NAME [TASK]"},
		{"x, e", "disable, enable", "disable NAME, enable NAME"},
		{"Up, Down", .text = "choose a project or task (j, k, PgUp, Home)"},
		{"Tab", .text = "the next request (Right, and Left for back)"},
		{"Space", .text = "more of a long request"},
		{"l", .text = "the log, and all that the last command said"},
		{"q", .text = "quit; every task goes on"},
		{"", .text = ""},
		{NULL, .text = "A key acts only when it comes alone, and its request or"},
		{NULL, .text = "row has stood still for a second. Until then it is faint."},
		{NULL, .text = "CHANGED is the number of files that diff would list. API"},
		{NULL, .text = "counts the calls that were made through api grants."},
	};

	(void)draw_rule(pane.top, STRONG, "Keys");
	for (int i = 0; i < (int)COUNT(rows) && i < pane.height - 1; i++) {
		int y = pane.top + 1 + i;

		/* The notes come whole, or not at all. */
		if (!rows[i].keys && pane.height <= (int)COUNT(rows))
			break;
		if (rows[i].keys)
			(void)put(y, LEFT, COLS, ACCENT, rows[i].keys);
		(void)put(y, rows[i].keys ? TEXT_X : LEFT, COLS, PLAIN, rows[i].text);
		if (rows[i].line)
			(void)put(y, LINE_X, COLS, FAINT, rows[i].line);
	}
}
