/* The lines of /etc/subuid and /etc/subgid for projects' own ranges. A range stands under the
 * project's user while it has containers, and is reserved from then on. */
#pragma once

#include "useradm/accounts/project_list.h"

/* Returns 1 if the files need a change. `gainer` is then a project that would get the use of its
 * range by that, or NULL. */
CHECKED int range_lines_differ(struct context *cx, struct project_list projects,
			       const struct project **gainer);
/* The caller holds the locks of the account files. */
CHECKED int range_lines_write(struct context *cx, struct project_list projects);
