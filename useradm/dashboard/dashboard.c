/* useradm dashboard
 *
 * This process reads neither keys nor anything of a project's. It starts the sources and the
 * program that draws, and runs the verbs that the latter asks for.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/os/file.h"
#include "useradm/cli/cli.h"
#include "useradm/dashboard/actions.h"
#include "useradm/dashboard/bell.h"
#include "useradm/dashboard/screen_process.h"
#include "useradm/dashboard/sources.h"

enum { MOST_VERBS = 32 };

struct dashboard {
	struct screen screen;
	int signals;
	int ending_signal;
	struct running_verb verbs[MOST_VERBS];
};

static int take_signals(struct context *cx)
{
	static const int numbers[] = {SIGCHLD, SIGWINCH, SIGTSTP, SIGCONT,
				      SIGINT,  SIGQUIT,	 SIGTERM, SIGHUP};
	sigset_t set;

	(void)sigemptyset(&set);
	for (size_t i = 0; i < COUNT(numbers); i++)
		(void)sigaddset(&set, numbers[i]);
	if (signal(SIGCHLD, SIG_DFL) == SIG_ERR || sigprocmask(SIG_BLOCK, &set, NULL) < 0)
		return fail_errno(cx, "cannot take signals");

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? fail_errno(cx, "cannot take signals") : fd;
}

/* The whole job stops, as it does on Ctrl-Z, and this returns when it is continued. */
static void stop_job(void)
{
	sigset_t stop;

	(void)sigemptyset(&stop);
	(void)sigaddset(&stop, SIGTSTP);
	(void)kill(0, SIGTSTP);
	(void)sigprocmask(SIG_UNBLOCK, &stop, NULL);
	(void)sigprocmask(SIG_BLOCK, &stop, NULL);
}

static int next_signal(const struct dashboard *dashboard)
{
	struct signalfd_siginfo info;

	if (read(dashboard->signals, &info, sizeof(info)) != sizeof(info))
		return 0;
	return (int)info.ssi_signo;
}

static void reap_children(struct dashboard *dashboard)
{
	int status = 0;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == dashboard->screen.pid) {
			dashboard->screen.pid = 0;
			dashboard->screen.wait_status = status;
		}
		for (size_t i = 0; i < MOST_VERBS; i++) {
			if (dashboard->verbs[i].pid != pid)
				continue;
			action_finish(&dashboard->verbs[i], status);
			screen_tell(&dashboard->screen, &dashboard->verbs[i].notice);
		}
	}
}

/* While the terminal is lent, Ctrl-C is meant for whoever has it. Returns whether there is input,
 * or for `fd` -1, after any signal. */
static bool wait_while_lent(struct dashboard *dashboard, int fd, pid_t verb)
{
	struct pollfd events[] = {{fd, POLLIN, 0}, {dashboard->signals, POLLIN, 0}};

	if (poll(events, COUNT(events), -1) <= 0 || events[0].revents)
		return true;

	int number = next_signal(dashboard);

	if (number == SIGTERM || number == SIGHUP) {
		dashboard->ending_signal = number;
		if (verb)
			(void)kill(verb, number);
	}
	if (number == SIGTSTP && !verb)
		stop_job();
	return number == SIGINT || dashboard->ending_signal;
}

static void wait_for_verb(struct dashboard *dashboard, struct running_verb *verb)
{
	int status = 0;

	for (pid_t found; (found = waitpid(verb->pid, &status, WNOHANG | WUNTRACED)) >= 0;) {
		if (!found) {
			(void)wait_while_lent(dashboard, -1, verb->pid);
		} else if (WIFSTOPPED(status)) {
			stop_job();
			(void)kill(verb->pid, SIGCONT);
		} else {
			break;
		}
	}
	action_finish(verb, status);
}

/* A diff may have needed no pager, and a task that has ended has left its last screen. */
static bool has_left_text(enum action action, const struct notice *notice)
{
	if (action == ACTION_DIFF)
		return notice->status == 0;
	return notice->status != EXIT_CANNOT_ENTER && *notice->output;
}

/* This also swallows what the owner is still typing for the task or the pager. */
static void wait_for_enter(struct dashboard *dashboard, const struct notice *notice)
{
	char line[256];

	(void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &dashboard->screen.modes);
	(void)dprintf(STDOUT_FILENO, "%s\nPress Enter to go back to the dashboard. ",
		      notice->output);
	while (!wait_while_lent(dashboard, STDIN_FILENO, 0))
		continue;
	if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0)
		(void)!read(STDIN_FILENO, line, sizeof(line));
}

static void tell_failure(const struct dashboard *dashboard, const char *cause)
{
	struct notice notice = {.type = NOTICE_ENDED, .status = EXIT_REFUSED};

	(void)snprintf(notice.output, sizeof(notice.output), "useradm: %s", cause);
	screen_tell(&dashboard->screen, &notice);
}

/* Returns 1 if it was started, and fails on an order that no key gives. */
static int start_verb(struct context *outer, const struct dashboard *dashboard,
		      const struct screen_order *order, struct running_verb *verb)
{
	SCOPED_CONTEXT cx = {0};
	int result = action_start(&cx, order, verb);

	if (result == -EBADMSG)
		return fail(outer, EBADMSG, "%s", cx.error);
	if (result < 0)
		tell_failure(dashboard, cx.error);
	return result == 0;
}

static int run_on_terminal(struct context *cx, struct dashboard *dashboard,
			   const struct screen_order *order)
{
	struct running_verb verb;

	screen_pause(&dashboard->screen);

	int started = start_verb(cx, dashboard, order, &verb);

	TRY(started);
	if (started) {
		pid_t bell = bell_start();

		wait_for_verb(dashboard, &verb);
		if (!dashboard->ending_signal && has_left_text(order->action, &verb.notice))
			wait_for_enter(dashboard, &verb.notice);
		bell_end(bell);
		screen_tell(&dashboard->screen, &verb.notice);
	}
	if (!dashboard->ending_signal)
		screen_resume(&dashboard->screen);
	reap_children(dashboard);
	return 0;
}

static int run_in_background(struct context *cx, struct dashboard *dashboard,
			     const struct screen_order *order)
{
	for (size_t i = 0; i < MOST_VERBS; i++) {
		if (dashboard->verbs[i].pid)
			continue;

		int started = start_verb(cx, dashboard, order, &dashboard->verbs[i]);

		if (started > 0)
			screen_tell(&dashboard->screen, &dashboard->verbs[i].notice);
		return started < 0 ? started : 0;
	}
	tell_failure(dashboard, "too many commands are still running; wait for one to end");
	return 0;
}

/* Returns 1 when the screen has closed its end. */
static int take_order(struct context *cx, struct dashboard *dashboard)
{
	struct screen_order order;
	ssize_t got =
		recv(dashboard->screen.control, &order, sizeof(order), MSG_DONTWAIT | MSG_TRUNC);

	if (got <= 0)
		return got == 0 || errno != EAGAIN;
	if (got != sizeof(order))
		return fail(cx, EBADMSG, "the program that draws sent an order that no key gives");
	if (order.action == ACTION_SUSPEND) {
		screen_pause(&dashboard->screen);
		stop_job();
		screen_resume(&dashboard->screen);
		return 0;
	}
	if (needs_terminal(order.action))
		return run_on_terminal(cx, dashboard, &order);
	return run_in_background(cx, dashboard, &order);
}

static void take_signal(struct dashboard *dashboard)
{
	int number = next_signal(dashboard);

	if (number == SIGCHLD)
		reap_children(dashboard);
	else if (number == SIGWINCH)
		screen_tell(&dashboard->screen, &(struct notice){.type = NOTICE_RESIZED});
	else if (number == SIGTSTP)
		screen_tell(&dashboard->screen, &(struct notice){.type = NOTICE_LEAVE});
	else if (number == SIGCONT)
		screen_resume(&dashboard->screen);
	else if (number)
		dashboard->ending_signal = number;
}

static int supervise(struct context *cx, struct dashboard *dashboard)
{
	int result = 0;

	while (result == 0 && dashboard->screen.pid && !dashboard->ending_signal) {
		struct pollfd events[] = {{dashboard->signals, POLLIN, 0},
					  {dashboard->screen.control, POLLIN, 0}};

		if (poll(events, COUNT(events), -1) < 0 && errno != EINTR)
			return fail_errno(cx, "cannot wait for the screen");
		if (events[0].revents)
			take_signal(dashboard);
		else if (events[1].revents)
			result = take_order(cx, dashboard);
	}
	return result;
}

int verb_dashboard(struct invocation *in)
{
	struct context *cx = in->cx;
	struct dashboard *dashboard = allocate(cx, 1, sizeof(*dashboard));
	SCOPED_CONTEXT ending = {0};
	int sources[SOURCE_COUNT];

	NEED(dashboard);
	TRY(screen_prepare(cx, &dashboard->screen));
	TRY(sources_start(cx, sources));

	SCOPED_FD signals = dashboard->signals = take_signals(cx);

	TRY(signals);
	TRY(screen_start(cx, &dashboard->screen, sources));

	int result = supervise(cx, dashboard);

	if (screen_end(&ending, &dashboard->screen) < 0 && result >= 0)
		return fail(cx, EIO, "%s", ending.error);
	TRY(result);
	return dashboard->ending_signal ? 128 + dashboard->ending_signal : 0;
}
