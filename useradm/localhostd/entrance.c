#include "useradm/localhostd/entrance.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "lib/os/file.h"
#include "useradm/localhostd/stream.h"
#include "useradm/localhostd/worker.h"

#define STREAM_SOCKET (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define DOORWAY_EVENTS (EPOLLIN | EPOLLET)

enum {
	CALLERS_IN_TURN = 64,
	/* By this, rules.nft knows our listeners' answers. */
	PUBLISHED_TTL = 211,
};

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* A caller, while the project's listener has yet to answer. */
struct call {
	struct watch watch;
	int caller;
};

static union address loopback(int family, unsigned port)
{
	if (family == AF_INET6)
		return (union address){.ipv6 = {.sin6_family = AF_INET6,
						.sin6_port = htons((uint16_t)port),
						.sin6_addr = in6addr_loopback}};
	return (union address){.ipv4 = {.sin_family = AF_INET,
					.sin_port = htons((uint16_t)port),
					.sin_addr = {htonl(INADDR_LOOPBACK)}}};
}

static void on_answer(struct watch *watch, uint32_t events)
{
	struct call *call = (struct call *)watch;
	int inside = watch->fd;

	loop_remove(watch);
	/* One that has answered and then hung up may have sent something first. */
	if (events & EPOLLOUT) {
		stream_join(call->caller, inside);
	} else {
		stream_reset(call->caller);
		stream_reset(inside);
	}
	free(call);
}

/* The caller's own family is preferred, as the project may have a different server on each. */
static void put_through(const struct doorway *doorway, int caller)
{
	const struct entrance *entrance = doorway->entrance;
	bool by_ipv6 =
		doorway->family == AF_INET6 ? entrance->reaches_ipv6 : !entrance->reaches_ipv4;
	union address target = loopback(by_ipv6 ? AF_INET6 : AF_INET, entrance->map.project);
	int inside = inside_socket(target.any.sa_family, STREAM_SOCKET, 0);
	struct call *call = inside < 0 ? NULL : malloc(sizeof(*call));

	if (call) {
		*call = (struct call){{inside, on_answer}, caller};
		if ((connect(inside, &target.any, sizeof(target)) == 0 || errno == EINPROGRESS) &&
		    loop_add(&call->watch, EPOLLOUT))
			return;
	}
	free(call);
	close_fd(&inside);
	stream_reset(caller);
}

static void on_callers(struct watch *watch, uint32_t events)
{
	struct doorway *doorway = (struct doorway *)watch;

	(void)events;
	for (int turn = 0; turn < CALLERS_IN_TURN; turn++) {
		int caller = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		doorway->is_stalled = caller < 0 && errno != EAGAIN;
		if (caller < 0)
			return;
		put_through(doorway, caller);
	}
	loop_change(watch, DOORWAY_EVENTS);
}

static bool set_ttl(int fd, int family)
{
	const int ttl = PUBLISHED_TTL;

	if (family == AF_INET6)
		return setsockopt(fd, IPPROTO_IPV6, IPV6_UNICAST_HOPS, &ttl, sizeof(ttl)) == 0;
	return setsockopt(fd, IPPROTO_IP, IP_TTL, &ttl, sizeof(ttl)) == 0;
}

static bool doorway_bind(struct doorway *doorway, unsigned port)
{
	union address address = loopback(doorway->family, port);
	int fd = socket(doorway->family, STREAM_SOCKET, 0);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    set_ttl(fd, doorway->family) && bind(fd, &address.any, sizeof(address)) == 0) {
		doorway->watch.fd = fd;
		return true;
	}

	bool is_absent = errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL;

	close_fd(&fd);
	return is_absent && doorway->family == AF_INET6;
}

static bool doorway_listen(struct doorway *doorway)
{
	return doorway->watch.fd < 0 || (listen(doorway->watch.fd, SOMAXCONN) == 0 &&
					 loop_add(&doorway->watch, DOORWAY_EVENTS));
}

/* With only one of the two, `localhost` would be one server to some clients and another to others.
 */
struct entrance *entrance_open(unsigned port)
{
	struct entrance *entrance = calloc(1, sizeof(*entrance));

	if (!entrance)
		return NULL;

	struct doorway *ipv4 = &entrance->doorways[0];
	struct doorway *ipv6 = &entrance->doorways[1];

	entrance->map.machine = port;
	*ipv4 = (struct doorway){{-1, on_callers}, entrance, .family = AF_INET};
	*ipv6 = (struct doorway){{-1, on_callers}, entrance, .family = AF_INET6};
	if (doorway_bind(ipv4, port) && doorway_bind(ipv6, port) && doorway_listen(ipv4) &&
	    doorway_listen(ipv6))
		return entrance;
	entrance_close(entrance);
	return NULL;
}

void entrance_tick(struct entrance *entrance)
{
	for (size_t i = 0; i < COUNT(entrance->doorways); i++)
		if (entrance->doorways[i].is_stalled)
			on_callers(&entrance->doorways[i].watch, EPOLLIN);
}

void entrance_close(struct entrance *entrance)
{
	for (size_t i = 0; i < COUNT(entrance->doorways); i++)
		if (entrance->doorways[i].watch.fd >= 0)
			loop_close(&entrance->doorways[i].watch);
	free(entrance);
}
