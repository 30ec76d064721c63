/* Which requests the operands of `approve` and `deny` name. */
#pragma once

#include <sys/types.h>

#include "lib/base/words.h"

struct chosen {
	uid_t uid;
	const char *id;
};

struct chosen_list {
	struct chosen *items;
	size_t count;
};

/* Each request once. Fails unless every word is an id, or the start of just one. */
CHECKED int choose_by_ids(struct context *cx, struct words typed, struct chosen_list *out);
/* All that wait. `name` is a project's, or NULL. */
CHECKED int choose_waiting(struct context *cx, const char *name, struct chosen_list *out);
CHECKED int refuse_id(struct context *cx, const char *typed);
