#include "useradm/util/unprivileged.h"

#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "lib/os/member.h"
#include "lib/os/run.h"

static _Noreturn void run_child(const struct unprivileged_job *job, int output)
{
	sigset_t none;

	if (dup2(output, STDOUT_FILENO) < 0 || setgroups(0, NULL) < 0 ||
	    setresgid(job->gid, job->gid, job->gid) < 0 ||
	    setresuid(job->uid, job->uid, job->uid) < 0 || signal(SIGALRM, SIG_DFL) == SIG_ERR ||
	    sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		_exit(EXIT_FAILURE);
	closefrom(STDERR_FILENO + 1);
	alarm(job->seconds);
	job->run(job->data, STDOUT_FILENO);
	_exit(EXIT_SUCCESS);
}

int unprivileged_run(struct context *cx, const struct unprivileged_job *job, struct content *out)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(cx, "cannot make a pipe");

	SCOPED_FD ours = ends[0];
	SCOPED_FD theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(cx, "cannot start a process");
	if (pid == 0)
		run_child(job, theirs);
	close_fd(&theirs);

	int result = file_read_fd(cx, ours, "a child's answer", MIB, out);

	close_fd(&ours);
	TRY(job_wait(cx, pid));
	return result;
}

/* Our memory holds sealed values, and may hold other projects' grants. So we become nobody, whom
 * the project cannot signal, and stay closed to tracing by nobody's other processes. */
int become_nobody(struct context *cx)
{
	int on_parent_death = 0;

	/* The change of user clears the signal by which we end with sudo, so it is set again. */
	if (prctl(PR_GET_PDEATHSIG, &on_parent_death) < 0 || setgroups(0, NULL) < 0 ||
	    setresgid(NOBODY, NOBODY, NOBODY) < 0 || setresuid(NOBODY, NOBODY, NOBODY) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_PDEATHSIG, on_parent_death) < 0)
		return fail_errno(cx, "cannot give up root");
	return 0;
}
