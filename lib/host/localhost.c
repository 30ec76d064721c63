#include "lib/host/localhost.h"

#include <sys/socket.h>

#include "lib/base/clock.h"
#include "lib/host/daemon.h"
#include "lib/host/netd.h"
#include "lib/os/file.h"

enum { TIMEOUT = 15, ATTEMPTS = 100, PAUSE_MS = 20 };

/* The answer is what went wrong, which may be nothing, and a NUL. */
int localhost_ask(struct context *cx, uid_t uid, enum localhost_question question)
{
	const char *path = format(cx, LOCALHOST_SOCKET, uid);
	SCOPED_FD fd = path ? socket_connect(cx, path, TIMEOUT) : -ENOMEM;
	char failure[KIB] = "";
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = {.msg_iov = &(struct iovec){failure, sizeof(failure) - 1},
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};
	int namespace = 0;

	TRY(fd == -ENOENT ? -ECONNREFUSED : fd);
	errno = 0;
	if (send(fd, &(char){(char)question}, 1, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recvmsg(fd, &message, MSG_CMSG_CLOEXEC)) <= 0)
		return errno == EAGAIN ? fail(cx, ETIMEDOUT,
					      "'localhostd %u' gave no answer in %d s; end it, and "
					      "try again",
					      uid, TIMEOUT)
				       : fail(cx, ECONNREFUSED, "localhostd does not run");
	if (*failure || (question == LOCALHOST_JOIN && !CMSG_FIRSTHDR(&message)))
		return fail(cx, EIO, "%s", *failure ? failure : "too many files are open");
	if (question == LOCALHOST_JOIN)
		memcpy(&namespace, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(namespace));
	return namespace;
}

/* Several may try to start one at once, or meet one that is just ending. */
int localhost_ensure(struct context *cx, uid_t uid, enum localhost_question question)
{
	const char *number = format(cx, "%u", uid);
	int result = number ? localhost_ask(cx, uid, question) : -ENOMEM;

	for (int attempt = 0; result == -ECONNREFUSED && attempt < ATTEMPTS; attempt++) {
		TRY(attempt ? clock_sleep(PAUSE_MS) : 0);
		TRY(daemon_start(cx, WORDS(LOCALHOSTD_FILE, number), -1, -1));
		result = localhost_ask(cx, uid, question);
	}
	return result;
}
