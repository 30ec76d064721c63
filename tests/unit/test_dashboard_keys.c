/* Which key acts, on the real screen code. The times are given, so a slow machine changes nothing.
 */
#include "useradm/dashboard/screen/view.h"

/* ncurses has an OK of its own. */
#undef OK
#include "tests/unit/support.h"

static struct view view;
static int64_t now = 100000;

static void draw(void)
{
	OK(view_draw(&view, false, now));
}

static void pass(int64_t milliseconds)
{
	now += milliseconds;
	draw();
}

static void tell(int (*take)(struct board *, json_t *, int64_t), const char *text)
{
	json_auto_t *news = json_loads(json_text(text), 0, NULL);

	assert_int_equal(take(&view.board, news, now), 1);
	draw();
}

/* Each word is the id of a request of web's. */
static void set_requests(const char *ids)
{
	struct words words = split(ids);
	struct words cards = {0};

	for (size_t i = 0; i < words.count; i++)
		OK(words_add(cx, &cards,
			     format(cx, "{'id': '%s', 'digest': '%s', 'project': 'web'}",
				    words.items[i], words.items[i])));
	tell(board_take_requests, format(cx, "{'1': [%s]}", joined(cx, cards, ",")));
}

static void type(int key)
{
	assert_int_not_equal(ungetch(key), ERR);
	OK(keys_read(&view, now));
}

/* The project and the subject that the last key acts on, or else the last line of the screen. */
static const char *outcome(void)
{
	char line[256] = "";

	pass(ALONE_MS);
	if (guard_release(&view.guard, now))
		return format(cx, "acts on %s/%s", view.order.project, view.order.subject);
	assert_int_not_equal(mvinnstr(LINES - 1, 0, line, COLS), ERR);
	return format(cx, "%s", line);
}

static void expect_outcome(int key, const char *wanted)
{
	type(key);

	const char *got = outcome();

	EXPECT(strstr(got, wanted), "'%c': wanted \"%s\", got \"%s\"", key, wanted, got);
	pass(SETTLE_MS);
}

static void settle(const char *ids)
{
	tell(board_take_projects, "{'api': {'processes': 0}, 'web': {'processes': 0}}");
	set_requests(ids);
	view.board.lines.chosen = 0;
	draw();
	pass(SETTLE_MS);
}

static void a_request_that_has_just_come_or_moved_takes_no_key(NO_STATE)
{
	settle("");
	set_requests("first");
	pass(SETTLE_MS - 1);
	expect_outcome('a', "only just");
	set_requests("first second");
	expect_outcome('a', "acts on web/first");
	set_requests("second");
	pass(SETTLE_MS - 1);
	expect_outcome('n', "only just");
	expect_outcome('n', "acts on web/second");
	tell(board_take_projects, "{'web': {'processes': 1, 'session': 'sh'}}");
	expect_outcome('a', "only just");
	view_note_delay(&view, now - SETTLE_MS, now);
	expect_outcome('a', "only just");
	expect_outcome('a', "acts on web/second");
}

static void a_row_that_has_just_moved_takes_no_key(NO_STATE)
{
	settle("");
	tell(board_take_projects, "{'web': {'processes': 1}}");
	pass(SETTLE_MS - 1);
	expect_outcome('x', "only just");
	expect_outcome('x', "acts on api/");
}

static void a_key_that_does_nothing_says_why(NO_STATE)
{
	settle("first");
	expect_outcome('y', "? lists the keys");
	for (const char *key = "axonaaa"; *key; key++, pass(50))
		type(*key);
	expect_outcome('q', "press one key");
	type('a');
	expect_outcome('j', "another key followed");
	type('?');
	pass(SETTLE_MS);
	expect_outcome('a', "only closed the help");
	type('l');
	pass(SETTLE_MS);
	expect_outcome('a', "q goes back");
	expect_outcome('q', "q quit");
	expect_outcome('a', "acts on web/first");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_request_that_has_just_come_or_moved_takes_no_key),
		TEST(a_row_that_has_just_moved_takes_no_key),
		TEST(a_key_that_does_nothing_says_why),
	};
	FILE *nothing = fopen("/dev/null", "r+");

	use_env(false);
	if (!nothing || !newterm("vt100", nothing, nothing) || nodelay(stdscr, true) == ERR)
		return EXIT_FAILURE;
	return RUN("dashboard keys", tests);
}
