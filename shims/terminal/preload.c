/* terminal.so: gives a session of ssh, su, runuser or sudo -u a terminal of the project's.
 *
 * Those bring a terminal of the machine, which has no name in the project's /dev/pts. The gate puts
 * this library first in LD_PRELOAD. In the first program that runs as the project, it takes itself
 * out, and starts that program again: through useradm/session/inside/, if it needs a terminal.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "lib/host/instances.h"
#include "lib/os/file.h"
#include "lib/os/run.h"

#define LEAD "LD_PRELOAD=" TERMINAL_LIBRARY ":"

/* A static shell passes us on to its commands, which may be in a pipeline with a pager. */
static bool needs_terminal(void)
{
	return !ttyname(STDIN_FILENO) && errno == ENODEV && isatty(STDOUT_FILENO);
}

/* By the path that it was started by, if that is no script's, so that the process keeps its name.
 */
static const char *find_program(struct context *cx)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const char *started = (const char *)getauxval(AT_EXECFN);
	char program[PATH_MAX];
	char resolved[PATH_MAX];

	if (!realpath("/proc/self/exe", program))
		return NULL;
	if (started && realpath(started, resolved) && same(resolved, program))
		return started;
	return format(cx, "%s", program);
}

static int start_again(struct context *cx, struct words given_argv, struct words given)
{
	const char *program = find_program(cx);
	bool is_relayed = needs_terminal();
	struct words environment = {0};
	struct words argv = {0};

	if (!program)
		return fail_errno(cx, "cannot find this program");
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
