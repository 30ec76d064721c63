#include "useradm/review/pager.h"

#include <pwd.h>
#include <signal.h>

#include "lib/base/locations.h"
#include "lib/os/ancestor.h"
#include "lib/os/member.h"
#include "useradm/cli/cli.h"
#include "useradm/copy/child.h"

#define PASSED \
	"GIT_PAGER PAGER LESS LESSCHARSET LV MORE NO_COLOR TERM TERMINFO COLORTERM LANG LC_ALL " \
	"LC_CTYPE LC_MESSAGES PATH XDG_CONFIG_HOME"

/* With a terminal of its own, sudo is two processes. */
enum { MOST_SUDOS = 3, NOT_EXECUTABLE = 126, NOT_FOUND = 127 };

/* sudo's own process still has what its caller gave it. */
static int add_callers(struct context *cx, struct words *out)
{
	pid_t pid = getppid();
	struct ancestor caller;
	int found = ancestor_read(cx, pid, &caller);

	/* The dashboard stands between sudo and the verbs that it runs. */
	if (found > 0 && same(caller.name, "useradm")) {
		pid = caller.parent;
		found = ancestor_read(cx, pid, &caller);
	}
	for (int i = 0; i < MOST_SUDOS && found > 0 && starts_with(caller.name, "sudo"); i++) {
		TRY(ancestor_add_words(cx, pid, "environ", out));
		pid = caller.parent;
		found = ancestor_read(cx, pid, &caller);
	}
	return found < 0 ? found : 0;
}

int pager_environment(struct context *cx, struct words *out)
{
	struct words names = {0};
	struct words all = {0};

	/* The first value counts. What was set on sudo's line goes first, but for sudo's PATH. */
	for (char **variable = environ; *variable; variable++)
		if (!starts_with(*variable, "PATH="))
			TRY(words_add(cx, &all, *variable));
	TRY(add_callers(cx, &all));
	TRY(words_extend(cx, &all, WORDS("LESS=FRX", "LV=-c", ("PATH=" SECURE_PATH))));
	TRY(words_split(cx, PASSED, " ", &names));
	for (size_t i = 0; i < names.count; i++) {
		const char *value = words_value(all, names.items[i]);

		if (value)
			TRY(words_add(cx, out, format(cx, "%s=%s", names.items[i], value)));
	}
	return 0;
}

/* The pager's user then is someone else, who must get no hold of that terminal: neither by a
 * setting in their home, nor by tracing the pager, which another group prevents. */
static bool is_roots_terminal(void)
{
	return same(invoking_user(), "root");
}

/* Answers if a pager has run. git chooses it, outside any repository, and it is a line for a shell
 * as it is for git. */
static int run_pager(struct context *cx, const void *data, struct words *answer)
{
	const struct passwd *user = getpwuid(geteuid());
	struct job job = {.argv = WORDS(GIT_FILE, "--git-dir=/dev/null", "var", "GIT_PAGER"),
			  .input = JOB_NOTHING,
			  .errors = JOB_NOTHING};
	struct content pager;

	if (!user || geteuid() == 0)
		return 0;

	const char *home = is_roots_terminal() ? "/nonexistent" : user->pw_dir;

	TRY(words_extend(cx, &job.environment, *(const struct words *)data));
	TRY(words_add(cx, &job.environment, format(cx, "HOME=%s", home)));
	TRY(words_add(cx, &job.environment, format(cx, "USER=%s", user->pw_name)));

	int status = job_capture(cx, job, &pager);

	TRY(status);
	if (status || same(first_line(pager), "cat"))
		return 0;
	TRY(status = job_run(cx, &(struct job){WORDS("/bin/sh", "-c", pager.bytes),
					       .environment = job.environment}));
	return status == NOT_EXECUTABLE || status == NOT_FOUND ? 0 : words_add(cx, answer, "shown");
}

static int copy_out(struct context *cx, int file)
{
	char buffer[64 * KIB];
	ssize_t got = 0;

	for (off_t at = 0; (got = pread(file, buffer, sizeof(buffer), at)) > 0; at += got)
		TRY(file_write_all(cx, STDOUT_FILENO, "standard output",
				   (struct content){buffer, (size_t)got}));
	return got < 0 ? fail_errno(cx, "cannot read a buffer") : 0;
}

int pager_show(struct context *cx, const char *user, struct words environment, int file)
{
	struct child_job job = {.run = run_pager, .data = &environment, .input = JOB_FD(file)};
	struct words answer = {0};
	struct child child;

	if (!user || !isatty(STDOUT_FILENO))
		return copy_out(cx, file);
	TRY(fsuid_of_user(cx, user, &job.user));
	if (is_roots_terminal())
		job.user.gid = NOBODY;
	/* In less, Ctrl-C only ends a search. */
	if (signal(SIGINT, SIG_IGN) == SIG_ERR)
		return fail_errno(cx, "cannot ignore a signal");
	TRY(child_start(cx, &job, &child));
	TRY(child_finish(cx, &child, &answer));
	if (signal(SIGINT, SIG_DFL) == SIG_ERR)
		return fail_errno(cx, "cannot restore a signal");
	return answer.count ? 0 : copy_out(cx, file);
}
