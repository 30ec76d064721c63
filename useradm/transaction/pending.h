/* The steps that must follow a saved change: shims, limits, signals and network rules.
 *
 * They are noted before the state is saved, and the note goes once they are done; so after a crash
 * the next command does them. Each only makes the machine match the state, old or new.
 */
#pragma once

#include "lib/store/state.h"
#include "useradm/accounts/project_list.h"

enum pending_step { PENDING_SHIMS, PENDING_LIMITS, PENDING_HALT, PENDING_RESUME, PENDING_COUNT };

struct pending {
	struct project_list of[PENDING_COUNT];
	/* A project to name if the rules fail; NULL if they need no change. */
	const char *network_for;
};

CHECKED int pending_save(struct context *cx, const struct pending *pending);
/* Goes on past a failure, and returns the last. The rules are left to change_finish(), as they
 * are waited for without the lock; netd goes on trying by itself, so they need no note. */
CHECKED int pending_run(struct context *cx, const struct state *state,
			const struct pending *pending);
/* Whether an earlier command may have left something undone. */
bool pending_is_noted(void);
/* Does what an earlier command noted and left undone, and says if the rules may be behind. */
CHECKED int pending_recover(struct context *cx, const struct state *state,
			    const char **network_for);
