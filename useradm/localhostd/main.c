/* localhostd UID: starts the daemon for that project, and returns once its namespace is there.
 * localhostd --check: only tries whether one can be made. */
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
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

/* Open sessions would have no way out until the next one began. It holds nothing, so that any
 * other start can also take over. */
static int watch_over(struct context *cx, pid_t daemon, const char *uid)
{
	int status = 0;

	closefrom(STDERR_FILENO + 1);
	if (prctl(PR_SET_NAME, "localhost-watch") < 0 ||
	    TEMP_FAILURE_RETRY(waitpid(daemon, &status, WUNTRACED)) < 0)
		return fail_errno(cx, "cannot watch over localhostd");
	if (WIFEXITED(status))
		return 0;
	if (WIFSTOPPED(status) && kill(daemon, SIGKILL) == 0)
		(void)TEMP_FAILURE_RETRY(waitpid(daemon, NULL, 0));
	TRY(clock_sleep(RESTART_MS));
	return start_again(cx, uid);
}

static int run_daemon(struct context *cx, const struct localhostd *localhostd, const char *uid)
{
	SCOPED_FD client = -1;

	TRY(shed_inheritance(cx));
	leave_callers_unit(localhostd->namespace.uid);

	pid_t daemon = fork();

	if (daemon > 0)
		return watch_over(cx, daemon, uid);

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
