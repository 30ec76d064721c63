/* A request as lines of text: what it asks, its rating, and what each key would store. */
#pragma once

#include "lib/base/document.h"
#include "useradm/dashboard/screen/terminal.h"

/* The cells before the text, for the key, the label and the bar. */
enum { CARD_MARGIN = 14 };

struct card_line {
	const char *keys; /* this and the label are NULL where a field goes on */
	const char *label;
	const char *text; /* safe, and no wider than was asked */
	enum style style;
};

struct card {
	struct card_line *lines;
	size_t count;
};

CHECKED int card_lay_out(struct context *cx, const json_t *request, size_t width, struct card *out);
/* Why no key can give that answer, or NULL. */
const char *card_obstacle(const json_t *request, size_t answer);
enum style rating_style(const json_t *request);
