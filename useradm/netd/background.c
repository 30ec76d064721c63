#include "useradm/netd/background.h"

#include <signal.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/os/file.h"

enum { PAUSE_MS = 20 };

int shed_inheritance(struct context *cx)
{
	static const int limits[] = {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA,
				     RLIMIT_AS,	 RLIMIT_NPROC, RLIMIT_NOFILE};
	SCOPED_FD nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (size_t i = 0; i < COUNT(limits); i++) {
		struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

		if (setrlimit(limits[i], &limit) < 0 && getrlimit(limits[i], &limit) == 0)
			(void)setrlimit(limits[i],
					&(struct rlimit){limit.rlim_max, limit.rlim_max});
	}
	(void)setpriority(PRIO_PROCESS, 0, 0);
	/* A core file would hold the keys. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0 || setsid() < 0 || chdir("/") < 0 ||
	    signal(SIGCHLD, SIG_DFL) == SIG_ERR || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(nothing, STDOUT_FILENO) < 0 || dup2(nothing, STDERR_FILENO) < 0)
		return fail_errno(cx, "cannot go into the background");
	return 0;
}

bool await_predecessor(int *milliseconds_left)
{
	*milliseconds_left -= PAUSE_MS;
	return *milliseconds_left > 0 && clock_sleep(PAUSE_MS) == 0;
}
