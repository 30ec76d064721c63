/* Makes /etc/subuid and /etc/subgid follow the setting `containers`. */
#pragma once

#include "useradm/accounts/project_list.h"

/* For those of the projects that have a range. The caller holds the state's lock, and not those of
 * the account files. Returns 1 if anything changed. */
CHECKED int ranges_sync(struct context *cx, struct project_list projects);

CHECKED static inline int range_sync(struct context *cx, const struct project *project)
{
	return ranges_sync(cx, (struct project_list){&project, 1});
}
