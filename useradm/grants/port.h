#pragma once

#include "lib/store/state.h"

/* Refuses the project's `port` grants whose number another grant names. Those that `before` had are
 * left alone, so that a clash which came later blocks no other change. `before` may be NULL. */
CHECKED int ports_check_clashes(struct context *cx, const struct state *state,
				const struct project *project, const struct project *before);
/* Whether it is a `port` grant of a project whose localhost is shared. None is ever stored. */
bool port_grant_is_void(const struct project *project, const struct grant *grant);
/* Removes those, and adds their values to `out`. */
CHECKED int ports_drop_void(struct context *cx, struct project *project, struct words *out);
/* Refuses `8080 3000`, which would be two grants. */
CHECKED int ports_check_pair(struct context *cx, struct words values);
