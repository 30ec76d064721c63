/* Setting up a project's session. What the project cannot influence is done to the process that
 * opened the session, which stays root; child.c does the rest to the one that becomes the user. */
#pragma once

#include <security/pam_appl.h>

#include "lib/store/state.h"

/* A mount namespace, directories in it, and the IPC namespace that goes with it. */
struct view {
	int namespace;
	int root;
	int workdir;
	int ipc;
};

#define NO_VIEW ((struct view){-1, -1, -1, -1})

struct session_limits {
	int64_t processes;
	int64_t memory; /* 0 for none */
	bool is_throttled;
};

/* It outlives the gate's context, and so points to nothing. */
struct session {
	uid_t uid;
	struct view view;
	int localhost; /* its network namespace, or -1 if it shares the machine's */
	struct session_limits limits;
	mode_t umask;
	char variables[32 * KIB]; /* those that are not for root: a KEY=VALUE a line, PATH first */
};

/* session_count.c */
/* Counts the project's other sessions. The descriptor returned holds the count still. */
CHECKED int session_count_take(struct context *cx, uid_t uid, size_t *count);
CHECKED int session_count_join(struct context *cx, int session_count);

/* network.c */
/* Comes first, since it may start netd, which must inherit nothing of the session. */
CHECKED int network_ensure(struct context *cx, const struct project *project);
/* Likewise for localhostd. Gives the project's network namespace, unless it shares the machine's.
 */
CHECKED int network_open_private(struct context *cx, const struct project *project, int *out);

/* limits.c */
/* Comes before the view, which hides systemd. */
CHECKED int limits_apply(struct context *cx, const struct project *project,
			 struct session_limits *out);
CHECKED int limits_set(struct context *cx, const struct session_limits *limits);

/* vsock.c */
CHECKED int vsock_withhold(struct context *cx, uid_t uid);

/* view.c */
/* Whether resolv.conf is a link into a directory that the view covers. */
bool resolver_file_is_covered(void);
/* Leaves this process in the outer view. The caller closes `out`, also after a failure. */
CHECKED int view_build(struct context *cx, const struct policy *policy, const char *service,
		       int localhost, struct view *out);
/* Moves this process to a new mount namespace, from which no mount travels back. */
CHECKED int view_unshare(struct context *cx);
CHECKED int view_open_present(struct context *cx, struct view *out);
/* Also changes to its root directory. */
CHECKED int view_enter(struct context *cx, const struct view *view);
void view_close(struct view *view);

/* hide.c */
/* Covers the directories that hold other people's things with empty ones. */
CHECKED int hide_others(struct context *cx, const struct project *project);

/* drives.c */
CHECKED int drives_list_covers(struct context *cx, uid_t uid, struct words *out);

/* private.c */
/* Opens the root-only directory that holds the project's tmp and var-tmp. */
CHECKED int private_disk_open(struct context *cx, uid_t uid);
/* Mounts what the project's sessions share in memory, and so comes before the new namespace. */
CHECKED int private_memory_mount(struct context *cx, uid_t uid);
bool is_mounted(const char *path);

/* instances.c */
/* The caller holds the lock on RUN_DIR/UID. */
CHECKED int instances_ensure(struct context *cx, uid_t uid);
/* A terminal of the machine has no name in the project's devpts. So either shims/terminal/ relays
 * it to a new one, or the session keeps it, and the machine's devpts with it. */
enum terminal_route { TERMINAL_UNAFFECTED, TERMINAL_RELAYED, TERMINAL_KEPT };
enum terminal_route terminal_route(const char *service);

/* tools.c */
/* Gives the lines of the plans of all live `tool` grants, as three words each. */
CHECKED int tool_plans_read(struct context *cx, const struct project *project, struct words *out);
CHECKED int tool_links_make(struct context *cx, struct words plans);

/* attach.c */
/* Mounts a detached tree at `target`, making directories on the way and following no link. */
CHECKED int attach_grant(struct context *cx, uid_t uid, int tree, const char *target);

/* session_environment.c */
/* Sets the variables that root may have too, and writes the others and the umask to `session`. */
CHECKED int session_environment_apply(struct context *cx, pam_handle_t *pam, const char *service,
				      const struct project *project, struct session *session);
/* Gives this process an empty session keyring. */
CHECKED int keyring_replace(struct context *cx, uid_t owner);

/* child.c */
/* Arranges for the service's children to get the session, and takes over its view. */
CHECKED int child_await(struct context *cx, pam_handle_t *pam, const char *service,
			struct session *session);
void child_cancel(void);
/* See struct gate. */
CHECKED int child_add_variables(char ***environment);
bool child_is_awaited(const pam_handle_t *pam, uid_t uid);
