/* The two ways in which a project acts as an id of its range. */
#include <grp.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "lib/host/netd.h"
#include "lib/os/id_map.h"
#include "lib/os/run.h"
#include "useradm/audit/agent.h"

/* Any would do. This is not the first, which the rules' sets hold as it is. */
enum { OFFSET = 1000 };

static int map_parent(int socket, pid_t parent, uid_t uid, id_t first)
{
	SCOPED_CONTEXT cx = {0};
	const char *ids = id_map_of_project(&cx, uid, first);
	const char *groups = ids ? format(&cx, "%s%d %d 1\n", ids, PROBE_GID, PROBE_GID) : NULL;
	char byte = 0;

	return !groups || read(socket, &byte, 1) != 1 ||
	       id_maps_write(&cx, parent, ids, groups) < 0;
}

/* Only a process outside the namespace can map more than one id. The namespace is root's, so the
 * project has no power over it. */
static int enter_namespace(struct context *cx, uid_t uid, id_t first)
{
	pid_t self = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(cx, "cannot make a socket");

	SCOPED_FD ours = ends[0];
	pid_t pid = fork();

	if (pid == 0) {
		close_fd(&ours);
		_exit(map_parent(ends[1], self, uid, first));
	}
	close_fd(&ends[1]);
	if (pid < 0 || unshare(CLONE_NEWUSER) < 0 || write(ours, "", 1) != 1 ||
	    prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0)
		return fail_errno(cx, "cannot make a user namespace");
	return job_wait(cx, pid) == 0 ? 0 : fail(cx, EIO, "cannot map the project's range");
}

int become_subuid(struct context *cx, uid_t uid, id_t first, bool in_namespace)
{
	id_t id = first + OFFSET;

	if (setgroups(0, NULL) < 0)
		return fail_errno(cx, "cannot become uid %u", id);
	if (in_namespace)
		TRY(enter_namespace(cx, uid, first));
	if (setresgid(id, id, PROBE_GID) < 0 || setresuid(id, id, id) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(cx, "cannot become uid %u", id);
	return 0;
}
