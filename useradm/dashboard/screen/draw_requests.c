/* The chosen request in full, and below it a line for each of the next. */
#include <sys/param.h>

#include "lib/base/clock.h"
#include "useradm/dashboard/screen/card.h"
#include "useradm/dashboard/screen/view.h"

enum { KEY_X = 2, LABEL_X = 4, BAR_X = CARD_MARGIN - 2, MOST_OTHERS = 4 };

static int others_height(const struct view *view)
{
	int others = (int)MIN(view->board.requests.count - 1, (size_t)MAX(2, LINES / 10));

	return others ? 1 + MIN(others, MOST_OTHERS) : 0;
}

int requests_height(const struct view *view, const struct card *card)
{
	if (!view->board.requests.count)
		return 2;
	return 1 + (int)MIN(card->count, (size_t)LINES) + others_height(view);
}

static const char *age_text(struct context *cx, const json_t *request)
{
	long long age = clock_now() - number_in(request, "asked_at");

	if (age < MINUTE)
		return "just now";
	if (age < HOUR)
		return format(cx, "%lld min ago", age / MINUTE);
	return format(cx, "%lld h ago", age / HOUR);
}

/* Lines count as seen only in an unbroken run from the first. */
static void note_shown(struct card_reading *reading, const json_t *request, size_t total,
		       size_t room)
{
	const char *digest = document_text(request, "digest");

	if (!same(reading->digest, digest)) {
		*reading = (struct card_reading){0};
		(void)snprintf(reading->digest, sizeof(reading->digest), "%s", digest);
	}
	if (reading->width != COLS)
		reading->first = reading->seen = 0;
	reading->width = COLS;
	reading->total = total;
	reading->first = MIN(reading->first, total - MIN(total, room));
	reading->end = MIN(total, reading->first + room);
	if (reading->first <= reading->seen)
		reading->seen = MAX(reading->seen, reading->end);
	reading->is_whole = reading->is_whole || reading->seen == total;
}

static void draw_card(struct context *cx, struct view *view, const struct card *card,
		      struct pane pane, bool is_ready)
{
	const struct item_list *requests = &view->board.requests;
	struct card_reading *reading = &view->reading;
	bool is_paged = card->count > (size_t)pane.height;
	int y = pane.top;

	note_shown(reading, requests->items[requests->chosen].value, card->count,
		   (size_t)(pane.height - is_paged));
	for (size_t i = reading->first; i < reading->end; i++, y++) {
		const struct card_line *line = &card->lines[i];

		if (line->label) {
			bool is_live = is_ready && (reading->is_whole || same(line->keys, "n"));

			(void)put(y, KEY_X, 1, is_live ? ACCENT : FAINT, line->keys);
			(void)put(y, LABEL_X, BAR_X - LABEL_X, *line->keys ? PLAIN : FAINT,
				  line->label);
		}
		put_glyphs(y, BAR_X, 1, FAINT, GLYPH_BAR);
		(void)put(y, CARD_MARGIN, COLS, (int)line->style, line->text);
	}
	if (is_paged && reading->end < card->count)
		(void)put(y, KEY_X, COLS, WARY,
			  format(cx, "Space shows more: %zu of %zu lines are left",
				 card->count - reading->end, card->count));
	else if (is_paged)
		(void)put(y, KEY_X, COLS, FAINT, "That is the end. Space goes back to the start.");
}

static void draw_others(struct context *cx, const struct item_list *requests, struct pane pane)
{
	enum { NAME_WIDTH = 14, RATING_X = KEY_X + NAME_WIDTH + 1, TITLE_X = RATING_X + 13 };

	(void)draw_rule(pane.top, FAINT, format(cx, "%zu more, by Tab", requests->count - 1));
	for (int i = 1; i < pane.height; i++) {
		const json_t *request =
			requests->items[(requests->chosen + (size_t)i) % requests->count].value;
		int y = pane.top + i;

		(void)put(y, KEY_X, NAME_WIDTH, PLAIN, document_text(request, "project"));
		(void)put(y, RATING_X, COLS, (int)rating_style(request),
			  document_text(request, "rating"));
		put_glyphs(y, TITLE_X - 2, 1, FAINT, GLYPH_BAR);
		(void)put(y, TITLE_X, COLS, PLAIN, document_text(request, "title"));
	}
}

void draw_requests(struct context *cx, struct view *view, const struct card *card, struct pane pane,
		   bool is_ready)
{
	const struct item_list *requests = &view->board.requests;

	if (!requests->count) {
		(void)draw_rule(pane.top, STRONG, "Requests");
		if (view->feeds[SOURCE_REQUESTS].answered_at)
			(void)put(pane.top + 1, KEY_X, COLS, FAINT, "No requests are waiting.");
		return;
	}

	const json_t *request = chosen_item(requests)->value;
	const char *age = age_text(cx, request);
	/* The others give way to the one that the keys answer. */
	int others =
		MIN(others_height(view), pane.height - 1 - (int)MIN(card->count, (size_t)LINES));

	if (others < 2)
		others = 0;

	int x = draw_rule(pane.top, WARY,
			  format(cx, "Request %zu of %zu, from %s%s", requests->chosen + 1,
				 requests->count, document_text(request, "project"),
				 requests->count > 1 && !others ? "; Tab for the next" : ""));
	const char *note = format(cx, " %s, %s ", document_text(request, "id"), age ? age : "");

	if (note && x + (int)strlen(note) + 2 < COLS)
		put_right(pane.top, x, COLS - x - 1, FAINT, note);
	draw_card(cx, view, card, (struct pane){pane.top + 1, pane.height - 1 - others}, is_ready);
	if (others)
		draw_others(cx, requests, (struct pane){pane.top + pane.height - others, others});
}
