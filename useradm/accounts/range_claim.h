/* Giving a project its range of subordinate ids (lib/os/subid.h), once and for good. */
#pragma once

#include "lib/store/state.h"

/* The blocks that are not to be had. It starts zeroed, and is filled when first needed. */
struct range_pool {
	const struct state *state;
	bool *is_taken;
	size_t next;
};

/* If the project has containers and no range, claims one and notes it in the project. The caller
 * holds the state's lock, and saves it afterwards. */
CHECKED int range_issue(struct context *cx, struct range_pool *pool, struct project *project);
/* Puts back the links of a range that the state names. Fails if it is another project's. */
CHECKED int range_claim(struct context *cx, uid_t uid, id_t first);
/* The first id of a project's range by its marker, which needs no state; or 0. */
id_t range_of_uid(uid_t uid);
