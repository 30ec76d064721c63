/* The state of the screen: what is shown where, and what a key would act on. */
#pragma once

#include "useradm/dashboard/screen/feeds.h"
#include "useradm/dashboard/screen/key_guard.h"
#include "useradm/dashboard/screen/terminal.h"

enum { LEAST_COLUMNS = 60, LEAST_ROWS = 18 };

enum page { PAGE_MAIN, PAGE_LOG, PAGE_HELP };

/* How far the chosen request has been read. */
struct card_reading {
	char digest[NAME_SIZE];
	int width;    /* at which these count lines */
	size_t first; /* on the screen */
	size_t end;
	size_t total;
	size_t seen; /* all before this have been drawn */
	bool is_whole;
};

/* Starts zeroed. */
struct view {
	struct board board;
	struct feed feeds[SOURCE_COUNT];
	enum page page;
	struct window window;
	size_t log_offset; /* records from the end */
	struct card_reading reading;

	struct key_guard guard;
	struct aim request_aim;
	struct aim line_aim;
	struct screen_order order; /* of the key that waits */
	int64_t pasting_until;

	struct notice verb; /* the last one; it has neither line nor output before the first */
	int64_t verb_at;
	char remark[256]; /* why a key did nothing */
	int64_t remark_at;
	bool wants_end;
};

/* A band of the screen. */
struct pane {
	int top;
	int height;
};

static inline bool is_too_small(void)
{
	return COLS < LEAST_COLUMNS || LINES < LEAST_ROWS;
}

/* draw.c. `by_owner` says that only a key has changed anything since the last drawing. */
CHECKED int view_draw(struct view *view, bool by_owner, int64_t now);
/* After a drawing that began and ended at those times. */
void view_note_delay(struct view *view, int64_t began, int64_t ended);
/* The next time at which the screen looks different by itself. */
int64_t view_next_change(const struct view *view, int64_t now);

/* draw_projects.c. Returns the row of the chosen line. */
int draw_projects(struct context *cx, struct view *view, struct pane pane, int64_t now);

/* draw_requests.c */
struct card;
int requests_height(const struct view *view, const struct card *card);
void draw_requests(struct context *cx, struct view *view, const struct card *card, struct pane pane,
		   bool is_ready);

/* draw_texts.c */
/* Returns the column after the title. */
int draw_rule(int y, int style, const char *title);
void draw_log(struct context *cx, struct view *view, struct pane pane);
void draw_help(struct pane pane);

/* keys.c */
/* Handles all the keys that wait. */
CHECKED int keys_read(struct view *view, int64_t now);
/* Sends the order of a key that nothing has followed. Returns whether there was one. */
bool keys_release(struct view *view, int64_t now);
void order_send(const struct screen_order *order);
