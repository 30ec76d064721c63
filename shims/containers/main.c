/* container-service PID: does for a project's podman what a user's systemd would. It listens on the
 * API socket and starts `podman system service` when a tool calls, runs health checks, and ends
 * podman's pause process once nothing else runs. It has no privilege.
 *
 * Each session starts one; PID is the process that opened the session. The newest takes the socket
 * and the work, because it has the project's present mounts, variables and network. It stays until
 * the project has no other process. An older one stays only as a sign that its session is open.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/host/containers.h"
#include "lib/os/lock.h"
#include "lib/os/run.h"
#include "shims/containers/service.h"

/* The API ends after so many seconds without a call. */
#define API_IDLE "--time=5"
#define NEWEST_FILE "podman/" CONTAINER_SERVICE_NAME ".pid"

enum { ROUND_MS = 500, LOCK_SECONDS = 5, LISTEN_FD = 3 };

struct service {
	int listener;
	/* These three are pidfds, or -1 once the process has ended. */
	int opener;
	int api;
	int witness; /* shows that the project is busy, so that /proc need not be read */
	pid_t pause; /* the last one whose view was looked at */
};

/* Held while a service begins, and while one acts on what runs. */
static int lock(struct context *cx)
{
	SCOPED_FD directory = open("podman", DIRECTORY_FLAGS);

	if (directory < 0)
		return fail_errno(cx, "cannot open podman's runtime directory");
	TRY(lock_within(cx, directory, "podman's runtime directory", LOCK_SECONDS));
	return take_fd(&directory);
}

/* By a rename, so that the socket is never missing. */
static int take_socket(struct context *cx, struct service *service)
{
	struct sockaddr_un address = {AF_UNIX, API_SOCKET_NAME "+"};

	TRY(file_remove(cx, AT_FDCWD, address.sun_path));
	close_fd(&service->listener);
	service->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (service->listener < 0 ||
	    bind(service->listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(service->listener, SOMAXCONN) < 0 ||
	    rename(address.sun_path, API_SOCKET_NAME) < 0)
		return fail_errno(cx, "cannot listen on " API_SOCKET, getuid());
	return 0;
}

static int become_newest(struct context *cx)
{
	const char *pid = format(cx, "%d", getpid());

	NEED(pid);
	return file_replace(cx, NEWEST_FILE, content_of(pid),
			    (struct access){getuid(), getgid(), 0600});
}

static bool is_newest(void)
{
	SCOPED_CONTEXT cx = {0};
	struct content text;
	int64_t pid = 0;

	return file_read_at(&cx, AT_FDCWD, NEWEST_FILE, KIB, &text) == 0 &&
	       parse_number(text.bytes, &pid) && pid == getpid();
}

/* A `podman system service` that is started by hand replaces the socket, and then deletes it. */
static int restore_socket(struct context *cx, struct service *service)
{
	if (access(API_SOCKET_NAME, F_OK) == 0)
		return 0;

	SCOPED_FD held = lock(cx);

	TRY(held);
	return is_newest() ? take_socket(cx, service) : 0;
}

static int pass_listener(struct context *cx, const void *data)
{
	const struct service *service = data;
	const char *pid = format(cx, "%d", getpid());

	NEED(pid);
	if (dup2(service->listener, LISTEN_FD) < 0 || fcntl(LISTEN_FD, F_SETFD, 0) < 0 ||
	    setenv("LISTEN_FDS", "1", 1) < 0 || setenv("LISTEN_PID", pid, 1) < 0)
		return fail_errno(cx, "cannot pass on the socket");
	return 0;
}

static int start_api(struct context *cx, struct service *service)
{
	struct job job = {.argv = WORDS(PODMAN_FILE, "system", "service", API_IDLE),
			  .prepare = pass_listener,
			  .data = service};
	pid_t pid = 0;

	TRY(job_start(cx, &job, &pid));
	service->api = pidfd_open(pid, 0);
	return service->api < 0 ? fail_errno(cx, "cannot watch podman") : 0;
}

static bool has_caller(const struct service *service)
{
	return poll(&(struct pollfd){service->listener, POLLIN, 0}, 1, 0) > 0;
}

/* If podman cannot start, its caller gets an error, and does not have it started for ever. */
static void reap_api(struct service *service)
{
	siginfo_t ended = {0};

	if (waitid(P_PIDFD, (id_t)service->api, &ended, WEXITED) == 0 &&
	    ended.si_code == CLD_EXITED && ended.si_status != 0 && has_caller(service)) {
		SCOPED_FD caller = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC);
	}
	close_fd(&service->api);
}

/* Returns whether anything still needs us. */
static int look_around(struct context *cx, struct service *service)
{
	SCOPED_FD held = lock(cx);
	struct activity activity;

	TRY(held);
	TRY(activity_read(cx, &activity));
	if (!activity.worker && activity.pause)
		pause_end(activity.pause);
	if (activity.worker)
		service->witness = pidfd_open(activity.worker, 0);
	else if (activity.sibling && service->opener < 0)
		service->witness = pidfd_open(activity.sibling, 0);
	return activity.worker || activity.sibling || service->opener >= 0;
}

/* An older session may have started the pause process since the last round. */
static int follow_pause(struct context *cx, struct service *service)
{
	pid_t pause = pause_find();

	if (pause == service->pause)
		return 0;
	/* It may have been taken for a worker while it was starting. */
	close_fd(&service->witness);

	SCOPED_FD held = lock(cx);

	TRY(held);
	service->pause = pause;
	return is_newest() ? view_refresh(cx, pause) : 0;
}

static void await_event(struct service *service)
{
	struct pollfd watched[] = {{service->api < 0 ? service->listener : -1, POLLIN, 0},
				   {service->api, POLLIN, 0},
				   {service->opener, POLLIN, 0},
				   {service->witness, POLLIN, 0}};

	if (poll(watched, COUNT(watched), ROUND_MS) <= 0)
		return;
	if (watched[1].revents)
		reap_api(service);
	if (watched[2].revents)
		close_fd(&service->opener);
	if (watched[2].revents || watched[3].revents)
		close_fd(&service->witness);
}

/* There is nobody to tell of a failure, and the next round tries again. */
static void serve(struct service *service)
{
	int64_t next_round = 0;

	for (;;) {
		SCOPED_CONTEXT cx = {0};

		await_event(service);

		/* A caller may have come just before a newer service did. */
		bool is_retired = !is_newest();

		if (service->api < 0 && has_caller(service) && start_api(&cx, service) < 0)
			(void)!clock_sleep(ROUND_MS);
		if (is_retired || (service->witness < 0 && look_around(&cx, service) == 0))
			return;
		if (clock_milliseconds() < next_round)
			continue;
		next_round = clock_milliseconds() + ROUND_MS;
		(void)!restore_socket(&cx, service);
		(void)!follow_pause(&cx, service);
		(void)!health_update(&cx);
	}
}

/* Whatever the session's caller had blocked or ignored would pass to containers. */
static int reset_signals(struct context *cx)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		(void)signal(number, SIG_DFL);
	if (sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return fail_errno(cx, "cannot unblock signals");
	return 0;
}

static int begin(struct context *cx, const char *opener, struct service *service)
{
	const char *directory = format(cx, USER_RUN_DIR, getuid());
	struct activity activity;
	int64_t pid = 0;

	NEED(directory);
	if (!opener || !parse_number(opener, &pid))
		return fail(cx, EINVAL, CONTAINER_SERVICE_NAME " is for the gate alone");
	TRY(reset_signals(cx));
	umask(077);
	if ((service->opener = pidfd_open((pid_t)pid, 0)) < 0)
		return fail_errno(cx, "cannot watch the session");
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) || chdir(directory) < 0 ||
	    (mkdir("podman", 0700) < 0 && errno != EEXIST))
		return fail_errno(cx, "cannot make %s", directory);

	SCOPED_FD held = lock(cx);

	TRY(held);
	TRY(take_socket(cx, service));
	TRY(become_newest(cx));
	TRY(activity_read(cx, &activity));
	service->pause = activity.pause;
	/* The socket is of use even if this fails. */
	if (view_refresh(cx, activity.pause) < 0 ||
	    (!activity.worker && !activity.pause && runtime_forget_killed(cx) < 0))
		print_failure(cx);
	/* This tells container-setup that we are ready. */
	if (dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		return fail_errno(cx, "cannot close standard error");
	return 0;
}

int main(int argc, char **argv)
{
	SCOPED_CONTEXT cx = {0};
	struct service service = {.listener = -1, .opener = -1, .api = -1, .witness = -1};

	if (begin(&cx, argc == 2 ? argv[1] : NULL, &service) < 0) {
		print_failure(&cx);
		return EXIT_FAILURE;
	}
	serve(&service);
	health_end();
	close_fd(&service.listener);
	if (service.opener >= 0)
		(void)poll(&(struct pollfd){service.opener, POLLIN, 0}, 1, -1);
	return EXIT_SUCCESS;
}
