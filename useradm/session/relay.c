/* With a terminal: bytes are copied to and from a new one, which is closed when the command ends.
 * So what the project leaves running can neither read the owner's keys nor type for it. */
#include <poll.h>
#include <sys/wait.h>

#include "lib/host/slice.h"
#include "lib/store/state.h"
#include "useradm/cli/output.h"
#include "useradm/session/session.h"
#include "useradm/session/terminal.h"

enum { CHUNK = 16 * KIB, MOST_DRAINED = 64, WAITING_POLL_MS = 200, BRIEF_MS = 30 };
enum { WATCH_SIGNALS, WATCH_NEWS, WATCH_MASTER, WATCH_KEYBOARD, WATCH_COUNT };

struct relay {
	struct context *cx;
	const struct launch *launch;
	struct terminals *terminals;
	int signals;
	int status_pipe;
	pid_t monitor;
	pid_t command;
	bool is_held;	   /* the command is stopped, and not yet ours to continue */
	bool expects_kill; /* the terminal stays as the caller had it, until a line is typed */
	char typed[CHUNK];
	size_t typed_length;
};

/* Closing the master hangs up on the session. */
static void hang_up(struct relay *relay)
{
	terminals_close(relay->terminals);
	relay->terminals->has_keyboard = false;
}

static bool show_output(struct relay *relay)
{
	char bytes[CHUNK];
	ssize_t length = read(relay->terminals->master, bytes, sizeof(bytes));
	struct pollfd screen = {.fd = relay->terminals->outer, .events = POLLOUT};

	for (ssize_t done = 0; done < length;) {
		ssize_t wrote = write(screen.fd, bytes + done, (size_t)(length - done));

		/* EBADF: the only terminal is an input, opened for reading alone. */
		if (wrote < 0 && errno == EBADF)
			break;
		if (wrote < 0 && (errno != EAGAIN || poll(&screen, 1, -1) < 0)) {
			hang_up(relay);
			return false;
		}
		done += wrote > 0 ? wrote : 0;
	}
	return length > 0;
}

/* Bounded, since something left behind may print without end. */
static void drain_output(struct relay *relay)
{
	for (int i = 0; i < MOST_DRAINED && relay->terminals->master >= 0 && show_output(relay);
	     i++)
		continue;
}

static void read_keyboard(struct relay *relay)
{
	ssize_t length = read(STDIN_FILENO, relay->typed, sizeof(relay->typed));

	if (length > 0)
		relay->typed_length = (size_t)length;
	else if (length == 0 || errno != EAGAIN)
		hang_up(relay);
}

static void pass_typed(struct relay *relay)
{
	ssize_t wrote = write(relay->terminals->master, relay->typed, relay->typed_length);

	if (wrote <= 0)
		return;
	relay->typed_length -= (size_t)wrote;
	memmove(relay->typed, relay->typed + wrote, relay->typed_length);
}

static bool is_enabled(const struct project *project)
{
	SCOPED_CONTEXT cx = {0};
	struct policy policy;

	return policy_load(&cx, (struct lookup){.uid = project->uid}, &policy) == 0 &&
	       policy.project.enabled;
}

/* The command has stopped, so we stop too and give the caller's shell its terminal back. */
static void suspend(struct relay *relay)
{
	drain_output(relay);
	terminals_release(relay->terminals);
	(void)raise(SIGTSTP);
	relay->is_held = true;
}

/* While the project is disabled the terminal stays as the caller had it, so that Ctrl-Z works. */
static void resume_if_enabled(struct relay *relay)
{
	const struct project *project = relay->launch->project;
	struct pollfd keyboard = {.fd = STDIN_FILENO, .events = POLLIN};

	relay->expects_kill = relay->expects_kill && poll(&keyboard, 1, 0) == 0;
	if (relay->expects_kill || (relay->is_held && project && !is_enabled(project)))
		return;
	relay->typed_length += terminals_claim(relay->terminals, relay->typed + relay->typed_length,
					       sizeof(relay->typed) - relay->typed_length);
	if (relay->is_held)
		signal_command(relay->command, SIGCONT);
	relay->is_held = false;
}

/* Frozen along with the project, we would leave the owner's terminal raw and deaf. The monitor
 * comes with us, now that it has forked for the last time. A brief command is spared the move. */
static void note_command(struct relay *relay, pid_t command)
{
	struct pollfd hang_up_only = {.fd = relay->status_pipe};
	const struct project *project = relay->launch->project;

	relay->command = command;
	if (project && slice_holds(relay->cx, project->uid, getpid()) &&
	    poll(&hang_up_only, 1, BRIEF_MS) <= 0 &&
	    slice_leave(relay->cx, project->uid, relay->monitor) < 0)
		warn("'useradm disable' would freeze this terminal: %s", relay->cx->error);
}

/* Inside a session `disable` stops us too, and we hear of the command's stop only once it is over.
 */
static bool is_old_news(const struct relay *relay)
{
	SCOPED_CONTEXT cx = {0};
	const char *path = format(&cx, "/proc/%d/status", relay->command);
	struct content status;

	return !relay->launch->project && path &&
	       file_read_at(&cx, AT_FDCWD, path, 64 * KIB, &status) == 0 &&
	       !strstr(status.bytes, "\nState:\tT");
}

static void read_status_pipe(struct relay *relay)
{
	pid_t value = 0;

	if (read(relay->status_pipe, &value, sizeof(value)) != sizeof(value))
		relay->status_pipe = -1;
	else if (value)
		note_command(relay, value);
	else if (!is_old_news(relay))
		suspend(relay);
}

/* Returns whether the monitor has ended. */
static bool handle_signal(struct relay *relay, int *status)
{
	int number = signals_next(relay->signals);

	if (number == SIGCHLD)
		return wait_for_child(relay->launch, relay->monitor, status, WNOHANG) ==
		       relay->monitor;
	/* Inside a session we are the project's, and `stop` kills us with the rest. */
	if (number == SIGTERM && !relay->launch->project) {
		relay->expects_kill = relay->terminals->is_raw || relay->expects_kill;
		terminals_release(relay->terminals);
	}
	if (number == SIGCONT)
		terminals_claim_again(relay->terminals);
	if (number == SIGWINCH || number == SIGCONT)
		terminals_copy_size(relay->terminals);
	else if (number == SIGHUP)
		hang_up(relay);
	else if (number)
		signal_command(relay->command, number);
	return false;
}

static int copy_until_end(struct relay *relay)
{
	struct terminals *terminals = relay->terminals;
	/* su -c leaves its command without a controlling terminal, and so without SIGWINCH. */
	bool polls_size = !relay->launch->project && tcgetpgrp(terminals->outer) < 0;
	int status = 0;

	for (;;) {
		resume_if_enabled(relay);
		if (polls_size)
			terminals_copy_size(terminals);

		struct pollfd watched[WATCH_COUNT] = {
			[WATCH_SIGNALS] = {relay->signals, POLLIN, 0},
			[WATCH_NEWS] = {relay->status_pipe, POLLIN, 0},
			[WATCH_MASTER] = {terminals->master,
					  relay->typed_length ? POLLIN | POLLOUT : POLLIN, 0},
			[WATCH_KEYBOARD] = {terminals->is_raw && !relay->typed_length ? STDIN_FILENO
										      : -1,
					    POLLIN, 0},
		};
		bool is_waiting = relay->is_held || (terminals->has_keyboard && !terminals->is_raw);

		if (poll(watched, WATCH_COUNT, is_waiting || polls_size ? WAITING_POLL_MS : -1) <
			    0 &&
		    errno != EINTR)
			return fail_errno(relay->cx, "cannot relay the terminal");
		if (watched[WATCH_MASTER].revents & POLLIN)
			(void)show_output(relay);
		if (watched[WATCH_MASTER].revents & POLLOUT)
			pass_typed(relay);
		if (watched[WATCH_NEWS].revents)
			read_status_pipe(relay);
		else if (watched[WATCH_SIGNALS].revents && handle_signal(relay, &status))
			break;
		else if (watched[WATCH_KEYBOARD].revents)
			read_keyboard(relay);
	}
	drain_output(relay);
	/* We stand in for the command, and a shell leaves its loop only if Ctrl-C has killed that.
	 */
	if (!relay->launch->project) {
		terminals_close(terminals);
		signal_repeat(status);
	}
	return shell_status(status);
}

int run_relayed(struct context *cx, struct launch *launch)
{
	__attribute__((cleanup(terminals_close))) struct terminals terminals = {.master = -1,
										.inner = -1};
	SCOPED_FD signals = signals_take(cx, launch);
	int ends[2];

	TRY(signals);
	TRY(terminals_open(cx, launch->project ? launch->project->uid : getuid(), &terminals));
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(cx, "cannot start the command");

	SCOPED_FD status_pipe = ends[0];
	pid_t monitor = fork();

	if (monitor == 0) {
		close_fd(&terminals.master);
		close_fd(&status_pipe);
		monitor_run(launch, terminals.inner, ends[1]);
	}
	close_fd(&ends[1]);
	if (monitor < 0)
		return fail_errno(cx, "cannot start the command");
	return copy_until_end(&(struct relay){.cx = cx,
					      .launch = launch,
					      .terminals = &terminals,
					      .signals = signals,
					      .status_pipe = status_pipe,
					      .monitor = monitor});
}
