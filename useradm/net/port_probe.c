#include "useradm/net/port_probe.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <time.h>

#include "lib/base/clock.h"
#include "lib/host/netd.h"
#include "lib/os/file.h"

enum { AT_ONCE = 128, DNS_HEADER = 12, DNS_ANSWER_COUNT = 7 };

static const char dns_query[] = "ua\1\0\0\1\0\0\0\0\0\0\15useradm-audit\7invalid\0\0\1\0\1";
static const char http_request[] = "HEAD / HTTP/1.0\r\nHost: " AUDIT_NAME "\r\n\r\n";

union address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

int port_probes_add(struct context *cx, struct port_probes *probes, struct port_probe probe)
{
	struct port_probe *items = grow(cx, probes->items, probes->count, sizeof(probe));

	NEED(items);
	items[probes->count++] = probe;
	probes->items = items;
	return 0;
}

static bool is_stream(const struct port_probe *probe)
{
	return probe->protocol == PORT_PROBE_TCP || probe->protocol == PORT_PROBE_HTTP;
}

static union address address_of(const struct port_probe *probe)
{
	union address address = {.six = {.sin6_family = (sa_family_t)probe->address.family,
					 .sin6_port = htons((uint16_t)probe->port)}};

	if (probe->address.family == AF_INET) {
		memcpy(&address.four.sin_addr, probe->address.bytes, sizeof(struct in_addr));
		return address;
	}
	memcpy(&address.six.sin6_addr, probe->address.bytes, sizeof(struct in6_addr));
	address.six.sin6_scope_id = probe->scope;
	return address;
}

/* The rules apply to such a socket, but its packets do not count as the project's. */
static int open_quiet_socket(const struct port_probe *probe)
{
	int type = (is_stream(probe) ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC;
	gid_t usual = (gid_t)setfsgid(PROBE_GID);
	int fd = socket(probe->address.family, type, 0);
	int cause = errno;

	(void)setfsgid(usual);
	return fd < 0 ? -cause : fd;
}

int port_probe_listen(struct port_probe *probe)
{
	union address address = address_of(probe);
	socklen_t size = sizeof(address);
	SCOPED_FD fd = open_quiet_socket(probe);

	TRY(fd);
	if (bind(fd, &address.any, size) < 0 || (is_stream(probe) && listen(fd, SOMAXCONN) < 0) ||
	    getsockname(fd, &address.any, &size) < 0)
		return -errno;
	probe->port = ntohs(address.six.sin6_port);
	return take_fd(&fd);
}

static enum port_state port_state_of(int error)
{
	switch (error) {
	case 0:
		return PORT_OPEN;
	case ECONNREFUSED:
	case ECONNRESET:
		return PORT_CLOSED;
	case EPERM:
	case EACCES:
	case ENETUNREACH:
	case EHOSTUNREACH:
		return PORT_BLOCKED;
	default:
		return PORT_ERROR;
	}
}

static void finish(struct port_probe *probe, struct pollfd *polled, int error)
{
	probe->error = error;
	probe->port_state = port_state_of(error);
	close_fd(&polled->fd);
}

static void send_request(struct port_probe *probe, struct pollfd *polled)
{
	const char *bytes = probe->protocol == PORT_PROBE_DNS ? dns_query : http_request;
	size_t length =
		probe->protocol == PORT_PROBE_DNS ? sizeof(dns_query) : sizeof(http_request);

	polled->events = POLLIN;
	if (send(polled->fd, bytes, probe->protocol == PORT_PROBE_UDP ? 0 : length - 1,
		 MSG_NOSIGNAL) < 0)
		finish(probe, polled, errno);
}

static void begin(struct port_probe *probe, struct pollfd *polled)
{
	union address address = address_of(probe);

	*probe = (struct port_probe){probe->protocol, probe->address, probe->scope, probe->port,
				     .port_state = PORT_NO_REPLY};
	*polled = (struct pollfd){is_cloud_metadata(probe->address) ? -EOPNOTSUPP
								    : open_quiet_socket(probe),
				  .events = POLLOUT};
	if (polled->fd < 0) {
		finish(probe, polled, -polled->fd);
	} else if (connect(polled->fd, &address.any, sizeof(address)) < 0 && errno != EINPROGRESS) {
		finish(probe, polled, errno);
		probe->is_unroutable = probe->port_state == PORT_BLOCKED;
	} else if (!is_stream(probe)) {
		send_request(probe, polled);
	}
}

/* The query has no additional section, so an address, if there is one, ends the reply. */
static void read_reply(struct port_probe *probe, struct pollfd *polled)
{
	char reply[512] = "";
	ssize_t length = recv(polled->fd, reply, sizeof(reply) - 1, 0);

	finish(probe, polled, length < 0 ? errno : 0);
	if (probe->protocol == PORT_PROBE_DNS && length > DNS_HEADER && reply[DNS_ANSWER_COUNT])
		probe->answer = range_of(AF_INET, reply + length - sizeof(struct in_addr));
	if (probe->protocol == PORT_PROBE_HTTP && starts_with(reply, "HTTP/1."))
		probe->status = (int)strtol(reply + strlen("HTTP/1.x"), NULL, 10);
}

static void advance(struct port_probe *probe, struct pollfd *polled)
{
	int error = 0;
	socklen_t size = sizeof(error);

	if (getsockopt(polled->fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
		error = errno;
	if (error || probe->protocol == PORT_PROBE_TCP)
		finish(probe, polled, error);
	else if (polled->events == POLLOUT)
		send_request(probe, polled);
	else
		read_reply(probe, polled);
}

static void run_batch(struct port_probe *probes, size_t count, int milliseconds)
{
	struct pollfd poll_fds[AT_ONCE];
	int64_t deadline = clock_milliseconds() + milliseconds;

	for (size_t i = 0; i < count; i++)
		begin(&probes[i], &poll_fds[i]);
	for (;;) {
		int64_t left = deadline - clock_milliseconds();
		bool is_waiting = false;

		for (size_t i = 0; i < count; i++)
			is_waiting |= poll_fds[i].fd >= 0;
		if (!is_waiting || poll(poll_fds, count, left > 0 ? (int)left : 0) <= 0)
			break;
		for (size_t i = 0; i < count; i++)
			if (poll_fds[i].revents)
				advance(&probes[i], &poll_fds[i]);
	}
	for (size_t i = 0; i < count; i++)
		close_fd(&poll_fds[i].fd);
}

void port_probes_run(struct port_probes probes, int milliseconds)
{
	for (size_t done = 0; done < probes.count; done += AT_ONCE)
		run_batch(probes.items + done,
			  probes.count - done < AT_ONCE ? probes.count - done : AT_ONCE,
			  milliseconds);
}

const char *port_probe_text(struct context *cx, const struct port_probe *probe)
{
	const char *address = range_address(cx, probe->address);
	const char *text =
		address ? format(cx,
				 probe->address.family == AF_INET ? "%s:%u by %s" : "[%s]:%u by %s",
				 address, probe->port, is_stream(probe) ? "TCP" : "UDP")
			: NULL;

	return text ? text : "an address";
}
