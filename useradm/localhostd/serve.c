/* localhostd's loop, and its side of lib/host/localhost.h. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/host/localhost.h"
#include "lib/host/netd.h"
#include "lib/os/process.h"
#include "lib/store/state.h"
#include "useradm/localhostd/diversions.h"
#include "useradm/localhostd/localhostd.h"
#include "useradm/localhostd/missed_calls.h"
#include "useradm/localhostd/worker.h"
#include "useradm/netd/engine.h"

enum {
	TICK_MS = 1000,
	CLIENT_SECONDS = 2,
	/* It outlasts its last process by up to this, so that the next entry finds it ready. */
	LINGER_TICKS = 60,
	/* After `stop`, root's processes take a moment to close their sessions. */
	RELEASE_TICKS = 5,
	/* The log's usual rate. A look that finds nothing to log counts as a record. */
	RECORDS_IN_TICK = 10,
};

struct server {
	const struct namespace *namespace;
	const char *program; /* its stamp at our start */
	char inputs[256];    /* their stamp when they were last read */
	int64_t expires_at;
	int ticks_to_linger;
	int ticks_released;
};

/* Fails with -ESRCH once the project has been removed. */
static int sync_with_state(struct context *cx, struct server *server)
{
	const char *stamp = files_stamp(cx, WORDS(STATE_FILE, RESOLVER_FILE));
	const char *script = NULL;
	struct policy policy;

	NEED(stamp);
	if (same(stamp, server->inputs) && !has_expired(server->expires_at, clock_now()))
		return 0;
	server->inputs[0] = '\0';
	TRY(policy_load(cx, (struct lookup){.uid = server->namespace->uid}, &policy));
	TRY(diversions_script(cx, &policy.project, &script, &server->expires_at));
	TRY(namespace_run_rules(cx, server->namespace, script));
	TRY(workers_describe(cx, &policy.project));
	(void)snprintf(server->inputs, sizeof(server->inputs), "%s", stamp);
	return 0;
}

static int sync_all(struct context *cx, struct server *server)
{
	TRY(sync_with_state(cx, server));
	return workers_ensure(cx, server->namespace);
}

/* The gate counts a session before it asks us, so none that is about to join is missed. */
static bool is_in_use(const struct server *server)
{
	SCOPED_CONTEXT cx = {0};
	const char *path = format(&cx, RUN_DIR "/%u/" RUN_SESSIONS, server->namespace->uid);
	struct words sessions = {0};

	if (!path || directory_list(&cx, AT_FDCWD, path, &sessions) < 0)
		return true;
	for (size_t i = 0; i < sessions.count; i++)
		if (process_lives(&cx, sessions.items[i]))
			return true;
	return namespace_has_processes(server->namespace);
}

static void send_answer(int client, const char *text, int namespace)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {{.cmsg_len = CMSG_LEN(sizeof(int)),
		      .cmsg_level = SOL_SOCKET,
		      .cmsg_type = SCM_RIGHTS}};
	struct msghdr message = {.msg_iov = &(struct iovec){(char *)text, strlen(text) + 1},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = namespace < 0 ? 0 : sizeof(control)};

	memcpy(CMSG_DATA(&control.header), &namespace, sizeof(namespace));
	(void)!sendmsg(client, &message, MSG_DONTWAIT);
}

/* Returns an ending, and has then sent nothing, or 0. */
static int answer(struct server *server, int client)
{
	const struct timeval timeout = {.tv_sec = CLIENT_SECONDS};
	SCOPED_CONTEXT cx = {0};
	char question = 0;

	if (setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    recv(client, &question, 1, 0) != 1)
		return 0;
	if (question == LOCALHOST_END || (question == LOCALHOST_RELEASE && !is_in_use(server)))
		return ENDING_UNUSED;
	if (question == LOCALHOST_RELEASE)
		server->ticks_released = RELEASE_TICKS;
	if (question == LOCALHOST_JOIN) {
		server->ticks_to_linger = LINGER_TICKS;
		server->ticks_released = 0;
	}
	if (sync_all(&cx, server) < 0)
		send_answer(client, cx.error, -1);
	else
		send_answer(client, "", question == LOCALHOST_JOIN ? server->namespace->fd : -1);
	return 0;
}

/* Returns an ending, or 0. What fails is tried again at the next tick. */
static int tick(struct server *server)
{
	SCOPED_CONTEXT cx = {0};
	const char *program = files_stamp(&cx, WORDS(LOCALHOSTD_FILE));

	if (program && !same(program, server->program))
		return access(LOCALHOSTD_FILE, X_OK) == 0 ? ENDING_REPLACED : ENDING_UNUSED;
	if (sync_with_state(&cx, server) == -ESRCH)
		return ENDING_UNUSED;
	workers_tick();
	(void)!workers_ensure(&cx, server->namespace);
	if (server->ticks_released)
		server->ticks_released--;
	else if (--server->ticks_to_linger > 0)
		return 0;
	server->ticks_to_linger = LINGER_TICKS;
	return is_in_use(server) ? 0 : ENDING_UNUSED;
}

static int take_signals(struct context *cx)
{
	sigset_t endings;

	if (sigemptyset(&endings) < 0 || sigaddset(&endings, SIGTERM) < 0 ||
	    sigaddset(&endings, SIGINT) < 0 || sigprocmask(SIG_SETMASK, &endings, NULL) < 0 ||
	    signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGHUP, SIG_IGN) == SIG_ERR)
		return fail_errno(cx, "cannot take signals");

	int fd = signalfd(-1, &endings, SFD_CLOEXEC);

	return fd < 0 ? fail_errno(cx, "cannot take signals") : fd;
}

int localhostd_serve(struct context *cx, const struct localhostd *localhostd, int *client)
{
	struct server server = {&localhostd->namespace, files_stamp(cx, WORDS(LOCALHOSTD_FILE)),
				.ticks_to_linger = LINGER_TICKS};
	SCOPED_FD signals = take_signals(cx);
	int64_t next_tick = 0;
	int records_left = 0;
	int ending = 0;

	TRY(signals);
	NEED(server.program);
	while (!ending) {
		struct pollfd watches[] = {
			{signals, POLLIN, 0},
			{localhostd->listener, POLLIN, 0},
			{records_left ? server.namespace->missed_calls[0] : -1, POLLIN, 0}};
		int64_t now = clock_milliseconds();

		*localhostd->is_alive = true;
		if (now >= next_tick) {
			next_tick = now + TICK_MS;
			records_left = RECORDS_IN_TICK;
			ending = tick(&server);
		} else if (poll(watches, COUNT(watches), (int)(next_tick - now)) < 0 &&
			   errno != EINTR) {
			return fail_errno(cx, "cannot wait");
		} else if (watches[0].revents) {
			ending = is_in_use(&server) ? ENDING_SIGNALLED : ENDING_UNUSED;
		} else if (watches[1].revents) {
			SCOPED_FD asker = accept4(localhostd->listener, NULL, NULL, SOCK_CLOEXEC);

			if (asker >= 0 && (ending = answer(&server, asker)))
				*client = take_fd(&asker);
		} else if (watches[2].revents) {
			int written = missed_calls_log(server.namespace->uid, watches[2].fd,
						       records_left);

			records_left -= written ? written : 1;
		}
	}
	return ending;
}
