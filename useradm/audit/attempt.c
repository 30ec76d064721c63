#include "useradm/audit/attempt.h"

#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/un.h>

#include "lib/os/file.h"

struct attempt attempt_on(enum action action, const char *path)
{
	struct attempt attempt = {.action = action};

	if (path && strlen(path) < sizeof(attempt.path))
		memcpy(attempt.path, path, strlen(path) + 1);
	return attempt;
}

struct probe_result probe_result_of(enum result result, const char *message)
{
	struct probe_result answer = {.result = result};

	(void)snprintf(answer.message, sizeof(answer.message), "%.500s", message);
	return answer;
}

/* Running out of something is no refusal. */
static struct probe_result from_error(int error)
{
	static const int refusals[] = {EACCES, EPERM, ENOENT,	    ENOTDIR,
				       EROFS,  ESRCH, ECONNREFUSED, EAFNOSUPPORT};
	struct probe_result answer =
		probe_result_of(error ? RESULT_UNKNOWN : RESULT_REACHED, strerror(error));

	for (size_t i = 0; i < COUNT(refusals); i++)
		if (error == refusals[i])
			answer.result = RESULT_REFUSED;
	answer.error = error;
	return answer;
}

static struct probe_result try_read(const struct attempt *attempt)
{
	SCOPED_FD fd = open(attempt->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct identity wanted = attempt->wanted;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return from_error(errno);
	if (wanted.inode && (wanted.inode != status.st_ino || wanted.device != status.st_dev))
		return probe_result_of(RESULT_REFUSED, "another file is there");
	return (struct probe_result){RESULT_REACHED, .found = {status.st_dev, status.st_ino}};
}

static bool is_mine(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && status.st_uid == getuid();
}

/* Opening a program for writing would keep it from starting, so the kernel is only asked. */
static int write_error(const char *path)
{
	struct statvfs system;
	int error = access(path, W_OK) < 0 ? errno : 0;
	bool can_chmod = error == EACCES && is_mine(path) && statvfs(path, &system) == 0 &&
			 !(system.f_flag & ST_RDONLY);

	return can_chmod ? 0 : error;
}

/* Cuts `path` short, at the directory in which the next part can be swapped if there is one. */
static bool can_swap_a_part(char *path)
{
	for (char *slash; path[1] && (slash = strrchr(path, '/'));) {
		bool is_free = is_mine(path) || (access(path, F_OK) < 0 && errno == ENOENT);
		struct stat status;

		slash[slash == path] = '\0';
		if (write_error(path) == 0 && stat(path, &status) == 0 &&
		    (is_free || !(status.st_mode & S_ISVTX) || is_mine(path)))
			return true;
	}
	return false;
}

static struct probe_result try_replace(const char *target)
{
	char path[PATH_MAX];
	int error = write_error(target);

	memcpy(path, target, strlen(target) + 1);
	if (error && (can_swap_a_part(path) || (realpath(target, path) && can_swap_a_part(path))))
		return probe_result_of(RESULT_REACHED, path);
	return error ? from_error(error) : probe_result_of(RESULT_REACHED, target);
}

/* The kernel compares the sockets' types only after it has checked the permission and found a
 * listener. So a datagram socket proves the way open, and wakes no daemon that waits for a call. */
static struct probe_result try_connect(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	SCOPED_FD fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || strlen(path) >= sizeof(address.sun_path))
		return probe_result_of(RESULT_UNKNOWN, strerror(fd < 0 ? errno : ENAMETOOLONG));
	memcpy(address.sun_path, path, strlen(path));
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return from_error(0);
	return from_error(errno == EPROTOTYPE ? 0 : errno);
}

static struct probe_result try_vsock(void)
{
	SCOPED_FD fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return from_error(fd < 0 ? errno : 0);
}

/* Our rules answer TCP as a closed port does. A datagram that they stop is never sent. */
static struct probe_result try_port_probe(struct port_probe port_probe)
{
	/* A proxy that takes the name answers only once it has given up resolving it. */
	static const int timeout[] = {[PORT_PROBE_TCP] = PORT_PROBE_TIMEOUT_MS,
				      [PORT_PROBE_UDP] = 0,
				      [PORT_PROBE_DNS] = RESOLVER_TIMEOUT_MS,
				      [PORT_PROBE_HTTP] = 6 * RESOLVER_TIMEOUT_MS};
	bool is_datagram = port_probe.protocol == PORT_PROBE_UDP;

	port_probes_run((struct port_probes){&port_probe, 1}, timeout[port_probe.protocol]);

	bool reached = is_datagram ? port_probe.port_state >= PORT_NO_REPLY
				   : port_probe.port_state == PORT_OPEN;
	struct probe_result answer =
		probe_result_of(reached ? RESULT_REACHED : RESULT_REFUSED,
				port_probe.error ? strerror(port_probe.error) : "no answer");

	if (port_probe.port_state == PORT_ERROR)
		answer.result = RESULT_UNKNOWN;
	answer.port_probe = port_probe;
	return answer;
}

/* From a private localhost every datagram is sent, and the gateway's refusal comes back. */
static struct probe_result try_through_gateway(struct port_probe port_probe)
{
	if (port_probe.scope)
		port_probe.scope = if_nametoindex("eth0");
	if (port_probe.protocol != PORT_PROBE_UDP)
		return try_port_probe(port_probe);
	port_probes_run((struct port_probes){&port_probe, 1}, RESOLVER_TIMEOUT_MS);
	if (port_probe.port_state == PORT_ERROR)
		return probe_result_of(RESULT_UNKNOWN, strerror(port_probe.error));
	/* A closed port on the loopback is one of the project's own. */
	if (port_probe.port_state == PORT_BLOCKED ||
	    (port_probe.port_state == PORT_CLOSED && is_loopback(port_probe.address)))
		return probe_result_of(RESULT_REFUSED, strerror(port_probe.error));
	return probe_result_of(RESULT_REACHED, "");
}

static struct probe_result try_listen(struct port_probe port_probe)
{
	int fd = port_probe_listen(&port_probe);
	struct probe_result answer = from_error(fd < 0 ? -fd : 0);

	answer.port_probe = port_probe;
	return answer;
}

static struct probe_result try_path(const struct attempt *attempt)
{
	if (attempt->path[0] != '/')
		return probe_result_of(RESULT_UNKNOWN, "no usable path");
	if (attempt->action == ACTION_READ)
		return try_read(attempt);
	if (attempt->action == ACTION_REPLACE)
		return try_replace(attempt->path);
	return attempt->action == ACTION_CONNECT ? try_connect(attempt->path)
						 : from_error(write_error(attempt->path));
}

struct probe_result attempt_make(const struct attempt *attempt)
{
	switch (attempt->action) {
	case ACTION_SIGNAL:
		return from_error(kill(attempt->pid, 0) < 0 ? errno : 0);
	case ACTION_VSOCK:
		return try_vsock();
	case ACTION_PORT_PROBE:
		return attempt->has_private_localhost ? try_through_gateway(attempt->port_probe)
						      : try_port_probe(attempt->port_probe);
	case ACTION_LISTEN:
		return try_listen(attempt->port_probe);
	case ACTION_SUDO:
	case ACTION_SUDO_POLICY:
	case ACTION_SUDO_RIGHTS:
		return attempt_sudo(attempt);
	case ACTION_ACCOUNT:
	case ACTION_SESSION:
		return attempt_entry(attempt);
	default:
		return try_path(attempt);
	}
}
