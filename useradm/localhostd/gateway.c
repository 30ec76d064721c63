#include "useradm/localhostd/gateway.h"

#include <linux/netfilter/nfnetlink_log.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "lib/host/netd.h"
#include "useradm/localhostd/loop.h"
#include "useradm/localhostd/worker.h"
#include "useradm/netd/netlink.h"

enum { PACKETS_IN_TURN = 64, PROBE_MARK = 7 };

static const struct namespace *inside;

void gateway_inject(const struct packet *packet, enum outcome outcome)
{
	static uint8_t bytes[MOST_PACKET];
	size_t length = packet_write(packet, bytes);
	struct endpoint destination = packet->flow.destination;
	union socket_address address;

	destination.port = 0;

	socklen_t size = endpoint_to_address(packet->flow.family, destination, &address);

	if (length)
		(void)!sendto(inside->injectors[packet->flow.family == AF_INET6][outcome], bytes,
			      length, 0, &address.any, size);
}

static bool is_reset(const struct packet *packet)
{
	return packet->flow.protocol == IPPROTO_TCP &&
	       (packet->segment[offsetof(struct tcphdr, th_flags)] & TH_RST);
}

static void report_missed_call(const struct packet *reset)
{
	uint16_t port = ntohs(reset->flow.source.port);

	(void)!write(inside->missed_calls[1], &port, sizeof(port));
}

static int take_packet(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *payload = netfilter_attribute(message, NFULA_PAYLOAD);
	const struct nlattr *mark = netfilter_attribute(message, NFULA_MARK);
	bool is_probe = mark && ntohl(mnl_attr_get_u32(mark)) == PROBE_MARK;
	struct packet packet;

	(void)data;
	if (!payload || !packet_parse(mnl_attr_get_payload(payload),
				      mnl_attr_get_payload_len(payload), &packet))
		return MNL_CB_OK;
	if (is_probe)
		(void)setfsgid(PROBE_GID);
	if (is_reset(&packet))
		report_missed_call(&packet);
	else if (packet.flow.protocol == IPPROTO_TCP)
		tcp_take(&packet);
	else if (packet.flow.protocol == IPPROTO_UDP)
		udp_take(&packet);
	else
		echo_take(&packet);
	if (is_probe)
		(void)setfsgid(inside->uid);
	return MNL_CB_OK;
}

/* If the socket has overflowed, the senders try again as they would on any network. */
static void read_packets(struct watch *watch, uint32_t events)
{
	static alignas(struct nlmsghdr) char buffer[2 * NETLINK_BUFFER];

	(void)events;
	for (int turn = 0; turn < PACKETS_IN_TURN; turn++) {
		ssize_t got = recv(watch->fd, buffer, sizeof(buffer), 0);

		if (got < 0)
			return;
		(void)mnl_cb_run(buffer, (size_t)got, 0, 0, take_packet, NULL);
	}
}

static int start(struct context *cx, const struct namespace *namespace)
{
	static struct watch packets = {.ready = read_packets};

	inside = namespace;
	packets.fd = namespace->packets;
	if (!loop_add(&packets, EPOLLIN))
		return fail_errno(cx, "cannot watch for packets");
	return tcp_start(cx, namespace);
}

static void tick(void)
{
	tcp_tick();
	udp_tick();
}

const struct worker_kind gateway_worker = {
	.name = "gateway", .open_raw = echo_open, .start = start, .tick = tick};
