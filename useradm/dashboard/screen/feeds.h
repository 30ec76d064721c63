/* Asking the sources, each as often as its cost allows, and never waiting for one. */
#pragma once

#include "useradm/dashboard/screen/board.h"

struct feed {
	int fd;		  /* -1 once the source has ended */
	int64_t asked_at; /* 0 unless an answer is awaited */
	int64_t answered_at;
	int64_t cost; /* to expect of an answer, in microseconds */
	int64_t last_cost;
	bool is_wanted_now;
	char subject[NAME_SIZE];
	char error[KIB];
	char *bytes; /* of an answer that is not whole yet */
	size_t length;
};

/* The lines that are on the screen. Only their projects' files are counted. */
struct window {
	size_t first;
	size_t count;
};

void feeds_open(struct feed feeds[SOURCE_COUNT]);
/* Asks those that are due, and returns when the next one is. */
int64_t feeds_ask(struct feed feeds[SOURCE_COUNT], struct board *board, struct window window,
		  int64_t now);
/* Reads what is there. Returns 1 if there is something new to draw. */
CHECKED int feed_read(struct feed feeds[SOURCE_COUNT], enum source_id id, struct board *board,
		      int64_t now);
/* After a verb has changed something. */
void feeds_hurry(struct feed feeds[SOURCE_COUNT]);
/* A sentence on a source that has failed or stalled, or NULL. */
const char *feeds_trouble(struct context *cx, const struct feed feeds[SOURCE_COUNT], int64_t now);
