/* WSL: whoever reaches the interop sockets or a Windows drive has the Windows user's powers.
 *
 * A session sees neither. For entry that skips PAM, such as `wsl.exe -u`, the directories above
 * them get an ACL entry that denies each project, and that changes nothing for anyone else.
 */
#pragma once

#include "lib/model/project.h"

/* What could not be closed. */
struct wsl_gaps {
	bool interop;
	bool drives;
};

/* 1 if there is interop or a Windows drive. */
CHECKED int wsl_is_here(struct context *cx);
/* Interop's directory, and the one above each open drive; none outside WSL. */
CHECKED int wsl_find_directories(struct context *cx, struct words *directories);
/* Closes them to some projects where that locks none out, and warns of what stays open. */
struct wsl_gaps wsl_close(struct context *cx, struct words directories, const uid_t *uids,
			  size_t count);
/* Does both, and also warns if a restart of WSL would open them again. */
CHECKED int wsl_close_and_advise(struct context *cx, const uid_t *uids, size_t count,
				 const char *whom);
/* Says what stays open to a range of subordinate ids, if anything does. */
CHECKED int wsl_warn_of_range(struct context *cx, const char *whose);
CHECKED int wsl_forget(struct context *cx, uid_t uid);
