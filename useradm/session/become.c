/* The child's last steps as root. */
#include <grp.h>

#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/session/session.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

void become_and_run(const struct launch *launch)
{
	struct context cx = {0};
	uid_t uid = launch->project->uid;
	const char *directory = launch->errand->directory;

	if (!streams_hand_over(launch->streams, uid) || setgroups(1, &uid) < 0 ||
	    setresgid(uid, uid, uid) < 0 || setresuid(uid, uid, uid) < 0 ||
	    sigprocmask(SIG_SETMASK, &launch->callers_mask, NULL) < 0) {
		warn("cannot become %s: %s", launch->project->user, strerror(errno));
		_exit(EXIT_CANNOT_ENTER);
	}
	closefrom(STDERR_FILENO + 1);
	if (variables_set(&cx, launch) < 0) {
		warn("%s", cx.error);
		_exit(EXIT_CANNOT_ENTER);
	}
	/* The copy lacks a directory that git ignores, or that the owner made later. */
	if (directory && *directory && chdir(directory) < 0)
		warn("starting at the top, as the project cannot enter %s: %s", directory,
		     strerror(errno));
	execvp(launch->program, (char *const *)launch->argv.items);

	int cause = errno;

	if (cause == EAGAIN) {
		warn("%s has reached its max-processes; 'useradm stop' ends them",
		     launch->project->name);
		_exit(EXIT_CANNOT_ENTER);
	}
	warn("%s: %s", launch->program, cause == ENOENT ? "command not found" : strerror(cause));
	_exit(cause == ENOENT ? NOT_FOUND : CANNOT_RUN);
}
