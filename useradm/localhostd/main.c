/* localhostd UID: starts the daemon for that project, and returns once its namespace is there.
 * localhostd --check: only tries whether one can be made. */
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/host/localhost.h"
#include "lib/host/systemd.h"
#include "lib/os/process.h"
#include "lib/os/run.h"
#include "useradm/localhostd/localhostd.h"
#include "useradm/localhostd/worker.h"
#include "useradm/netd/background.h"
#include "useradm/netd/engine.h"

/* Time for the old workers to end, and a brake on a daemon that keeps crashing. */
enum { RESTART_MS = 500 };
/* Longer than the daemon waits for a worker to start, and shorter than the gate waits for it. */
enum { MOST_SILENT_SECONDS = 12 };

/* Fails with -EWOULDBLOCK if another one has the directory, or has just removed it. */
static int lock_directory(struct context *cx, const char *path)
{
	SCOPED_FD run = directory_ensure(cx, AT_FDCWD, RUN_DIR, 0700);

	TRY(run);

	SCOPED_FD all = directory_ensure(cx, AT_FDCWD, LOCALHOST_DIR, 0700);

	TRY(all);

	SCOPED_FD own = directory_ensure(cx, AT_FDCWD, path, 0700);
	struct stat status;

	if (own == -ENOENT)
		return -EWOULDBLOCK;
	TRY(own);
	if (flock(own, LOCK_EX | LOCK_NB) < 0 || fstat(own, &status) < 0)
		return fail_errno(cx, "cannot lock %s", path);
	return status.st_nlink ? take_fd(&own) : -EWOULDBLOCK;
}

/* It would otherwise end with the login or the service whose session started it. That is no reason
 * to refuse the session, since the next one starts it again. */
static void leave_callers_unit(uid_t uid)
{
	SCOPED_CONTEXT cx = {0};
	struct systemd *systemd = NULL;
	const char *self = NULL;

	if (!systemd_is_running() || process_identity(&cx, getpid(), &self) < 0)
		return;

	const char *scope = format(&cx, "localhostd-%u-%s.scope", uid, self);

	if (scope && systemd_connect(&cx, &systemd) == 0)
		(void)!systemd_start_scope(systemd, scope, "system.slice", 0);
}

/* Removing the file also frees the copies of the mount that other mount namespaces have. */
static void remove_directory(const struct localhostd *localhostd)
{
	(void)umount2(localhostd->pin, MNT_DETACH);
	(void)unlink(localhostd->pin);
	(void)unlink(localhostd->socket);
	(void)rmdir(localhostd->directory);
}

static int start_again(struct context *cx, const char *uid)
{
	return job_become(cx, &(struct job){.argv = WORDS(LOCALHOSTD_FILE, uid)});
}

/* Returns whether the daemon has ended by its own choice. One that stops or hangs is killed.
 * Silence is counted in our own turns, so that a machine which has stalled loses no connection. */
static bool await_daemon(pid_t daemon, volatile bool *is_alive)
{
	sigset_t news;
	int status = 0;

	/* If this fails, an ending is only seen later. */
	(void)(sigemptyset(&news) || sigaddset(&news, SIGCHLD) ||
	       sigprocmask(SIG_BLOCK, &news, NULL));
	for (int silent = 0; silent < MOST_SILENT_SECONDS; silent = *is_alive ? 0 : silent + 1) {
		pid_t changed = waitpid(daemon, &status, WNOHANG | WUNTRACED);

		if (changed > 0 && WIFSTOPPED(status))
			break;
		if (changed)
			return changed < 0 || WIFEXITED(status);
		*is_alive = false;
		(void)sigtimedwait(&news, NULL, &(struct timespec){.tv_sec = 1});
	}
	if (kill(daemon, SIGKILL) == 0)
		(void)TEMP_FAILURE_RETRY(waitpid(daemon, NULL, 0));
	return false;
}

/* Open sessions would have no way out until the next one began. It holds nothing, so that any
 * other start can also take over. */
static int watch_over(struct context *cx, pid_t daemon, const struct localhostd *localhostd,
		      const char *uid)
{
	sigset_t none;

	closefrom(STDERR_FILENO + 1);
	(void)prctl(PR_SET_NAME, "localhost-watch");
	if (await_daemon(daemon, localhostd->is_alive))
		return 0;
	if (sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return fail_errno(cx, "cannot unblock signals");
	TRY(clock_sleep(RESTART_MS));
	/* This waits for a start that is under way, which may yet fail or be interrupted. */
	if (localhost_ask(cx, localhostd->namespace.uid, LOCALHOST_SYNC) != -ECONNREFUSED)
		return 0;
	return start_again(cx, uid);
}

static int run_daemon(struct context *cx, struct localhostd *localhostd, const char *uid)
{
	void *sign =
		mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	SCOPED_FD client = -1;

	if (sign == MAP_FAILED)
		return fail_memory(cx);
	localhostd->is_alive = sign;
	TRY(shed_inheritance(cx));
	leave_callers_unit(localhostd->namespace.uid);

	pid_t daemon = fork();

	if (daemon > 0)
		return watch_over(cx, daemon, localhostd, uid);
	/* The workers have no business with it. */
	(void)madvise(sign, sizeof(bool), MADV_DONTFORK);

	int ending = localhostd_serve(cx, localhostd, &client);

	workers_stop();
	if (ending == ENDING_UNUSED)
		remove_directory(localhostd);
	if (ending == ENDING_REPLACED)
		return start_again(cx, uid);
	if (client >= 0)
		(void)!write(client, "", 1);
	return ending;
}

static int launch(struct context *cx, const char *uid)
{
	int64_t number = 0;

	if (!parse_number(uid, &number) || number == 0 || number > INT32_MAX)
		return fail(cx, EINVAL, "the gate starts this program, with a project's uid");

	struct localhostd localhostd = {
		.namespace.uid = (uid_t)number,
		.directory = format(cx, LOCALHOST_DIR "/%u", (uid_t)number),
		.pin = format(cx, LOCALHOST_PIN, (uid_t)number),
		.socket = format(cx, LOCALHOST_SOCKET, (uid_t)number),
	};

	NEED(localhostd.directory && localhostd.pin && localhostd.socket);

	SCOPED_FD lock = lock_directory(cx, localhostd.directory);

	if (lock == -EWOULDBLOCK)
		return 0;
	TRY(lock);
	/* First, so that other entries wait there, and do not keep starting this program. */
	TRY(localhostd.listener = socket_listen(cx, localhostd.socket));

	int result = namespace_open(cx, localhostd.pin, &localhostd.namespace);

	/* A pin that is mounted cannot be removed, and stays for the sessions that are in it. */
	if (result < 0 && unlink(localhostd.pin) == 0)
		remove_directory(&localhostd);
	TRY(result);

	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(cx, "cannot go into the background");
	return pid == 0 ? run_daemon(cx, &localhostd, uid) : 0;
}

int main(int argc, char **argv)
{
	SCOPED_CONTEXT cx = {0};
	const char *argument = argc == 2 ? argv[1] : "";

	umask(077);
	if ((same(argument, LOCALHOSTD_CHECK) ? namespace_open(&cx, NULL, &(struct namespace){0})
					      : launch(&cx, argument)) >= 0)
		return EXIT_SUCCESS;
	print_failure(&cx);
	return EXIT_FAILURE;
}
