/* What each key does. A key that acts becomes an order when it is pressed, from what was on the
 * screen then, and is sent only if no other key follows it. */
#include <sys/param.h>
#include <unistd.h>

#include "useradm/dashboard/screen/card.h"
#include "useradm/dashboard/screen/view.h"

#define NOT_ALONE "press one key, after a second with no other."

enum { ESCAPE = 27, REDRAW = 12, MOST_AT_ONCE = 64, PASTE_MS = 2000, QUIT = 'q' };

static const struct {
	int key;
	enum action action;
} bindings[] = {
	{'o', ACTION_ONCE},	    {'h', ACTION_HOUR},	   {'a', ACTION_ALWAYS},
	{'n', ACTION_DENY},	    {'\r', ACTION_ATTACH}, {'\n', ACTION_ATTACH},
	{'t', ACTION_ATTACH},	    {'d', ACTION_DIFF},	   {'s', ACTION_STOP},
	{KEY_ENTER, ACTION_ATTACH}, {'x', ACTION_DISABLE}, {'e', ACTION_ENABLE},
};

static const int moving_keys[] = {KEY_UP,   KEY_DOWN,  KEY_PPAGE, KEY_NPAGE, KEY_HOME,
				  KEY_END,  'j',       'k',	  '\t',	     KEY_BTAB,
				  KEY_LEFT, KEY_RIGHT, ' ',	  REDRAW};

/* ACTION_COUNT if it has none. */
static enum action action_of(int key)
{
	for (size_t i = 0; i < COUNT(bindings); i++)
		if (bindings[i].key == key)
			return bindings[i].action;
	return ACTION_COUNT;
}

static bool is_moving(int key)
{
	for (size_t i = 0; i < COUNT(moving_keys); i++)
		if (moving_keys[i] == key)
			return true;
	return false;
}

static void remark(struct view *view, const char *text, int64_t now)
{
	(void)snprintf(view->remark, sizeof(view->remark), "Nothing done: %s", text);
	view->remark_at = now;
}

/* A refused key counts as typing. */
static void refuse(struct view *view, const char *text, int64_t now)
{
	guard_note_typing(&view->guard, now);
	remark(view, text, now);
}

static size_t stepped(size_t at, int key, size_t page, size_t count)
{
	size_t last = count ? count - 1 : 0;

	if (key == KEY_UP || key == 'k')
		return at - MIN(at, 1);
	if (key == KEY_DOWN || key == 'j')
		return MIN(at + 1, last);
	if (key == KEY_PPAGE)
		return at - MIN(at, page);
	if (key == KEY_NPAGE)
		return MIN(at + page, last);
	if (key == KEY_HOME)
		return 0;
	return key == KEY_END ? last : at;
}

static void move_about(struct view *view, int key)
{
	struct item_list *requests = &view->board.requests;
	struct item_list *lines = &view->board.lines;
	size_t records = json_array_size(view->board.records);
	struct card_reading *reading = &view->reading;

	if (key == REDRAW)
		terminal_fit();
	if (view->page == PAGE_LOG && records)
		view->log_offset = records - 1 -
				   stepped(records - 1 - MIN(view->log_offset, records - 1), key,
					   (size_t)LINES / 2, records);
	if (view->page != PAGE_MAIN || is_too_small())
		return;
	lines->chosen = stepped(lines->chosen, key, MAX(view->window.count, 1), lines->count);
	if (!requests->count)
		return;
	if (key == '\t' || key == KEY_RIGHT)
		requests->chosen = (requests->chosen + 1) % requests->count;
	else if (key == KEY_BTAB || key == KEY_LEFT)
		requests->chosen = (requests->chosen + requests->count - 1) % requests->count;
	else if (key == ' ')
		reading->first = reading->end < reading->total ? reading->end : 0;
}

static void copy_name(char out[NAME_SIZE], const char *text)
{
	(void)snprintf(out, NAME_SIZE, "%s", text);
}

/* These two return why the key cannot act, or NULL. */
static const char *aim_at_request(struct view *view, enum action action, int64_t now)
{
	const struct item *item = chosen_item(&view->board.requests);

	if (!item)
		return "no request is waiting.";

	const char *digest = document_text(item->value, "digest");

	if (now < view->request_aim.ready_at || !same(digest, view->reading.digest))
		return "the request has only just come, changed or moved.";
	if (card_obstacle(item->value, action))
		return card_obstacle(item->value, action);
	if (action != ACTION_DENY && !view->reading.is_whole)
		return "part of the request has not been shown; press Space.";
	copy_name(view->order.project, document_text(item->value, "project"));
	copy_name(view->order.subject, document_text(item->value, "id"));
	copy_name(view->order.digest, digest);
	return NULL;
}

static const char *aim_at_line(struct view *view, enum action action, int64_t now)
{
	const struct item *line = chosen_item(&view->board.lines);

	if (!line)
		return "there is no project.";
	if (action != ACTION_DIFF && now < view->line_aim.ready_at)
		return "the chosen row has only just come or moved.";
	copy_name(view->order.project, line->project->name);
	if (line->type == ITEM_TASK && (action == ACTION_ATTACH || action == ACTION_STOP))
		copy_name(view->order.subject, document_text(line->value, "task"));
	return NULL;
}

static void offer(struct view *view, int key, enum action action, int64_t now)
{
	const char *obstacle = NOT_ALONE;

	view->order = (struct screen_order){.action = action};
	if (guard_offer(&view->guard, key, needs_terminal(action), now))
		obstacle = is_answer(action) ? aim_at_request(view, action, now)
					     : aim_at_line(view, action, now);
	if (obstacle)
		refuse(view, obstacle, now);
}

/* What was hidden has to stand still again before a key acts on it. */
static void turn_page(struct view *view, enum page page, int64_t now)
{
	guard_note_typing(&view->guard, now);
	view->page = view->page == page ? PAGE_MAIN : page;
	view->log_offset = 0;
}

static void take_key(struct view *view, int key, int64_t now)
{
	enum action action = action_of(key);

	if (key == '?' || key == KEY_F(1) || key == 'l') {
		turn_page(view, key == 'l' ? PAGE_LOG : PAGE_HELP, now);
	} else if (view->page == PAGE_HELP ||
		   (view->page == PAGE_LOG && (key == QUIT || key == ESCAPE))) {
		turn_page(view, PAGE_MAIN, now);
		if (action != ACTION_COUNT)
			remark(view, "that key only closed the help.", now);
	} else if (key == QUIT) {
		/* Even this waits: the rest of a pasted text would go to the shell. */
		if (!guard_offer(&view->guard, key, true, now))
			remark(view, NOT_ALONE, now);
	} else if (action == ACTION_COUNT) {
		refuse(view, "that key has no use here; ? lists the keys.", now);
	} else if (view->page != PAGE_MAIN || is_too_small()) {
		refuse(view, "that key acts on the main page; q goes back.", now);
	} else {
		offer(view, key, action, now);
	}
}

/* Returns how many keys came together; they count as text unless all only move about. */
static size_t read_burst(struct view *view, int keys[MOST_AT_ONCE], bool *is_text, int64_t now)
{
	size_t count = 0;

	*is_text = false;
	for (int key; count < MOST_AT_ONCE && (key = getch()) != ERR;) {
		if (key == KEY_RESIZE)
			continue;
		if (key == KEY_PASTE_BEGIN || now < view->pasting_until)
			view->pasting_until = now + PASTE_MS;
		*is_text = *is_text || now < view->pasting_until;
		if (key == KEY_PASTE_END)
			view->pasting_until = 0;
		keys[count++] = key;
	}
	for (size_t i = 0; count > 1 && i < count; i++)
		*is_text = *is_text || !is_moving(keys[i]);
	return count;
}

int keys_read(struct view *view, int64_t now)
{
	int keys[MOST_AT_ONCE];
	bool is_text = false;

	for (size_t count; (count = read_burst(view, keys, &is_text, now));) {
		*view->remark = '\0';
		if (is_text) {
			refuse(view, "that came as text; press one key at a time.", now);
			continue;
		}
		for (size_t i = 0; i < count; i++) {
			if (view->guard.waiting_key)
				remark(view, "another key followed at once; press it alone.", now);
			if (is_moving(keys[i])) {
				guard_note_move(&view->guard, now);
				move_about(view, keys[i]);
			} else {
				take_key(view, keys[i], now);
			}
			TRY(view_draw(view, true, now));
		}
	}
	return 0;
}

void order_send(const struct screen_order *order)
{
	/* If root has gone, the next read tells. */
	(void)!write(SCREEN_CONTROL_FD, order, sizeof(*order));
}

bool keys_release(struct view *view, int64_t now)
{
	int key = guard_release(&view->guard, now);

	if (key == QUIT) {
		view->wants_end = true;
	} else if (key) {
		if (needs_terminal(view->order.action))
			terminal_leave();
		order_send(&view->order);
	}
	return key;
}
