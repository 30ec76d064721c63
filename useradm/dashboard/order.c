#include "useradm/dashboard/order.h"

#include "lib/model/project.h"
#include "lib/store/approval.h"

#define HEX_DIGITS DIGITS "abcdef"

static const struct {
	const char *verb;
	const char *options;
	bool takes_task;
} commands[ACTION_SUSPEND] = {
	[ACTION_ONCE] = {"approve", .options = ""},
	[ACTION_HOUR] = {"approve", .options = "--for 1h"},
	[ACTION_ALWAYS] = {"approve", .options = "--always"},
	[ACTION_DENY] = {"deny", .options = ""},
	[ACTION_ATTACH] = {"attach", "", .takes_task = true},
	[ACTION_DIFF] = {"diff", .options = ""},
	[ACTION_STOP] = {"stop", "", .takes_task = true},
	[ACTION_DISABLE] = {"disable", .options = ""},
	[ACTION_ENABLE] = {"enable", .options = ""},
};

/* A word begins with a letter or a digit, so it is never an option, "." or "@defaults". */
static bool is_well_formed(const struct screen_order *order)
{
	if (order->action >= COUNT(commands) || !memchr(order->project, '\0', NAME_SIZE) ||
	    !memchr(order->subject, '\0', NAME_SIZE) || !memchr(order->digest, '\0', NAME_SIZE) ||
	    !is_project_name(order->project))
		return false;
	if (is_answer(order->action))
		return strlen(order->subject) == APPROVAL_ID_LENGTH &&
		       is_spelled(order->subject, HEX_DIGITS, HEX_DIGITS);
	return !*order->subject || (commands[order->action].takes_task && is_word(order->subject));
}

int order_words(struct context *cx, const struct screen_order *order, struct words *out)
{
	if (!is_well_formed(order))
		return fail(cx, EBADMSG, "the program that draws sent an order that no key gives");
	TRY(words_add(cx, out, commands[order->action].verb));
	if (!is_answer(order->action))
		TRY(words_add(cx, out, format(cx, "%s", order->project)));
	if (*order->subject)
		TRY(words_add(cx, out, format(cx, "%s", order->subject)));
	return words_split(cx, commands[order->action].options, " ", out);
}
