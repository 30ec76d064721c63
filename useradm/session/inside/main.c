/* terminal PROGRAM NAME [ARGUMENT...]
 *
 * Runs a program on a new terminal, as `useradm enter` does, but from inside a session and with no
 * privilege. shims/terminal/ says when.
 */
#include <stdlib.h>

#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/session/session.h"

__attribute__((noreturn)) static void run(const struct launch *launch)
{
	const char *name = getenv("SSH_TTY") ? ttyname(STDIN_FILENO) : NULL;

	if ((!name || setenv("SSH_TTY", name, 1) == 0) &&
	    sigprocmask(SIG_SETMASK, &launch->callers_mask, NULL) == 0)
		execv(launch->program, (char *const *)launch->argv.items);
	warn("%s: %s", launch->program, strerror(errno));
	_exit(EXIT_CANNOT_ENTER);
}

int main(int argc, char *argv[])
{
	SCOPED_CONTEXT cx = {0};

	if (argc < 3)
		return EXIT_USAGE;

	struct launch launch = {.errand = &(struct errand){.adopts_orphans = false},
				.program = argv[1],
				.argv = words_view(argv + 2),
				.run = run};
	int status = run_relayed(&cx, &launch);

	if (status >= 0)
		return status;
	warn("%s", cx.error);
	/* The session holds the caller's terminal anyway, and lacks only its name. */
	if (status == -ENOSPC)
		run(&launch);
	return EXIT_CANNOT_ENTER;
}
