/* The dashboard's rules for text, for keys, and for what the drawing program may order. */
#include "lib/base/text.h"
#include "tests/unit/support.h"
#include "useradm/dashboard/order.h"
#include "useradm/dashboard/screen/key_guard.h"
#include "useradm/dashboard/screen/safe_text.h"

enum { START = 100000 };

static void each_byte_of_a_safe_text_is_one_plain_cell(NO_STATE)
{
	static const char *const cases[][2] = {
		{"apt install 'a b'  # c", "apt install 'a b'  # c"},
		{"\033[2J\r\n\t\177", "\\x1b[2J\\x0d\\x0a\\x09\\x7f"},
		{"e\xcc\x81\xe6\xbc\xa2\xd7\x90\x9b", "e\\xcc\\x81\\xe6\\xbc\\xa2\\xd7\\x90\\x9b"},
		{"a     b", "a <5 spaces> b"},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_string_equal(safe_text(cx, cases[i][0]), cases[i][1]);
		assert_string_equal(safe_text(cx, cases[i][1]), cases[i][1]);
	}
}

static void a_line_break_hides_no_space(NO_STATE)
{
	assert_int_equal(wrap_length("rm -r /tmp/x", 12), 12);
	assert_int_equal(wrap_length("rm -r /tmp/x /", 12), 12);
	assert_int_equal(wrap_length("rm -r /tmp/x /", 13), 12);
	assert_int_equal(wrap_length("rm -r /tmp/x  /", 13), 12);
	assert_int_equal(wrap_length("rm /a/very/long/path", 12), 12);
}

/* How many keys get through, if each comes that long after the last. */
static int taken_of(int count, int64_t first_gap, int64_t gap)
{
	struct key_guard guard = {0};
	int64_t now = START;
	int taken = 0;

	for (int i = 0; i < count; i++) {
		(void)guard_offer(&guard, 'a', false, now);
		now += i == 0 ? first_gap : gap;
		taken += guard_release(&guard, now) != 0;
	}
	return taken + (guard_release(&guard, now + SETTLE_MS) != 0);
}

static void a_held_key_acts_at_most_once_and_typed_text_never(NO_STATE)
{
	assert_int_equal(taken_of(1, 0, 0), 1);
	assert_int_equal(taken_of(3, SETTLE_MS, SETTLE_MS), 3);
	assert_int_equal(taken_of(200, 660, 40), 1);
	assert_int_equal(taken_of(200, 1000, 40), 1);
	assert_int_equal(taken_of(200, 500, 500), 1);
	assert_int_equal(taken_of(200, 200, 200), 0);
}

static void only_a_harmless_key_may_follow_a_move_at_once(NO_STATE)
{
	for (int harmless = 0; harmless <= 1; harmless++) {
		struct key_guard guard = {0};

		guard_note_move(&guard, START);
		assert_int_equal(guard_offer(&guard, 'k', harmless, START + 100), harmless);
		guard_note_move(&guard, START + 200);
		assert_int_equal(guard_release(&guard, START + SETTLE_MS), 0);
	}
}

static void an_aim_waits_whenever_it_has_not_been_moved_by_the_owner(NO_STATE)
{
	struct aim aim = {0};

	aim_update(&aim, 1, 0, false, START);
	aim_update(&aim, 1, 0, false, START + 500);
	assert_int_equal(aim.ready_at, START + SETTLE_MS);
	aim_update(&aim, 2, 0, true, START + 5000);
	assert_int_equal(aim.ready_at, START + SETTLE_MS);
	/* The owner moves to a row that has itself only just moved. */
	aim_update(&aim, 3, START + 5900, true, START + 6000);
	assert_int_equal(aim.ready_at, START + 5900 + SETTLE_MS);
}

static const char *line_of(struct screen_order order)
{
	struct words words = {0};

	return order_words(cx, &order, &words) == 0 ? joined(cx, words, " ") : "refused";
}

static void an_order_is_one_verb_on_one_name(NO_STATE)
{
	static const struct {
		struct screen_order order;
		const char *line;
	} cases[] = {
		{{ACTION_HOUR, "web", "0123456789ab", ""}, "approve 0123456789ab --for 1h"},
		{{ACTION_STOP, "web", "fix", ""}, "stop web fix"},
		{{ACTION_DISABLE, "web", "", ""}, "disable web"},
		{{ACTION_DISABLE, "web", "fix", ""}, "refused"},
		{{ACTION_DISABLE, "--all", "", ""}, "refused"},
		{{ACTION_DIFF, ".", "", ""}, "refused"},
		{{ACTION_STOP, "web", "--json", ""}, "refused"},
		{{ACTION_ONCE, "web", "0", ""}, "refused"},
		{{ACTION_ONCE, "web", "--unsafe", ""}, "refused"},
		{{ACTION_DENY, "web", "", ""}, "refused"},
		{{ACTION_SUSPEND, "web", "", ""}, "refused"},
		{{UINT32_MAX, "web", "", ""}, "refused"},
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(line_of(cases[i].order), cases[i].line);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_byte_of_a_safe_text_is_one_plain_cell),
		TEST(a_line_break_hides_no_space),
		TEST(a_held_key_acts_at_most_once_and_typed_text_never),
		TEST(only_a_harmless_key_may_follow_a_move_at_once),
		TEST(an_aim_waits_whenever_it_has_not_been_moved_by_the_owner),
		TEST(an_order_is_one_verb_on_one_name),
	};

	return RUN("dashboard", tests);
}
