/* Handing the session to the process that becomes the project's user.
 *
 * The process that opens a session stays root, and goes on running PAM modules until the session
 * is closed. So it is given nothing that the project can write: not its home, /tmp or mounts, its
 * keyring, its variables or its directory. PAM has no hook for "the last module has run", but a
 * service then forks, and the child gets all of those here. A service that never forks leaves the
 * user in the outer view, which shows less than the project's own and never more.
 */
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <security/pam_modules.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "pam_module/session.h"

#define DATA_NAME "useradm_session"
/* Their child calls pam_setcred() while it is root. Both choose the directory themselves. */
#define RUNS_MODULES_IN_CHILD "sshd cron"
/* Their child reads PAM's variables only once it is the user. */
#define EXPORTS_AS_USER "useradm su su-l runuser runuser-l"

/* A fork handler takes no argument, and a process has one view, so there is one of these. */
static struct {
	pam_handle_t *pam; /* NULL while there is nothing to hand over */
	struct session session;
	bool is_for_parent;
	char service[32];
} pending;

/* Never freed: the service keeps the variables until the command runs. */
static struct context lasting;

void child_cancel(void)
{
	view_close(&pending.session.view);
	close_fd(&pending.session.localhost);
	pending.pam = NULL;
}

static void at_pam_end(pam_handle_t *pam, void *data, int status)
{
	(void)data;
	(void)status;
	if (pending.pam == pam)
		child_cancel();
}

/* pam_exec forks too. PAM keeps a module's data from the application, which tells the two apart. */
static bool is_in_module(void)
{
	const void *data = NULL;

	return pam_get_data(pending.pam, DATA_NAME, &data) != PAM_SYSTEM_ERR;
}

static int put(struct context *cx, const char *variable)
{
	/* util-linux's login has copied PAM's variables to its own before it forks. */
	if (!variable || pam_putenv(pending.pam, variable) != PAM_SUCCESS ||
	    (same(pending.service, "login") && putenv((char *)variable) != 0))
		return fail_memory(cx);
	return 0;
}

/* A child that may use PAM's variables while it is root gets ours wrapped up in a single one.
 * shims/variables/ unwraps that in the first program that runs as the project. */
static int put_variables(struct context *cx)
{
	struct words variables = {0};

	TRY(words_split(cx, pending.session.variables, "\n", &variables));
	if (geteuid() == 0 && !is_listed(EXPORTS_AS_USER, pending.service)) {
		TRY(put(cx, format(cx, "USERADM_VARIABLES=%s", pending.session.variables)));
		TRY(put(cx, "LD_PRELOAD=" LIBEXEC_DIR "/variables.so"));
		/* What is left is PATH, which only a module could misuse. */
		variables.count = is_listed(RUNS_MODULES_IN_CHILD, pending.service) ? 0 : 1;
	}
	for (size_t i = 0; i < variables.count; i++)
		TRY(put(cx, variables.items[i]));
	return 0;
}

int child_add_variables(char ***environment)
{
	struct words all = {0};
	struct words kept = {0};

	if (!pending.pam)
		return 0;
	TRY(words_extend(&lasting, &all, words_view(*environment)));
	TRY(words_split(&lasting, pending.session.variables, "\n", &all));
	for (size_t i = all.count; i-- > 0;) {
		const char *name = copy_bytes(&lasting, all.items[i], strcspn(all.items[i], "="));

		NEED(name);
		if (!words_value(kept, name))
			TRY(words_add(&lasting, &kept, all.items[i]));
	}
	*environment = (char **)kept.items;
	return 0;
}

static int hand_over(struct context *cx)
{
	struct session *session = &pending.session;

	/* It is closed once entered, so a second fork skips this. */
	if (session->view.namespace >= 0) {
		TRY(view_enter(cx, &session->view));
		if (!is_listed(RUNS_MODULES_IN_CHILD, pending.service) &&
		    fchdir(session->view.workdir) < 0)
			return fail_errno(cx, "cannot change to the project's directory");
		view_close(&session->view);
		if (session->localhost >= 0 && setns(session->localhost, CLONE_NEWNET) < 0)
			return fail_errno(cx, "cannot enter the private localhost");
		close_fd(&session->localhost);
		TRY(keyring_replace(cx, session->uid));
		/* pam_limits may have run since the gate. */
		TRY(limits_set(cx, &session->limits));
	}
	/* sshd forks again, as the user. */
	if (same(pending.service, "sshd") && geteuid() == 0)
		return 0;
	umask(session->umask);
	TRY(put_variables(cx));
	pending.pam = NULL;
	return 0;
}

static void after_fork(bool is_parent)
{
	if (!pending.pam || is_parent != pending.is_for_parent || is_in_module())
		return;
	/* There is no caller to tell, and half a session must not run. */
	if (hand_over(&lasting) < 0) {
		(void)dprintf(STDERR_FILENO, "useradm: %s\n", lasting.error);
		_exit(EXIT_FAILURE);
	}
}

static void in_parent(void)
{
	after_fork(true);
}

static void in_child(void)
{
	after_fork(false);
}

/* For a unit with PAMName=, it is the child that waits to close the session. */
static bool is_systemd(void)
{
	char program[PATH_MAX] = "";

	return readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 &&
	       starts_with(basename(program), "systemd");
}

bool child_is_awaited(const pam_handle_t *pam, uid_t uid)
{
	return pending.pam == pam && pending.session.uid == uid;
}

int child_await(struct context *cx, pam_handle_t *pam, const char *service, struct session *session)
{
	/* The stub never unloads this library, so the handlers outlast the PAM handle. */
	static bool is_registered;

	if (pending.pam)
		return fail(cx, EBUSY, "this process has a project's session open already");
	if (!is_registered && pthread_atfork(NULL, in_parent, in_child) != 0)
		return fail_memory(cx);
	is_registered = true;
	if (pam_set_data(pam, DATA_NAME, &pending, at_pam_end) != PAM_SUCCESS)
		return fail_memory(cx);
	pending.pam = pam;
	pending.session = *session;
	pending.is_for_parent = is_systemd();
	(void)snprintf(pending.service, sizeof(pending.service), "%s", service);
	session->view = NO_VIEW;
	session->localhost = -1;
	return 0;
}
