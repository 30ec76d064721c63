/* /usr/libexec/useradm/dashboard: draws `useradm dashboard`, and reads its keys.
 *
 * It runs as useradm-screen, with the terminal and the sockets of protocol.h. Before it reads
 * anything of a project's, it gives up opening files, starting processes and sending signals.
 */
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/base/clock.h"
#include "lib/os/run.h"
#include "useradm/dashboard/screen/view.h"
#include "useradm/netd/seccomp.h"

enum { WATCH_KEYS = SOURCE_COUNT, WATCH_CONTROL, WATCH_COUNT };

static int confine(struct context *cx)
{
	static const uint32_t calls[] = {
		SYS_read,	  SYS_write,	    SYS_ppoll,		 SYS_ioctl,
		SYS_close,	  SYS_brk,	    SYS_munmap,		 SYS_mremap,
		SYS_rt_sigaction, SYS_rt_sigreturn, SYS_rt_sigprocmask,	 SYS_clock_gettime,
		SYS_exit_group,	  SYS_pselect6,	    SYS_restart_syscall, SYS_clock_nanosleep,
#ifdef SYS_poll
		SYS_poll,
#endif
#ifdef SYS_mmap2
		SYS_mmap2,
#else
		SYS_mmap,
#endif
	};

	/* Both would read a file when first needed. */
	tzset();
	json_object_seed(0);
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(cx, "cannot shut out debuggers");
	return seccomp_allow_only(cx, calls, COUNT(calls));
}

/* Everything has to stand still anew. A key that already waits has its order, and goes on. */
static void start_afresh(struct view *view)
{
	view->request_aim = view->line_aim = (struct aim){0};
}

static void take_notice(struct view *view, int64_t now)
{
	struct notice notice;

	if (read(SCREEN_CONTROL_FD, &notice, sizeof(notice)) != sizeof(notice)) {
		view->wants_end = true;
	} else if (notice.type == NOTICE_LEAVE) {
		terminal_leave();
		order_send(&(struct screen_order){.action = ACTION_SUSPEND});
	} else if (notice.type == NOTICE_RETURN) {
		terminal_take();
		guard_note_typing(&view->guard, now);
		start_afresh(view);
		feeds_hurry(view->feeds);
	} else if (notice.type == NOTICE_RESIZED) {
		terminal_fit();
		start_afresh(view);
	} else {
		view->verb = notice;
		view->verb_at = now;
		if (notice.type == NOTICE_ENDED)
			feeds_hurry(view->feeds);
	}
}

static void ring(struct board *board, int64_t now)
{
	static int64_t rung_at;

	if (!board->has_new_request || (rung_at && now < rung_at + BELL_MS))
		return;
	board->has_new_request = false;
	rung_at = now;
	(void)beep();
}

/* Keys go first: they were pressed at what is on the screen, not at what has come since. Returns 1
 * if there is something new to draw. */
static int take_events(struct view *view, const struct pollfd events[WATCH_COUNT], int64_t now)
{
	int has_news = 0;

	if (events[WATCH_KEYS].revents & ~POLLIN)
		view->wants_end = true;
	else if (events[WATCH_KEYS].revents)
		TRY(keys_read(view, now));
	if (events[WATCH_CONTROL].revents)
		take_notice(view, now);
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		int result = events[id].revents ? feed_read(view->feeds, id, &view->board, now) : 0;

		TRY(result);
		has_news |= result;
	}
	return has_news || events[WATCH_KEYS].revents || events[WATCH_CONTROL].revents;
}

/* While another has the terminal, only root is listened to. */
static int wait_for_events(struct view *view, int64_t until, struct pollfd events[WATCH_COUNT])
{
	bool is_ours = terminal_is_ours();

	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		events[id] = (struct pollfd){is_ours ? view->feeds[id].fd : -1, POLLIN, 0};
	events[WATCH_KEYS] = (struct pollfd){is_ours ? STDIN_FILENO : -1, POLLIN, 0};
	events[WATCH_CONTROL] = (struct pollfd){SCREEN_CONTROL_FD, POLLIN, 0};
	if (view->guard.waiting_key)
		until = MIN(until, view->guard.typed_at + ALONE_MS);

	int timeout = is_ours ? (int)MAX(0, until - clock_milliseconds()) : -1;

	return poll(events, WATCH_COUNT, timeout) < 0 && errno != EINTR ? -errno : 0;
}

static int run(struct view *view)
{
	int64_t draw_at = 0;

	feeds_open(view->feeds);
	while (!view->wants_end) {
		struct pollfd events[WATCH_COUNT];
		int64_t now = clock_milliseconds();
		int64_t ask_at = INT64_MAX;

		if (terminal_is_ours()) {
			if (now >= draw_at) {
				TRY(view_draw(view, false, now));
				ring(&view->board, now);
				view_note_delay(view, now, clock_milliseconds());
				draw_at = view_next_change(view, now);
			}
			ask_at = feeds_ask(view->feeds, &view->board, view->window, now);
		}
		TRY(wait_for_events(view, MIN(draw_at, ask_at), events));
		now = clock_milliseconds();

		int has_news = take_events(view, events, now);

		TRY(has_news);
		if (keys_release(view, now) || has_news)
			draw_at = 0;
	}
	return 0;
}

static int serve(struct context *cx, bool only_resets)
{
	struct view *view = allocate(cx, 1, sizeof(*view));

	NEED(view);
	if (geteuid() == 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1)
		return fail(cx, EPERM,
			    "this program is useradm's own; run: sudo useradm dashboard");
	/* Root handles these. Were they left at the default, ncurses would take them. */
	if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGTSTP, SIG_IGN) == SIG_ERR ||
	    signal(SIGWINCH, SIG_IGN) == SIG_ERR || signal(SIGINT, SIG_IGN) == SIG_ERR)
		return fail_errno(cx, "cannot ignore a signal");
	TRY(terminal_open(cx));
	if (only_resets) {
		terminal_reset();
		return 0;
	}
	terminal_take();

	int result = confine(cx);

	if (result == 0 && (result = run(view)) < 0)
		set_error(cx, "cannot go on drawing: %s", strerror(-result));
	terminal_leave();
	return result;
}

int main(int argc, char *argv[])
{
	SCOPED_CONTEXT cx = {0};

	if (serve(&cx, argc > 1 && same(argv[1], SCREEN_RESET_OPTION)) == 0)
		return 0;
	print_failure(&cx);
	return 1;
}
