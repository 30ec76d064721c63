#include "useradm/netd/refused_names.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/locations.h"
#include "lib/os/run.h"

static int channel = -1;
static pid_t child;

static int start(struct context *cx)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(cx, "cannot make a socket pair");

	SCOPED_FD ours = ends[0];
	SCOPED_FD theirs = ends[1];
	struct job job = {WORDS(NETD_REQUESTS_FILE), WORDS("PATH=" SECURE_PATH),
			  .input = JOB_FD(theirs)};

	TRY(job_start(cx, &job, &child));
	channel = take_fd(&ours);
	return 0;
}

int refused_name_pass_on(struct context *cx, uid_t uid, const char *destination)
{
	const char *message = format(cx, "%u %s", uid, destination);

	NEED(message);
	if (channel >= 0 && waitpid(child, NULL, WNOHANG) != 0)
		close_fd(&channel);
	if (channel < 0)
		TRY(start(cx));
	if (send(channel, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return fail_errno(cx, "cannot pass on a refused name");
	return 0;
}
