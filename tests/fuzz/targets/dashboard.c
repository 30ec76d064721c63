/* The dashboard: a project's text as it is drawn == an order, as a subverted screen might send it:
 * one byte for the action, then its project and its subject on a line each. */
#include "tests/fuzz/fuzz.h"
#include "useradm/dashboard/order.h"
#include "useradm/dashboard/screen/safe_text.h"

static void check_text(const char *raw, size_t width)
{
	const char *text = safe_text(cx, raw);

	EXPECT(!strstr(text, "   ") && same(safe_text(cx, text), text), "%s", text);
	for (const char *at = text; *at; at++)
		EXPECT(*at >= ' ' && *at <= '~', "%s", text);
	for (size_t length; *text; text += length) {
		length = wrap_length(text, width);
		EXPECT(length > 0 && length <= width, "%zu", length);
		EXPECT(!text[length] || text[length - 1] != ' ', "%s", text);
	}
}

static void check_order(struct content input)
{
	struct screen_order order = {.action = (unsigned char)input.bytes[0] - (unsigned)'0'};
	char *rest = input.bytes + 1;
	const char *project = strsep(&rest, "\n");
	struct words words = {0};

	memcpy(order.project, project, strnlen(project, NAME_SIZE));
	if (rest)
		memcpy(order.subject, rest, strnlen(rest, NAME_SIZE));
	if (order_words(cx, &order, &words) < 0)
		return;
	EXPECT(is_listed("approve deny attach diff stop disable enable", words.items[0]) &&
		       words.count >= 2 && is_word(words.items[1]),
	       "%s", shown(words));
	for (size_t i = 2; i < words.count; i++)
		EXPECT(is_word(words.items[i]) || is_listed("--for --always", words.items[i]), "%s",
		       shown(words));
}

TARGET(dashboard, PLAIN)
{
	enum { NARROWEST = 40 };
	struct content text = take_part(&input);

	check_text(text.bytes, NARROWEST + text.length % NARROWEST);
	if (input.length)
		check_order(input);
}
