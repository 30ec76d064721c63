#include "useradm/accounts/connections.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/pidfd.h>

#include "lib/os/file.h"
#include "lib/os/subid.h"
#include "useradm/accounts/processes.h"

/* Connecting a socket to no address resets it, for everyone who has it open. */
static int reset_if_connected(struct context *cx, int fd, uid_t uid)
{
	const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
	struct tcp_info info = {0};
	socklen_t size = sizeof(info);
	struct stat status;

	if (fstat(fd, &status) < 0 || !id_belongs_to(status.st_uid, uid) ||
	    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) < 0 ||
	    info.tcpi_state == TCP_LISTEN || info.tcpi_state == TCP_CLOSE)
		return 0;
	if (connect(fd, &nowhere, sizeof(nowhere)) < 0)
		return fail_errno(cx, "cannot reset a connection");
	return 0;
}

/* By the link's text, since stat() would wait on a file system that the project may serve. */
static bool may_be_socket(int descriptors, const char *number)
{
	char target[sizeof("socket:")] = "";

	return readlinkat(descriptors, number, target, sizeof(target) - 1) < 0 ||
	       same(target, "socket:");
}

/* A process that has ended, or has closed a descriptor meanwhile, needs nothing more. */
static int reset_in_process(struct context *cx, pid_t pid, uid_t uid)
{
	const char *path = format(cx, "/proc/%d/fd", pid);
	struct words numbers = {0};

	NEED(path);

	SCOPED_FD process = pidfd_open(pid, 0);
	SCOPED_FD descriptors = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (process < 0 || descriptors < 0 || directory_list(cx, descriptors, ".", &numbers) < 0)
		return 0;
	for (size_t i = 0; i < numbers.count; i++) {
		if (!may_be_socket(descriptors, numbers.items[i]))
			continue;

		SCOPED_FD fd = pidfd_getfd(process, (int)strtol(numbers.items[i], NULL, 10), 0);

		if (fd >= 0)
			TRY(reset_if_connected(cx, fd, uid));
		else if (errno != ESRCH && errno != EBADF)
			return fail_errno(cx, "cannot reach the sockets of process %d", pid);
	}
	return 0;
}

int connections_reset(struct context *cx, uid_t uid)
{
	struct words processes = {0};
	int failure = 0;

	TRY(processes_list(cx, uid, false, &processes));
	for (size_t i = 0; i < processes.count; i++) {
		SCOPED_CONTEXT one = {0};

		if (reset_in_process(&one, (pid_t)strtol(processes.items[i], NULL, 10), uid) < 0)
			failure = fail(cx, EIO, "%s", one.error);
	}
	return failure;
}
