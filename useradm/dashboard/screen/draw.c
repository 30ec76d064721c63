/* The layout of the screen, and its first and last lines. */
#include <sys/param.h>
#include <time.h>

#include "lib/base/clock.h"
#include "useradm/dashboard/screen/card.h"
#include "useradm/dashboard/screen/safe_text.h"
#include "useradm/dashboard/screen/view.h"

enum {
	LEFT = 2,
	LEAST_PROJECTS = 4,
	OUTPUT_LINES = 3,
	USUAL_CARD = 8,
	USUAL_ROWS = 24,
	ROOMY_ROWS = 30
};
/* The cells of the last line, without a project's name. */
enum { FOOT_WIDTH = 67 };
enum { REMARK_MS = 4000, SUCCESS_MS = 15000, FAILURE_MS = 60000 };

/* What stands above the last line. */
struct message {
	struct message_line {
		const char *text;
		enum style style;
	} * lines;
	size_t count;
};

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static int add_wrapped(struct context *cx, struct message *message, const char *raw,
		       enum style style)
{
	const char *text = raw ? safe_text(cx, raw) : NULL;

	NEED(text);
	for (size_t length; *text; text += length) {
		length = wrap_length(text, (size_t)(COLS - 2 * LEFT - 1));
		NEED(message->lines =
			     grow(cx, message->lines, message->count, sizeof(*message->lines)));
		message->lines[message->count] =
			(struct message_line){copy_bytes(cx, text, length), style};
		NEED(message->lines[message->count++].text);
	}
	return 0;
}

/* A verb says its outcome last, so that is what stays where there is not room for all. */
static int add_output(struct context *cx, const struct notice *verb, size_t room,
		      struct message *out)
{
	struct words lines = {0};

	if (verb->type == NOTICE_STARTED)
		return add_wrapped(cx, out, "Running...", FAINT);
	TRY(words_split(cx, verb->output, "\n", &lines));
	if (!lines.count && verb->status == 0)
		return add_wrapped(cx, out, "Done.", GOOD);
	if (!lines.count)
		return add_wrapped(cx, out, format(cx, "It ended with status %d.", verb->status),
				   BAD);
	for (size_t first = 0; first < lines.count; first++) {
		*out = (struct message){0};
		for (size_t i = first; i < lines.count; i++)
			TRY(add_wrapped(cx, out, lines.items[i], verb->status ? BAD : GOOD));
		if (out->count <= room)
			return 0;
	}
	out->count = room;
	out->lines[room - 1] = (struct message_line){"(l shows the rest)", FAINT};
	return 0;
}

/* Upwards from the row before `end`. Returns the first row that it has used. */
static int draw_outcome(struct context *cx, const struct view *view, int end, int64_t now)
{
	const struct notice *verb = &view->verb;
	bool is_whole = view->page == PAGE_LOG;
	int64_t until = view->verb_at + (verb->status ? FAILURE_MS : SUCCESS_MS);
	size_t room = LINES < USUAL_ROWS ? OUTPUT_LINES - 1 : OUTPUT_LINES;
	struct message output = {0};

	if (!view->verb_at || view->page == PAGE_HELP ||
	    (!is_whole && verb->type == NOTICE_ENDED && now >= until))
		return end;
	TRY(add_output(cx, verb, is_whole ? (size_t)LINES - 8 : room, &output));

	int top = end - (int)output.count - 1;

	(void)draw_rule(top, STRONG, *verb->line ? format(cx, "$ %s", verb->line) : "Not run");
	for (size_t i = 0; i < output.count; i++) {
		put_glyphs(top + 1 + (int)i, LEFT, 1, FAINT, GLYPH_BAR);
		(void)put(top + 1 + (int)i, 2 * LEFT, COLS, (int)output.lines[i].style,
			  output.lines[i].text);
	}
	return top;
}

static int put_count(int x, int style, const char *text)
{
	put_glyphs(0, x + 1, 1, FAINT, GLYPH_DOT);
	return put(0, x + 3, COLS, style, text);
}

static void draw_head(struct context *cx, const struct view *view, int64_t now)
{
	const struct board *board = &view->board;
	const char *trouble = feeds_trouble(cx, view->feeds, now);
	size_t waiting = board->requests.count;
	int x = put(0, LEFT, COLS, ACCENT, "useradm");
	char clock[sizeof("12:00")] = "";
	time_t seconds = clock_now();
	struct tm parts;

	if (trouble) {
		(void)put_count(x, BAD, trouble);
		return;
	}
	x = put_count(
		x, PLAIN,
		format(cx, "%zu project%s", board->project_count, plural(board->project_count)));
	if (board->busy_count)
		x = put_count(x, PLAIN, format(cx, "%zu busy", board->busy_count));
	if (waiting)
		(void)put_count(x, WARY, format(cx, "%zu request%s", waiting, plural(waiting)));
	if (localtime_r(&seconds, &parts) && strftime(clock, sizeof(clock), "%H:%M", &parts))
		put_right(0, 0, COLS - 1, FAINT, clock);
}

static int put_key(int x, int style, const char *key, const char *text)
{
	x = put(LINES - 1, x, COLS, style, key);
	return put(LINES - 1, x + 1, COLS, style == FAINT ? FAINT : PLAIN, text) + 2;
}

static void draw_foot(const struct view *view, bool is_ready, int64_t now)
{
	const struct item *line = chosen_item(&view->board.lines);
	int style = is_ready ? ACCENT : FAINT;
	int x = LEFT;

	if (*view->remark && now < view->remark_at + REMARK_MS) {
		(void)put(LINES - 1, LEFT, COLS - LEFT - 1, WARY, view->remark);
		return;
	}
	if (view->page != PAGE_MAIN) {
		if (view->page == PAGE_LOG)
			x = put_key(x, ACCENT, "Up, Down", "scroll");
		(void)put_key(x, ACCENT, "q", "back");
		return;
	}
	if (line) {
		bool is_disabled = same(document_text(line->project->row, "state"), "disabled");

		/* The request above may be another project's. */
		x = put(LINES - 1, x, COLS - FOOT_WIDTH, STRONG, line->project->name);
		if (x > LEFT)
			x = put(LINES - 1, x, COLS, STRONG, ": ");
		x = put_key(x, ACCENT, "Enter", "attach");
		x = put_key(x, ACCENT, "d", "diff");
		x = put_key(x, style, "s", "stop");
		x = is_disabled ? put_key(x, style, "e", "enable")
				: put_key(x, style, "x", "disable");
	}
	if (COLS > FOOT_WIDTH)
		x = put_key(x, ACCENT, "l", "log");
	x = put_key(x, ACCENT, "?", "help");
	(void)put_key(x, ACCENT, "q", "quit");
}

static uint64_t fingerprint(const char *identity, int y)
{
	enum { FACTOR = 1000003 };
	uint64_t sum = (uint64_t)y + 1;

	for (; *identity; identity++)
		sum = sum * FACTOR + (unsigned char)*identity;
	return sum;
}

static bool is_ready(const struct view *view, const struct aim *aim, int64_t now)
{
	return now >= aim->ready_at && now >= guard_ready_at(&view->guard);
}

static void draw_position(struct context *cx, const struct view *view, int y)
{
	size_t above = view->window.first;
	size_t below = view->board.lines.count - above - view->window.count;
	const char *text = format(cx, "%zu more above, %zu below", above, below);

	if (!above || !below)
		text = format(cx, "%zu more %s", above + below, above ? "above" : "below");
	(void)put(y, LEFT, COLS, FAINT, text);
}

/* The chosen request gets its room first, then the projects, and the log what is left. The outcome
 * of a verb takes its room from the bottom, so that it moves nothing that a key is aimed at. */
static int draw_main(struct context *cx, struct view *view, int end, bool by_owner, int64_t now)
{
	const struct item *request = chosen_item(&view->board.requests);
	struct card card = {0};

	if (request)
		TRY(card_lay_out(cx, request->value, (size_t)(COLS - CARD_MARGIN - 1), &card));

	int gap = LINES >= ROOMY_ROWS;
	int top = 1 + gap;
	int room = LINES - 2 - 3 * gap;
	int needed = 1 + (int)MAX(1, MIN(view->board.lines.count, (size_t)LINES));
	int wanted = requests_height(view, &card);
	/* The spare keeps the projects still from one request of the usual length to the next. */
	int spare = request && card.count < USUAL_CARD ? USUAL_CARD - (int)card.count : 0;
	int reserve = MAX(1 + OUTPUT_LINES, room / 5) + spare;
	int height = MIN(needed, MAX(room - wanted - reserve, LEAST_PROJECTS + room / 12));
	bool is_cut = height < needed;
	int y = draw_projects(cx, view, (struct pane){top, height - is_cut}, now);

	if (is_cut)
		draw_position(cx, view, top + height - 1);
	top += height + gap;

	struct pane requests = {top, MIN(wanted, end - top)};
	const struct item *line = chosen_item(&view->board.lines);
	int log_top = requests.top + requests.height + gap;

	if (line)
		aim_update(&view->line_aim, fingerprint(line->key, y), line->placed_at, by_owner,
			   now);
	if (request)
		aim_update(&view->request_aim,
			   fingerprint(document_text(request->value, "digest"), requests.top),
			   request->placed_at, by_owner, now);
	draw_requests(cx, view, &card, requests, is_ready(view, &view->request_aim, now));
	if (end - log_top >= 2)
		draw_log(cx, view, (struct pane){log_top, end - log_top});
	return 0;
}

static int draw_page(struct context *cx, struct view *view, bool by_owner, int64_t now)
{
	int end = draw_outcome(cx, view, LINES - 1 - (LINES >= ROOMY_ROWS), now);

	TRY(end);
	draw_head(cx, view, now);
	if (view->page == PAGE_MAIN)
		TRY(draw_main(cx, view, end, by_owner, now));
	else if (view->page == PAGE_LOG)
		draw_log(cx, view, (struct pane){1, end - 1});
	else
		draw_help((struct pane){1, end - 1});
	draw_foot(view, is_ready(view, &view->line_aim, now), now);
	return 0;
}

static void draw_too_small(struct context *cx)
{
	const char *lines[] = {"Too small.",
			       format(cx, "Needs %d by %d;", LEAST_COLUMNS, LEAST_ROWS),
			       format(cx, "has %d by %d.", COLS, LINES), "q quits."};

	for (int i = 0; i < (int)COUNT(lines) && i < LINES; i++)
		(void)put(i, 0, COLS, i ? PLAIN : WARY, lines[i]);
}

/* The title holds a number, and nothing that a project chose. */
static int announce(struct context *cx, const struct board *board)
{
	size_t count = board->requests.count;
	const char *title =
		count ? format(cx, "%zu request%s - useradm", count, plural(count)) : "useradm";

	NEED(title);
	terminal_title(title);
	return 0;
}

int view_draw(struct view *view, bool by_owner, int64_t now)
{
	SCOPED_CONTEXT cx = {0};

	(void)erase();
	if (is_too_small())
		draw_too_small(&cx);
	else
		TRY(draw_page(&cx, view, by_owner, now));
	(void)refresh();
	return announce(&cx, &view->board);
}

/* A terminal that held the drawing up has only now shown it. */
void view_note_delay(struct view *view, int64_t began, int64_t ended)
{
	if (ended - began <= ALONE_MS)
		return;
	view->request_aim.ready_at = MAX(view->request_aim.ready_at, ended + SETTLE_MS);
	view->line_aim.ready_at = MAX(view->line_aim.ready_at, ended + SETTLE_MS);
}

int64_t view_next_change(const struct view *view, int64_t now)
{
	enum { CLOCK_MS = 2000 };
	const int64_t times[] = {view->request_aim.ready_at, view->line_aim.ready_at,
				 guard_ready_at(&view->guard), view->remark_at + REMARK_MS};
	int64_t next = now + CLOCK_MS;

	for (size_t i = 0; i < COUNT(times); i++)
		if (times[i] > now)
			next = MIN(next, times[i]);
	return next;
}
