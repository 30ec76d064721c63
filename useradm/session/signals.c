/* Supervising a command: what both ways of running one share. */
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "useradm/session/session.h"

int signals_take(struct context *cx, struct launch *launch)
{
	static const int handled[] = {SIGCHLD, SIGHUP,	SIGINT,	  SIGQUIT, SIGTERM,
				      SIGUSR1, SIGUSR2, SIGWINCH, SIGCONT};
	sigset_t set;
	int fd = -1;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT(handled); i++)
		sigaddset(&set, handled[i]);
	if (signal(SIGCHLD, SIG_DFL) == SIG_ERR ||
	    sigprocmask(SIG_BLOCK, &set, &launch->callers_mask) < 0 ||
	    (fd = signalfd(-1, &set, SFD_CLOEXEC)) < 0)
		return fail_errno(cx, "cannot handle signals");
	return fd;
}

int signals_next(int signals)
{
	struct signalfd_siginfo info;

	return read(signals, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

void signal_command(pid_t command, int number)
{
	/* If both fail it has ended, which SIGCHLD is about to say. */
	if (command > 0 && killpg(command, number) < 0)
		(void)kill(command, number);
}

void signal_repeat(int status)
{
	sigset_t only;

	/* Our core dump would replace the child's. */
	if (!WIFSIGNALED(status) || prctl(PR_SET_DUMPABLE, 0) < 0)
		return;
	sigemptyset(&only);
	sigaddset(&only, WTERMSIG(status));
	(void)signal(WTERMSIG(status), SIG_DFL);
	(void)raise(WTERMSIG(status));
	(void)sigprocmask(SIG_UNBLOCK, &only, NULL);
}

pid_t wait_for_child(const struct launch *launch, pid_t child, int *status, int flags)
{
	for (;;) {
		pid_t ended = waitpid(launch->errand->adopts_orphans ? -1 : child, status, flags);

		if (ended <= 0 || ended == child)
			return ended;
	}
}
