/* Whether a user is ours. Needs only libc and reads no file of ours, so it works when all else is
 * broken. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/os/subid.h"

/* Debian's numbers. nogroup has nobody's. */
enum { FIRST_PERSON = 1000, NOBODY = 65534 };

bool uid_is_marked(uid_t uid);
/* Whether a uid or gid is some project's own, or in its range. */
static inline bool id_is_projects(id_t id)
{
	return uid_is_marked(id) || uid_is_marked(subid_owner(id));
}
/* Whether `disable` holds it, whatever the state says: its marker is sticky, or there is a flag in
 * RUN_DIR. */
bool uid_is_held(uid_t uid);
/* No proof: a user from LDAP or another NSS source may have it too. */
bool has_project_prefix(const char *name);
/* Whether it has the prefix and is in /etc/passwd. The gate's fallback in PAM asks the same. */
bool is_project_user_name(const char *name);
/* The marker or the name is enough to be treated as a project; the state must then confirm both. */
bool is_project_user(const char *name, uid_t uid);
