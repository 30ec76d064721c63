/* Without a terminal: the command gets the caller's own pipes and files. */
#include <sys/wait.h>

#include "useradm/cli/cli.h"
#include "useradm/session/session.h"

int run_direct(struct context *cx, struct launch *launch)
{
	SCOPED_FD signals = signals_take(cx, launch);

	TRY(signals);

	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(cx, "cannot start the command");
	if (pid == 0) {
		/* The caller may have a terminal all the same, which /dev/tty would reach. */
		if (setsid() < 0)
			_exit(EXIT_CANNOT_ENTER);
		launch->run(launch);
	}
	for (;;) {
		int number = signals_next(signals);
		int status = 0;
		pid_t ended = wait_for_child(launch, pid, &status, number ? WNOHANG : 0);

		if (ended < 0)
			return fail_errno(cx, "cannot wait for the command");
		if (ended == pid)
			return shell_status(status);
		/* A SIGCONT passed on would undo `useradm disable`. */
		if (number != SIGCHLD && number != SIGCONT)
			signal_command(pid, number);
	}
}
