/* Makes /etc/subuid and /etc/subgid follow the setting `containers`. */
#pragma once

#include "useradm/accounts/project_list.h"

/* `before` is NULL for a new project, whose uid and range netd learns together. */
static inline bool gains_containers(const struct project *before, const struct project *after)
{
	return before && !project_has_containers(before) && project_has_containers(after);
}

/* A running session can use a range as soon as its lines are written. So between range_issue() and
 * the save, this has netd load the ranges of the projects that gain containers, from their claims.
 * It may call state_lock_pause(). */
CHECKED int ranges_announce(struct context *cx, struct project_list projects);

/* For those of the projects that have a range. The caller holds the state's lock, and not those of
 * the account files. Returns 1 if anything changed. */
CHECKED int ranges_sync(struct context *cx, struct project_list projects);

CHECKED static inline int range_sync(struct context *cx, const struct project *project)
{
	return ranges_sync(cx, (struct project_list){&project, 1});
}
