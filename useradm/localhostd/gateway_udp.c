/* Each pair of a project's port and a destination has a connected socket on the machine, so that
 * nobody but that destination can send anything in. */
#include <netinet/udp.h>

#include "lib/base/clock.h"
#include "lib/os/file.h"
#include "lib/syntax/destination.h"
#include "useradm/localhostd/gateway.h"
#include "useradm/localhostd/loop.h"

enum { MOST_PEERS = 1024, ANSWERS_IN_TURN = 64, IDLE_MS = 180000, QUERY_IDLE_MS = 30000 };

struct peer {
	struct watch watch;
	struct flow flow; /* its family is 0 while the place is free */
	int64_t used_at;
};

static struct peer peers[MOST_PEERS];

static void peer_end(struct peer *peer)
{
	if (peer->flow.family)
		loop_close(&peer->watch);
	*peer = (struct peer){0};
}

/* The bytes begin with room for the header. */
static void inject(struct flow flow, uint8_t *bytes, size_t length, enum outcome outcome)
{
	struct udphdr header = {.source = flow.source.port,
				.dest = flow.destination.port,
				.len = htons((uint16_t)length)};

	memcpy(bytes, &header, sizeof(header));
	gateway_inject(&(struct packet){flow, bytes, length}, outcome);
}

/* The kernel tells a UDP socket of these two, and not that there is no route. */
static enum outcome refusal_for(int error)
{
	return error == ECONNREFUSED ? OUTCOME_REFUSED : OUTCOME_PROHIBITED;
}

static void on_answer(struct watch *watch, uint32_t events)
{
	static uint8_t bytes[UDP_HEADER + MOST_PACKET];
	struct peer *peer = (struct peer *)watch;

	(void)events;
	for (int turn = 0; turn < ANSWERS_IN_TURN; turn++) {
		ssize_t got = recv(watch->fd, bytes + UDP_HEADER, MOST_PACKET, 0);

		if (got < 0 && errno != EAGAIN && errno != EMSGSIZE)
			inject(peer->flow, bytes, UDP_HEADER, refusal_for(errno));
		if (got < 0)
			return;
		peer->used_at = clock_milliseconds();
		inject(flow_reversed(peer->flow), bytes, UDP_HEADER + (size_t)got, OUTCOME_DELIVER);
	}
}

/* In a full table, it takes the place of the one that has been idle longest. */
static struct peer *peer_for(const struct flow *flow)
{
	struct peer *oldest = peers;
	union socket_address address;

	for (struct peer *peer = peers; peer < peers + MOST_PEERS; peer++) {
		if (same_flow(&peer->flow, flow))
			return peer;
		if (peer->used_at < oldest->used_at)
			oldest = peer;
	}
	peer_end(oldest);

	socklen_t size = endpoint_to_address(flow->family, flow->destination, &address);
	int fd = socket(flow->family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	*oldest = (struct peer){{fd, on_answer}, .flow = *flow};
	if (fd >= 0 && connect(fd, &address.any, size) == 0 && loop_add(&oldest->watch, EPOLLIN))
		return oldest;
	peer_end(oldest);
	return NULL;
}

/* Returns 0, or why it was refused. One that there is no room for is just lost. */
static int forward(const struct peer *peer, const struct packet *datagram)
{
	int fd = peer->watch.fd;
	int error = 0;

	if (send(fd, datagram->segment + UDP_HEADER, datagram->length - UDP_HEADER, 0) < 0)
		return errno == EAGAIN || errno == ENOBUFS || errno == EMSGSIZE ? 0 : errno;
	/* On the machine's loopback, a refusal is there by now. */
	if (flow_is_to_loopback(&peer->flow))
		(void)getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
	return error;
}

void udp_take(const struct packet *datagram)
{
	struct peer *peer = peer_for(&datagram->flow);
	int error = peer ? forward(peer, datagram) : ENETUNREACH;

	if (!error) {
		peer->used_at = clock_milliseconds();
		return;
	}
	/* The next one gets a new socket, and so the address that the machine has then. */
	if (peer)
		peer_end(peer);
	/* If the machine has nothing on that port, the project itself may. */
	gateway_inject(datagram,
		       flow_is_to_loopback(&datagram->flow) ? OUTCOME_DELIVER : refusal_for(error));
}

void udp_tick(void)
{
	int64_t now = clock_milliseconds();

	for (struct peer *peer = peers; peer < peers + MOST_PEERS; peer++) {
		bool is_query = peer->flow.destination.port == htons(PORT_DNS);

		if (peer->flow.family && now - peer->used_at > (is_query ? QUERY_IDLE_MS : IDLE_MS))
			peer_end(peer);
	}
}
