#include "useradm/dashboard/screen_process.h"

#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/os/run.h"
#include "useradm/review/pager.h"

#define PASSED "TERM TERMINFO NO_COLOR LANG LC_ALL LC_CTYPE"

enum { PASSED_FDS = 1 + SOURCE_COUNT, END_WAIT_MS = 2000, PAUSE_MS = 5, RESET_SECONDS = 2 };

struct screen_launch {
	const struct screen *screen;
	int fds[PASSED_FDS];
	int count;
};

int screen_prepare(struct context *cx, struct screen *out)
{
	struct words callers = {0};
	struct words names = {0};

	*out = (struct screen){.control = -1, .errors = -1};
	if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &out->modes) < 0)
		return fail(cx, ENOTTY,
			    "the dashboard needs a terminal; a script can use 'useradm ps --json' "
			    "and 'useradm requests --json'");

	const struct passwd *user = getpwnam(SCREEN_USER);

	if (!user || user->pw_uid == 0 || user->pw_gid == 0)
		return fail(cx, ENOENT,
			    "the dashboard draws as the user " SCREEN_USER
			    ", who is missing; run: sudo dpkg-reconfigure useradm");
	out->uid = user->pw_uid;
	out->gid = user->pw_gid;
	TRY(pager_environment(cx, &callers));
	TRY(words_split(cx, PASSED, " ", &names));
	TRY(words_add(cx, &out->environment, "HOME=/nonexistent"));
	for (size_t i = 0; i < names.count; i++) {
		const char *value = words_value(callers, names.items[i]);

		if (value)
			TRY(words_add(cx, &out->environment,
				      format(cx, "%s=%s", names.items[i], value)));
	}
	if (getenv("TZ"))
		TRY(words_add(cx, &out->environment, format(cx, "TZ=%s", getenv("TZ"))));
	return 0;
}

/* In a session of its own, the terminal is not its controlling one, so it cannot type there. */
static int give_up_root(struct context *cx, const void *data)
{
	struct screen_launch launch = *(const struct screen_launch *)data;
	uid_t uid = launch.screen->uid;
	gid_t gid = launch.screen->gid;
	sigset_t none;

	for (int i = 0; i < launch.count; i++)
		launch.fds[i] = fcntl(launch.fds[i], F_DUPFD, SCREEN_CONTROL_FD + PASSED_FDS);
	for (int i = 0; i < launch.count; i++)
		if (dup2(launch.fds[i], SCREEN_CONTROL_FD + i) < 0)
			return fail_errno(cx, "cannot pass a socket on");
	closefrom(SCREEN_CONTROL_FD + launch.count);
	if (!launch.count)
		alarm(RESET_SECONDS);
	/* If we are killed while it is paused, it has to wake to see that. */
	if (setsid() < 0 || chdir("/") < 0 || sigemptyset(&none) < 0 ||
	    sigprocmask(SIG_SETMASK, &none, NULL) < 0 || setgroups(0, NULL) < 0 ||
	    setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGCONT) < 0)
		return fail_errno(cx, "cannot become " SCREEN_USER);
	return 0;
}

/* In the background, the kernel stops us here until the shell gives us the terminal. */
static void claim_terminal(void)
{
	(void)tcflush(STDIN_FILENO, TCIFLUSH);
}

int screen_start(struct context *cx, struct screen *screen, int sources[SOURCE_COUNT])
{
	struct screen_launch launch = {screen, .count = PASSED_FDS};
	int ends[2];

	claim_terminal();
	TRY(screen->errors = input_of(cx, content_of("")));
	if (tcgetattr(STDIN_FILENO, &screen->modes) < 0)
		return fail_errno(cx, "cannot use the terminal");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(cx, "cannot make a socket");
	screen->control = ends[0];
	launch.fds[0] = ends[1];
	memcpy(launch.fds + 1, sources, SOURCE_COUNT * sizeof(*sources));

	int result = job_start(cx,
			       &(struct job){WORDS(SCREEN_FILE), screen->environment,
					     .errors = JOB_FD(screen->errors),
					     .prepare = give_up_root, .data = &launch},
			       &screen->pid);

	for (int i = 0; i < PASSED_FDS; i++)
		close_fd(&launch.fds[i]);
	return result;
}

void screen_tell(const struct screen *screen, const struct notice *notice)
{
	(void)send(screen->control, notice, sizeof(*notice), MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Unread keys go too: whoever is next must not take them for theirs. */
static void restore_modes(const struct screen *screen)
{
	(void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->modes);
}

void screen_pause(struct screen *screen)
{
	if (screen->pid && kill(screen->pid, SIGSTOP) == 0 &&
	    TEMP_FAILURE_RETRY(waitpid(screen->pid, &screen->wait_status, WUNTRACED)) > 0 &&
	    !WIFSTOPPED(screen->wait_status))
		screen->pid = 0;
	restore_modes(screen);
}

void screen_resume(const struct screen *screen)
{
	struct screen_order stale;

	claim_terminal();
	while (recv(screen->control, &stale, sizeof(stale), MSG_DONTWAIT) > 0)
		continue;
	screen_tell(screen, &(struct notice){.type = NOTICE_RETURN});
	if (screen->pid)
		(void)kill(screen->pid, SIGCONT);
}

static void reap(struct screen *screen)
{
	int64_t deadline = clock_milliseconds() + END_WAIT_MS;

	if (screen->pid)
		(void)kill(screen->pid, SIGCONT);
	while (screen->pid && waitpid(screen->pid, &screen->wait_status, WNOHANG) == 0) {
		if (clock_milliseconds() > deadline)
			(void)kill(screen->pid, SIGKILL);
		(void)!clock_sleep(PAUSE_MS);
	}
	screen->pid = 0;
}

int screen_end(struct context *cx, struct screen *screen)
{
	SCOPED_FD errors = screen->errors;
	SCOPED_CONTEXT apart = {0};
	char said[KIB] = "";

	close_fd(&screen->control);
	reap(screen);
	if (WIFSIGNALED(screen->wait_status))
		(void)!job_run(&apart,
			       &(struct job){WORDS(SCREEN_FILE, SCREEN_RESET_OPTION),
					     screen->environment, .errors = JOB_NOTHING,
					     .prepare = give_up_root,
					     .data = &(struct screen_launch){.screen = screen}});
	restore_modes(screen);
	if (screen->wait_status == 0)
		return 0;
	if (pread(errors, said, sizeof(said) - 1, 0) > 0 && starts_with(said, "useradm: "))
		return fail(cx, EIO, "%s", first_line(content_of(said)) + strlen("useradm: "));
	return fail(cx, EIO, "the program that draws ended with status %d",
		    shell_status(screen->wait_status));
}
