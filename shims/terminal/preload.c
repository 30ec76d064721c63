/* terminal.so: gives a session of su, runuser or sudo -u a terminal of the project's.
 *
 * Those bring a terminal of the machine, which has no name in the project's /dev/pts. The gate puts
 * this library first in LD_PRELOAD. In the first program that runs as the project, it takes itself
 * out, and starts that program again: through useradm/session/inside/, if it needs a terminal.
 */
#include <stdlib.h>

#include "lib/host/instances.h"
#include "lib/os/file.h"
#include "lib/os/run.h"

#define LEAD "LD_PRELOAD=" TERMINAL_LIBRARY ":"

/* In a pipeline, a pager may be reading the keyboard too. A terminal that was made for this
 * session, as sudo makes one, has no such reader. */
static bool needs_terminal(void)
{
	struct stat status;

	return !ttyname(STDIN_FILENO) && errno == ENODEV && fstat(STDIN_FILENO, &status) == 0 &&
	       (isatty(STDOUT_FILENO) || status.st_uid == getuid());
}

static int start_again(struct context *cx, struct words given_argv, struct words given)
{
	/* By its path, so that the process keeps its name. */
	char *program = realpath("/proc/self/exe", NULL);
	bool is_relayed = needs_terminal();
	struct words environment = {0};
	struct words argv = {0};

	if (!program)
		return fail_errno(cx, "cannot find this program");
	TRY(context_keep(cx, program, free));
	for (size_t i = 0; i < given.count; i++) {
		const char *variable = given.items[i];

		if (!starts_with(variable, LEAD))
			TRY(words_add(cx, &environment, variable));
		else if (!same(variable, LEAD))
			TRY(words_add(cx, &environment,
				      format(cx, "LD_PRELOAD=%s", variable + strlen(LEAD))));
	}
	if (is_relayed)
		TRY(words_extend(cx, &argv, WORDS(TERMINAL_FILE, program)));
	TRY(words_extend(cx, &argv, given_argv));
	execve(is_relayed ? TERMINAL_FILE : program, (char *const *)argv.items,
	       (char *const *)environment.items);
	return fail_errno(cx, "cannot give the session a terminal");
}

/* glibc gives a constructor the arguments of main(). */
__attribute__((constructor)) static void unwrap(int argc, char **argv, char **envp)
{
	SCOPED_CONTEXT cx = {0};
	const char *libraries = words_value(words_view(envp), "LD_PRELOAD");

	if (argc > 0 && libraries && starts_with(libraries, TERMINAL_LIBRARY ":") &&
	    start_again(&cx, words_view(argv), words_view(envp)) < 0)
		print_failure(&cx);
}
