#include "useradm/accounts/restraint.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "lib/os/file.h"
#include "useradm/accounts/processes.h"
#include "useradm/util/fsuid.h"

#define TRACER_NAME "held-%u"

enum { ROUNDS = 50, NEW_TASKS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE };

bool has_waking_timer(pid_t pid, uid_t uid)
{
	SCOPED_CONTEXT cx = {0};
	const char *path = format(&cx, "/proc/%d/timers", pid);
	const char *line = format(&cx, "\nsignal: %d/", SIGCONT);
	SCOPED_FSUID fsuid = {0};
	struct content timers;
	struct stat owner;

	if (!path || stat(path, &owner) < 0 || !id_belongs_to(owner.st_uid, uid))
		owner = (struct stat){.st_uid = uid, .st_gid = uid};
	/* Newer kernels show the timers to root only if it has CAP_SYS_PTRACE. */
	if (!path || !line ||
	    fsuid_take(&cx, (struct fsuid){.uid = owner.st_uid, .gid = owner.st_gid}, &fsuid) < 0)
		return true;

	int result = file_read_at(&cx, AT_FDCWD, path, (size_t)64 * KIB, &timers);

	return result == -EFBIG || (result == 0 && strstr(timers.bytes, line));
}

/* The id may have passed to someone else's thread since it was listed. Once traced, it cannot. */
static bool seize(pid_t thread, uid_t uid)
{
	if (ptrace(PTRACE_SEIZE, thread, 0L, (long)NEW_TASKS) < 0 ||
	    ptrace(PTRACE_INTERRUPT, thread, 0L, 0L) < 0)
		return false;
	if (process_belongs_to(thread, uid))
		return true;

	int status = 0;

	/* A stop that is no event of ptrace's is for a signal, which the thread must still get. */
	if (TEMP_FAILURE_RETRY(waitpid(thread, &status, __WALL)) > 0 && WIFSTOPPED(status))
		(void)ptrace(PTRACE_DETACH, thread, 0L, status >> 16 ? 0L : (long)WSTOPSIG(status));
	return false;
}

/* Returns how many threads were not traced before. */
static int seize_all(uid_t uid)
{
	SCOPED_CONTEXT cx = {0};
	struct words processes = {0};
	int count = 0;

	TRY(processes_list(&cx, uid, false, &processes));
	for (size_t i = 0; i < processes.count; i++) {
		const char *path = format(&cx, "/proc/%d/task", listed_pid(processes.items[i]));
		struct words threads = {0};

		if (!path || directory_list(&cx, AT_FDCWD, path, &threads) < 0)
			continue;
		for (size_t j = 0; j < threads.count; j++)
			count += seize(listed_pid(threads.items[j]), uid);
	}
	return count;
}

/* Closing all descriptors tells the caller that the work is done, and lets go of its lock. */
static _Noreturn void restrain(uid_t uid, const char *name)
{
	if (setsid() < 0 || chdir("/") < 0 || prctl(PR_SET_NAME, name) < 0 || fork() != 0)
		_exit(0);
	for (int round = 0; round < ROUNDS; round++)
		if (seize_all(uid) <= 0)
			break;
	closefrom(0);
	/* The parent of a killed process hears of it only once the tracer has. */
	while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
		continue;
	_exit(0);
}

int restraint_begin(struct context *cx, uid_t uid)
{
	const char *name = format(cx, TRACER_NAME, uid);
	int ends[2];
	char byte = 0;

	NEED(name);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(cx, "cannot make a pipe");

	SCOPED_FD done = ends[0];
	pid_t pid = fork();

	if (pid == 0)
		restrain(uid, name);
	close_fd(&ends[1]);
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)) < 0 ||
	    TEMP_FAILURE_RETRY(read(done, &byte, 1)) < 0)
		return fail_errno(cx, "cannot start %s", name);
	return 0;
}

int restraint_end(struct context *cx, uid_t uid)
{
	const char *ending = format(cx, " (" TRACER_NAME ")", uid);
	struct words roots = {0};

	NEED(ending);
	TRY(processes_list(cx, 0, false, &roots));
	for (size_t i = 0; i < roots.count; i++)
		if (ends_with(roots.items[i], ending) &&
		    kill(listed_pid(roots.items[i]), SIGKILL) < 0 && errno != ESRCH)
			return fail_errno(cx, "cannot end process %s", roots.items[i]);
	return 0;
}
