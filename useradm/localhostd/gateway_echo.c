/* Pings go out by raw sockets, as Debian 12 gives ping sockets to nobody. Those get every echo
 * reply that comes to the machine, so only one with our id and from the right host is passed on. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <sys/random.h>

#include "useradm/localhostd/gateway.h"
#include "useradm/localhostd/loop.h"

enum { MOST_PINGS = 256, REPLIES_IN_TURN = 64, ID_OFFSET = 4 };
/* linux/icmp.h has it, but clashes with netinet/ip_icmp.h. */
enum { ICMP_FILTER = 1 };

static struct watch sockets[FAMILY_COUNT];
/* A ping's id on the machine is `first_id` and its place here. The oldest gives way. */
static struct flow pings[MOST_PINGS];
static size_t next_place;
static uint16_t first_id;
static uint8_t bytes[MOST_PACKET];

static void take_reply(const union socket_address *sender, uint8_t *reply, size_t length)
{
	int family = sender->any.sa_family;
	uint16_t id = 0;

	if (length < ECHO_HEADER ||
	    reply[0] != (family == AF_INET ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY))
		return;
	memcpy(&id, reply + ID_OFFSET, sizeof(id));

	uint16_t place = (uint16_t)(id - first_id);

	if (place >= MOST_PINGS || pings[place].family != family ||
	    !same_endpoint(pings[place].destination, endpoint_of(sender)))
		return;
	memcpy(reply + ID_OFFSET, &pings[place].source.port, sizeof(id));
	gateway_inject(&(struct packet){flow_reversed(pings[place]), reply, length},
		       OUTCOME_DELIVER);
}

static void on_reply(struct watch *watch, uint32_t events)
{
	(void)events;
	for (int turn = 0; turn < REPLIES_IN_TURN; turn++) {
		union socket_address sender = {0};
		ssize_t got = recvfrom(watch->fd, bytes, sizeof(bytes), 0, &sender.any,
				       &(socklen_t){sizeof(sender)});

		if (got <= 0)
			return;

		/* Only IPv4 gives its header too. */
		size_t start = sender.any.sa_family == AF_INET ? (size_t)(bytes[0] & 0xf) * 4 : 0;

		if (start < (size_t)got)
			take_reply(&sender, bytes + start, (size_t)got - start);
	}
}

/* The kernel may have no IPv6. */
void echo_open(void)
{
	const int type = SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC;
	const uint32_t replies4 = ~(1U << ICMP_ECHOREPLY);
	struct icmp6_filter replies6;

	(void)!getrandom(&first_id, sizeof(first_id), GRND_NONBLOCK);
	sockets[0] = (struct watch){socket(AF_INET, type, IPPROTO_ICMP), on_reply};
	sockets[1] = (struct watch){socket(AF_INET6, type, IPPROTO_ICMPV6), on_reply};
	/* These only spare us the machine's other ICMP. */
	ICMP6_FILTER_SETBLOCKALL(&replies6);
	ICMP6_FILTER_SETPASS(ICMP6_ECHO_REPLY, &replies6);
	(void)setsockopt(sockets[0].fd, SOL_RAW, ICMP_FILTER, &replies4, sizeof(replies4));
	(void)setsockopt(sockets[1].fd, SOL_ICMPV6, ICMP6_FILTER, &replies6, sizeof(replies6));
	for (size_t i = 0; i < FAMILY_COUNT; i++)
		if (sockets[i].fd >= 0 && !loop_add(&sockets[i], EPOLLIN))
			loop_close(&sockets[i]);
}

void echo_take(const struct packet *request)
{
	const struct flow *flow = &request->flow;
	union socket_address address;
	socklen_t size = endpoint_to_address(flow->family, flow->destination, &address);
	size_t place = 0;

	while (place < MOST_PINGS && !same_flow(&pings[place], flow))
		place++;
	if (place == MOST_PINGS) {
		place = next_place++ % MOST_PINGS;
		pings[place] = *flow;
	}

	uint16_t id = (uint16_t)(first_id + place);

	memcpy(bytes, request->segment, request->length);
	memcpy(bytes + ID_OFFSET, &id, sizeof(id));
	/* For IPv6, the kernel writes its own. */
	icmp_set_checksum(bytes, request->length);
	if (sendto(sockets[flow->family == AF_INET6].fd, bytes, request->length, 0, &address.any,
		   size) < 0 &&
	    errno != EAGAIN)
		gateway_inject(request, OUTCOME_PROHIBITED);
}
