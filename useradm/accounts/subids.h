/* /etc/subuid and /etc/subgid. Whoever has an id in a range there can act as that id, through
 * `unshare --map-auto` or a rootless container. */
#pragma once

#include "useradm/accounts/project_list.h"

#define SUBUID_FILE "/etc/subuid"
#define SUBGID_FILE "/etc/subgid"
/* No user has this name, so its ranges give nobody anything. */
#define RESERVED_OWNER "useradm-reserved"

struct subid_range {
	const char *file;
	const char *owner; /* a name or a uid */
	int64_t first;
	int64_t last;
};

struct subids {
	struct subid_range *items;
	size_t count;
};

/* The ranges of both files, but for our own reservations. */
CHECKED int subids_read(struct context *cx, struct subids *out);
CHECKED int subids_read_all(struct context *cx, struct subids *out);
/* The first range that holds the id, or NULL. */
const struct subid_range *subids_find(struct subids ranges, int64_t id);
/* How to take the ids from `first` to `last` out of that range. */
CHECKED const char *subids_fix(struct context *cx, const struct subid_range *range, int64_t first,
			       int64_t last);
/* Keeps useradd from handing these projects' ids to a later user, and warns of each that a user
 * has already. The caller holds the locks of the account files. */
CHECKED int subids_reserve(struct context *cx, struct project_list projects);
