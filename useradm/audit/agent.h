/* An agent is a child process with some user's identity, which makes attempts on request.
 *
 * It runs no program of the project's, and cannot be traced, so a project cannot forge its answers.
 * A project can stop or kill it; the results are then unknown, never refusals.
 */
#pragma once

#include <security/pam_appl.h>

#include "lib/model/project.h"
#include "useradm/audit/attempt.h"

enum role {
	ROLE_PLAIN,	/* entry that skips PAM */
	ROLE_SESSION,	/* as `useradm enter` does */
	ROLE_SUBUID,	/* an id of the project's range, as by a setuid file */
	ROLE_CONTAINER, /* the same, with all capabilities in a user namespace that has the range */
	ROLE_MUTED,	/* root, with the logs covered */
};

struct agent {
	const char *user;
	enum role role;
	pid_t pid; /* 0 unless it runs */
	int socket;
	struct probe_result failure; /* why it does not run */
};

#define SCOPED_AGENT __attribute__((cleanup(agent_stop))) struct agent

/* If the agent cannot start, every attempt gives an unknown result with the reason. */
struct agent agent_start(const char *user, uid_t uid, enum role role);
struct agent agent_start_in_range(const struct project *project, enum role role);
struct agent agent_absent(const char *user, enum role role, const char *why);
struct probe_result agent_try(struct agent *agent, const struct attempt *attempt);
void agent_stop(struct agent *agent);
/* Takes on a user's ids and groups for good. */
CHECKED int become_user(struct context *cx, uid_t uid);

/* subuid.c: takes on an id of a project's range for good. */
CHECKED int become_subuid(struct context *cx, uid_t uid, id_t first, bool in_namespace);

/* mute.c */
CHECKED int mute_logs(struct context *cx);
/* In a session, uncovers what the private view would show. */
CHECKED int unmute_logs(struct context *cx);

/* privileged.c. `out` must last until the session is closed. */
pam_handle_t *session_open(const char *user, struct probe_result *out);
void session_close(pam_handle_t *pam);
