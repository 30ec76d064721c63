/* For state_load.c. state_load_outlines() says what an outline is. */
#pragma once

#include "lib/store/project_line.h"

struct outline_model {
	struct content settings; /* the part of its line from the phase to the limits */
	struct project project;
};

struct outliner {
	unsigned needless; /* a bit for each kind of grant that may be left out */
	struct outline_model models[32];
	size_t count;
};

/* Whether the line could be outlined. The outline points into it. */
bool outline_read(struct context *cx, const struct outliner *outliner, struct content line,
		  struct project *out);
/* Notes a line that was parsed, so that later ones like it need not be. */
void outline_learn(struct outliner *outliner, struct content line, const struct project *project);

static inline bool same_content(struct content a, struct content b)
{
	return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}
