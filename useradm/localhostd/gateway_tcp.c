/* The namespace's rules drop a SYN, and give us a copy. We connect on the machine, and then send
 * the SYN again, marked with the outcome: it is led to our listener, or refused. So the project's
 * connect() succeeds or fails as ours did. */
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/os/file.h"
#include "useradm/localhostd/gateway.h"
#include "useradm/localhostd/loop.h"
#include "useradm/localhostd/stream.h"

/* linux/netfilter_ipv4.h has it, but clashes with netinet/in.h. IPv6 has the same number. */
enum { SO_ORIGINAL_DST = 80 };
enum { MOST_CALLS = 4096, ACCEPTS_IN_TURN = 64, HANDSHAKE_MS = 10000, MOST_SYN = 2 * KIB };

/* A connection that the project is still waiting for. */
struct call {
	struct watch watch;
	struct packet syn;
	int64_t connected_at; /* 0 until then */
	TAILQ_ENTRY(call) link;
	uint8_t segment[];
};

static TAILQ_HEAD(, call) calls = TAILQ_HEAD_INITIALIZER(calls);
static size_t call_count;
static struct rlimit descriptors;

/* Returns its socket. */
static int call_end(struct call *call)
{
	int fd = call->watch.fd;

	if (!call->connected_at)
		loop_remove(&call->watch);
	TAILQ_REMOVE(&calls, call, link);
	call_count--;
	free(call);
	return fd;
}

static void refuse(const struct packet *syn, int error)
{
	/* If the machine has nothing on that port, the project itself may. */
	if (flow_is_to_loopback(&syn->flow))
		gateway_inject(syn, OUTCOME_DELIVER);
	else if (error == ENETUNREACH || error == EADDRNOTAVAIL || error == EAFNOSUPPORT)
		gateway_inject(syn, OUTCOME_NO_ROUTE);
	else if (error == EHOSTUNREACH)
		gateway_inject(syn, OUTCOME_NO_HOST);
	else if (error != ETIMEDOUT)
		gateway_inject(syn, OUTCOME_REFUSED);
}

static void on_connected(struct watch *watch, uint32_t events)
{
	struct call *call = (struct call *)watch;
	int error = 0;

	if ((events & EPOLLERR) &&
	    getsockopt(watch->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)}) < 0)
		error = errno;
	/* These two mean that it was accepted, and closed since; what the server said still counts.
	 */
	if (error && error != ECONNRESET && error != EPIPE) {
		refuse(&call->syn, error);
		stream_reset(call_end(call));
		return;
	}
	loop_remove(watch);
	call->connected_at = clock_milliseconds();
	gateway_inject(&call->syn, OUTCOME_CONNECTED);
}

/* Returns a negative errno on failure. */
static int call_begin(const struct packet *syn)
{
	union socket_address address;
	socklen_t size = endpoint_to_address(syn->flow.family, syn->flow.destination, &address);
	SCOPED_FD fd = socket(syn->flow.family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* Each call that we take must find a second descriptor later. */
	if (fd >= 0 && (rlim_t)fd + call_count + 2 >= descriptors.rlim_cur)
		return -EMFILE;
	if (fd < 0 || (connect(fd, &address.any, size) < 0 && errno != EINPROGRESS))
		return as_failure(-errno);

	/* Data in a SYN, as with Fast Open, is sent again after the handshake. */
	size_t length = syn->length < MOST_SYN ? syn->length : MOST_SYN;
	struct call *call = malloc(sizeof(*call) + length);

	NEED(call);
	*call = (struct call){{fd, on_connected}, .syn = {syn->flow, call->segment, length}};
	memcpy(call->segment, syn->segment, length);
	if (!loop_add(&call->watch, EPOLLOUT)) {
		free(call);
		return -ENOMEM;
	}
	(void)take_fd(&fd);
	TAILQ_INSERT_TAIL(&calls, call, link);
	call_count++;
	return 0;
}

void tcp_take(const struct packet *syn)
{
	enum { SEQUENCE_OFFSET = 4 };

	for (struct call *call = TAILQ_FIRST(&calls); call; call = TAILQ_NEXT(call, link)) {
		if (!same_flow(&call->syn.flow, &syn->flow))
			continue;
		/* With another sequence number, the project has given up and used the port again.
		 */
		if (memcmp(call->segment + SEQUENCE_OFFSET, syn->segment + SEQUENCE_OFFSET,
			   sizeof(uint32_t)) != 0) {
			stream_reset(call_end(call));
			break;
		}
		if (call->connected_at)
			gateway_inject(syn, OUTCOME_CONNECTED);
		return;
	}
	/* We are not told when the project gives up. If it still waits, it sends its SYN again. */
	if (call_count == MOST_CALLS && !TAILQ_EMPTY(&calls))
		stream_reset(call_end(TAILQ_FIRST(&calls)));

	int result = call_begin(syn);

	if (result < 0)
		refuse(syn, -result);
}

/* The redirection changes the source port if it must. Any call to that destination then serves. */
static struct call *find_call(int fd, const union socket_address *peer)
{
	int family = peer->any.sa_family;
	union socket_address wanted;
	struct call *found = NULL;

	if (getsockopt(fd, family == AF_INET ? SOL_IP : SOL_IPV6, SO_ORIGINAL_DST, &wanted,
		       &(socklen_t){sizeof(wanted)}) < 0)
		return NULL;
	for (struct call *call = TAILQ_FIRST(&calls); call; call = TAILQ_NEXT(call, link)) {
		const struct flow *flow = &call->syn.flow;

		if (!call->connected_at || flow->family != family ||
		    !same_endpoint(flow->destination, endpoint_of(&wanted)))
			continue;
		if (same_endpoint(flow->source, endpoint_of(peer)))
			return call;
		found = call;
	}
	return found;
}

static void on_caller(struct watch *listener, uint32_t events)
{
	(void)events;
	for (int turn = 0; turn < ACCEPTS_IN_TURN; turn++) {
		union socket_address peer = {0};
		int fd = accept4(listener->fd, &peer.any, &(socklen_t){sizeof(peer)},
				 SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return;

		struct call *call = find_call(fd, &peer);

		if (call)
			stream_join(fd, call_end(call));
		else
			stream_reset(fd);
	}
	loop_change(listener, EPOLLIN | EPOLLET);
}

void tcp_tick(void)
{
	int64_t now = clock_milliseconds();

	for (struct call *call = TAILQ_FIRST(&calls), *next; call; call = next) {
		next = TAILQ_NEXT(call, link);
		if (call->connected_at && now - call->connected_at > HANDSHAKE_MS)
			stream_reset(call_end(call));
	}
}

int tcp_start(struct context *cx, const struct namespace *namespace)
{
	static struct watch listeners[FAMILY_COUNT];

	if (getrlimit(RLIMIT_NOFILE, &descriptors) < 0)
		return fail_errno(cx, "cannot read the limit on descriptors");
	for (size_t i = 0; i < FAMILY_COUNT; i++) {
		listeners[i] = (struct watch){namespace->listeners[i], on_caller};
		if (listeners[i].fd >= 0 && !loop_add(&listeners[i], EPOLLIN | EPOLLET))
			return fail_errno(cx, "cannot watch for connections");
	}
	return 0;
}
