/* Running a command as a project's user, once PAM has opened the session.
 *
 * The command always gets a session of its own, and never a descriptor of the caller's terminal.
 */
#pragma once

#include <security/pam_appl.h>
#include <signal.h>

#include "lib/model/project.h"
#include "lib/os/run.h"
#include "useradm/session/streams.h"

#define OUR_PAM_DIR "/usr/share/useradm/pam.d"

/* What to do in a session. */
struct errand {
	struct words command;  /* a login shell, if empty */
	const char *directory; /* beneath the project's own; NULL or "" for that itself */
	/* Whatever the command starts stays a descendant of this process. */
	bool adopts_orphans;
	/* The identity of a process whose session this one only looks into, or NULL. The two count
	 * as one towards max-sessions. */
	const char *companion;
};

struct launch {
	const struct project *project; /* NULL for one who is inside its session already */
	void (*run)(const struct launch *launch) __attribute__((noreturn)); /* in the child */
	const struct errand *errand;
	const char *program;
	struct words argv;
	const char *shell;
	pam_handle_t *pam;
	const struct streams *streams;
	sigset_t callers_mask;
};

/* enter.c */
/* Opens a session, and returns the command's exit status. This process keeps the session's outer
 * view of the mounts afterwards. */
CHECKED int session_enter(struct context *cx, const char *name, const struct errand *errand);
/* Where the PAM service "useradm" is, or NULL for the usual place. */
const char *pam_directory(void);

/* account.c */
/* Makes later look-ups of the project's user in this process quick. If it cannot, NSS answers. */
void account_remember(const struct project *project);
CHECKED const char *account_shell(struct context *cx, const struct project *project);

/* variables.c */
/* Gives `pam` what a login takes from /etc/environment, but for proxies and names of ours. */
CHECKED int variables_load_machine(struct context *cx, const char *user,
				   const struct pam_conv *conversation, pam_handle_t *pam);
/* Replaces this process's environment. The gate completes PAM's part only in the child. */
CHECKED int variables_set(struct context *cx, const struct launch *launch);

/* become.c; runs in the child. */
__attribute__((noreturn)) void become_and_run(const struct launch *launch);

/* signals.c */
/* Blocks the signals that a supervisor handles, and returns a descriptor that delivers them. */
CHECKED int signals_take(struct context *cx, struct launch *launch);
/* The next signal, or 0. */
int signals_next(int signals);
/* Signals a command's process group, or the command alone if it has not yet made one. */
void signal_command(pid_t command, int number);
/* If a signal ended the child whose wait status this is, it ends this process too. */
void signal_repeat(int status);

/* waitpid() for one child, which also reaps the orphans that the errand has adopted. */
pid_t wait_for_child(const struct launch *launch, pid_t child, int *status, int flags);

/* Each returns the command's exit status. */
CHECKED int run_direct(struct context *cx, struct launch *launch);
CHECKED int run_relayed(struct context *cx, struct launch *launch);

/* monitor.c; runs in the child, and leads the new terminal's session. Writes to `status_pipe` the
 * command's pid, and then a 0 each time that the command stops. */
_Noreturn void monitor_run(const struct launch *launch, int terminal, int status_pipe);
