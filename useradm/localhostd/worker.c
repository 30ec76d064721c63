#include "useradm/localhostd/worker.h"

#include <grp.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lib/host/netd.h"
#include "lib/os/file.h"
#include "lib/os/member.h"
#include "lib/os/syscall_filter.h"
#include "useradm/localhostd/loop.h"
#include "useradm/localhostd/stream.h"
#include "useradm/netd/seccomp.h"

#ifdef SYS_setresuid32
#define ID_CALL(name) SYS_##name##32
#else
#define ID_CALL(name) SYS_##name
#endif

static const struct worker_kind *own_kind;
static struct watch channel_watch;

/* A namespace is a thread's, while descriptors are the process's. */
static struct {
	const struct namespace *namespace;
	sem_t asked;
	sem_t answered;
	int domain;
	int type;
	int protocol;
	int result; /* a descriptor, or a negative errno */
} inside;

/* The machine's abstract Unix sockets and vsock stay closed, even to a worker that is subverted. */
static int allow_only_ip_sockets(struct context *cx)
{
	struct sock_filter code[] = {
		LOAD(FIELD(nr)),
		JUMP(SYS_socket, 0, 5),
		LOAD(LOW_HALF(0)),
		JUMP(AF_INET, 3, 0),
		JUMP(AF_INET6, 2, 0),
		JUMP(AF_NETLINK, 1, 0),
		RETURN(SECCOMP_RET_ERRNO | EAFNOSUPPORT),
		RETURN(SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(code), code}) < 0)
		return fail_errno(cx, "cannot filter system calls");
	return 0;
}

/* Not setfsuid(), by which it could shed the project's rules. */
static int filter_calls(struct context *cx)
{
	static const uint32_t calls[] = {
		SYS_read,
		SYS_write,
		SYS_splice,
		SYS_close,
		SYS_socket,
		SYS_connect,
		SYS_bind,
		SYS_listen,
		SYS_accept4,
		SYS_shutdown,
		SYS_sendto,
		SYS_recvfrom,
		SYS_sendmsg,
		SYS_recvmsg,
		SYS_getsockopt,
		SYS_setsockopt,
		SYS_getsockname,
		SYS_ioctl,
		SYS_epoll_ctl,
		SYS_epoll_pwait,
		SYS_brk,
		SYS_munmap,
		SYS_mremap,
		SYS_madvise,
		SYS_futex,
		SYS_clock_gettime,
		SYS_restart_syscall,
		SYS_exit_group,
		ID_CALL(setfsgid),
#ifdef SYS_mmap2
		SYS_mmap2,
		SYS_send,
		SYS_recv,
		SYS_clock_gettime64,
#else
		SYS_mmap,
#endif
	};

	TRY(allow_only_ip_sockets(cx));
	return seccomp_allow_only(cx, calls, COUNT(calls));
}

/* Of this thread alone, so by the bare system calls. A raw socket takes its uid when it is made, so
 * `open_raw` comes after the change of fsuid. */
static int drop_privilege(struct context *cx, uid_t uid, void (*open_raw)(void))
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	const uint32_t needed = 1U << CAP_SETUID | 1U << CAP_SETGID | 1U << CAP_NET_RAW;
	struct __user_cap_data_struct some[_LINUX_CAPABILITY_U32S_3] = {{needed, needed, 0}};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 ||
	    syscall(ID_CALL(setresgid), uid, NOBODY, PROBE_GID) < 0 ||
	    syscall(ID_CALL(setresuid), NOBODY, NOBODY, NOBODY) < 0 ||
	    syscall(SYS_capset, &header, some) < 0)
		return fail_errno(cx, "cannot give up root");
	/* They report no failure, and return the id from before. */
	(void)setfsgid(uid);
	(void)setfsuid(uid);
	if ((uid_t)setfsuid(uid) != uid || (gid_t)setfsgid(uid) != uid)
		return fail(cx, EPERM, "cannot take the uid %u", uid);
	if (open_raw)
		open_raw();
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(cx, "cannot give up root");
	return 0;
}

static void *make_inside_sockets(void *unused)
{
	struct context cx = {0};

	if (setns(inside.namespace->fd, CLONE_NEWNET) < 0 ||
	    drop_privilege(&cx, inside.namespace->uid, NULL) < 0 || filter_calls(&cx) < 0)
		_exit(EXIT_FAILURE);
	while (sem_post(&inside.answered) == 0 &&
	       TEMP_FAILURE_RETRY(sem_wait(&inside.asked)) == 0) {
		int fd = socket(inside.domain, inside.type, inside.protocol);

		inside.result = fd < 0 ? -errno : fd;
	}
	_exit(EXIT_FAILURE);
	return unused;
}

int inside_socket(int domain, int type, int protocol)
{
	inside.domain = domain;
	inside.type = type;
	inside.protocol = protocol;
	if (sem_post(&inside.asked) < 0 || TEMP_FAILURE_RETRY(sem_wait(&inside.answered)) < 0)
		return -1;
	if (inside.result >= 0)
		return inside.result;
	errno = -inside.result;
	return -1;
}

static int start_inside_thread(struct context *cx, const struct namespace *namespace)
{
	pthread_t thread;

	inside.namespace = namespace;
	if (sem_init(&inside.asked, 0, 0) < 0 || sem_init(&inside.answered, 0, 0) < 0 ||
	    pthread_create(&thread, NULL, make_inside_sockets, NULL) != 0 ||
	    TEMP_FAILURE_RETRY(sem_wait(&inside.answered)) < 0)
		return fail(cx, EAGAIN, "cannot start a thread");
	return 0;
}

/* An empty message is a sign of life. Any other says why the worker ends. */
static void tell(const char *text)
{
	(void)!send(channel_watch.fd, text, strlen(text) + 1, MSG_DONTWAIT);
}

static void on_description(struct watch *watch, uint32_t events)
{
	static char text[MOST_DESCRIPTION + 1];

	(void)events;
	if (recv(watch->fd, text, MOST_DESCRIPTION, 0) <= 0)
		_exit(EXIT_FAILURE);
	own_kind->configure(text);
}

static void tick(void)
{
	tell("");
	streams_tick();
	if (own_kind->tick)
		own_kind->tick();
}

static int run(struct context *cx, const struct namespace *namespace)
{
	if (setgroups(0, NULL) < 0 || prctl(PR_SET_NAME, own_kind->name) < 0)
		return fail_errno(cx, "cannot give up root");
	TRY(loop_open(cx));
	TRY(streams_open(cx));
	if (own_kind->uses_inside_socket)
		TRY(start_inside_thread(cx, namespace));
	TRY(drop_privilege(cx, namespace->uid, own_kind->open_raw));
	if (!loop_add(&channel_watch, EPOLLIN))
		return fail_errno(cx, "cannot listen to localhostd");
	TRY(own_kind->start(cx, namespace));
	TRY(filter_calls(cx));
	return loop_run(cx, tick);
}

static bool is_for_workers(const struct namespace *namespace, int fd)
{
	for (size_t i = 0; i < FAMILY_COUNT; i++) {
		for (size_t j = 0; j < OUTCOME_COUNT; j++)
			if (fd == namespace->injectors[i][j])
				return true;
		if (fd == namespace->listeners[i])
			return true;
	}
	return fd == namespace->fd || fd == namespace->packets ||
	       fd == namespace->missed_calls[1] || fd == channel_watch.fd;
}

static int close_the_rest(struct context *cx, const struct namespace *namespace)
{
	struct words numbers = {0};

	TRY(directory_list(cx, AT_FDCWD, "/proc/self/fd", &numbers));
	for (size_t i = 0; i < numbers.count; i++) {
		int fd = (int)strtol(numbers.items[i], NULL, 10);

		if (fd > STDERR_FILENO && !is_for_workers(namespace, fd))
			close_fd(&fd);
	}
	return 0;
}

void worker_run(const struct worker_kind *kind, const struct namespace *namespace, int channel)
{
	struct context cx = {0};
	sigset_t none;

	own_kind = kind;
	channel_watch = (struct watch){channel, on_description};
	if (sigemptyset(&none) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
	    (close_the_rest(&cx, namespace) < 0 || run(&cx, namespace) < 0))
		tell(cx.error);
	_exit(EXIT_FAILURE);
}
