/* The leader of the new terminal's session. The command cannot be that itself: the kernel ignores
 * Ctrl-Z for a group whose parent is in another session. */
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "useradm/cli/cli.h"
#include "useradm/session/session.h"

static bool adopt_terminal(int terminal)
{
	if (setsid() < 0 || ioctl(terminal, TIOCSCTTY, 0) < 0)
		return false;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd) && dup2(terminal, fd) < 0)
			return false;
	return true;
}

static _Noreturn void run_in_foreground(const struct launch *launch, int terminal)
{
	sigset_t output_stop;

	sigemptyset(&output_stop);
	sigaddset(&output_stop, SIGTTOU);
	if (sigprocmask(SIG_BLOCK, &output_stop, NULL) < 0 || setpgid(0, 0) < 0 ||
	    tcsetpgrp(terminal, getpid()) < 0)
		_exit(EXIT_CANNOT_ENTER);
	launch->run(launch);
}

static bool send_status(int status_pipe, pid_t value)
{
	return write(status_pipe, &value, sizeof(value)) == sizeof(value);
}

/* The kernel hangs up on the foreground job when we end. What su or sudo left running in the
 * background does not expect that, so the job is then our own. */
static _Noreturn void end(const struct launch *launch, int terminal, int status)
{
	if (!launch->project && signal(SIGTTOU, SIG_IGN) != SIG_ERR) {
		(void)tcsetpgrp(terminal, getpid());
		signal_repeat(status);
	}
	_exit(shell_status(status));
}

void monitor_run(const struct launch *launch, int terminal, int status_pipe)
{
	pid_t command = adopt_terminal(terminal) ? fork() : -1;
	int status = 0;

	if (command == 0)
		run_in_foreground(launch, terminal);
	/* Inside a session, `stop` signals us too. Our end would cut the command's grace short. */
	if (!launch->project && signal(SIGTERM, SIG_IGN) == SIG_ERR)
		_exit(EXIT_CANNOT_ENTER);
	/* A hang-up must end us, for only then does the kernel pass it on to the command. */
	if (command < 0 || !send_status(status_pipe, command) ||
	    signal(SIGHUP, SIG_DFL) == SIG_ERR ||
	    sigprocmask(SIG_SETMASK, &launch->callers_mask, NULL) < 0)
		_exit(EXIT_CANNOT_ENTER);
	while (TEMP_FAILURE_RETRY(waitpid(command, &status, WUNTRACED)) == command) {
		if (!WIFSTOPPED(status))
			end(launch, terminal, status);
		if (!send_status(status_pipe, 0))
			break;
	}
	_exit(EXIT_CANNOT_ENTER);
}
