/* Pings go out by raw sockets, as Debian 12 gives ping sockets to nobody. Those get every echo
 * reply that comes to the machine, so only one with our id and from the right host is passed on. */
#include <linux/filter.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <sys/random.h>

#include "useradm/localhostd/gateway.h"
#include "useradm/localhostd/loop.h"

enum { MOST_PINGS = UINT8_MAX + 1, REPLIES_IN_TURN = 64, ID_OFFSET = 4 };

static struct watch sockets[FAMILY_COUNT];
/* The two bytes of a ping's id on the machine are `tag` and its place here. The oldest gives way.
 */
static struct flow pings[MOST_PINGS];
static size_t next_place;
static uint8_t tag;
static uint8_t bytes[MOST_PACKET];

static void take_reply(const union socket_address *sender, uint8_t *reply, size_t length)
{
	int family = sender->any.sa_family;

	if (length < ECHO_HEADER ||
	    reply[0] != (family == AF_INET ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY))
		return;

	uint8_t place = reply[ID_OFFSET + 1];

	if (reply[ID_OFFSET] != tag || pings[place].family != family ||
	    !same_endpoint(pings[place].destination, endpoint_of(sender)))
		return;
	memcpy(reply + ID_OFFSET, &pings[place].source.port, sizeof(uint16_t));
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

/* Without the filter, each answer to one project's flood would wake every other's gateway. */
static void open_family(struct watch *watch, int family, int protocol)
{
	const uint16_t past_header = family == AF_INET ? BPF_B | BPF_MSH : BPF_IMM;
	struct sock_filter code[] = {
		BPF_STMT(BPF_LDX | past_header, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_IND, ID_OFFSET),
		BPF_JUMP(BPF_JMP | BPF_JEQ, tag, 0, 1),
		BPF_STMT(BPF_RET, UINT32_MAX),
		BPF_STMT(BPF_RET, 0),
	};

	/* The kernel may have no IPv6. */
	*watch = (struct watch){socket(family, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol),
				on_reply};
	if (watch->fd < 0)
		return;
	(void)setsockopt(watch->fd, SOL_SOCKET, SO_ATTACH_FILTER,
			 &(struct sock_fprog){COUNT(code), code}, sizeof(struct sock_fprog));
	if (!loop_add(watch, EPOLLIN))
		loop_close(watch);
}

void echo_open(void)
{
	(void)!getrandom(&tag, sizeof(tag), GRND_NONBLOCK);
	open_family(&sockets[0], AF_INET, IPPROTO_ICMP);
	open_family(&sockets[1], AF_INET6, IPPROTO_ICMPV6);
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
	memcpy(bytes, request->segment, request->length);
	bytes[ID_OFFSET] = tag;
	bytes[ID_OFFSET + 1] = (uint8_t)place;
	/* For IPv6, the kernel writes its own. */
	icmp_set_checksum(bytes, request->length);
	if (sendto(sockets[flow->family == AF_INET6].fd, bytes, request->length, 0, &address.any,
		   size) < 0 &&
	    errno != EAGAIN)
		gateway_inject(request, OUTCOME_PROHIBITED);
}
