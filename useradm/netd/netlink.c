#include "useradm/netd/netlink.h"

#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <stdalign.h>

#include "lib/base/words.h"

enum { MOST_AT_ONCE = 4096 };

static void close_socket(void *socket)
{
	(void)mnl_socket_close(socket);
}

int netlink_open(struct context *cx, int bus, unsigned groups, struct mnl_socket **out)
{
	struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (!socket)
		return fail_errno(cx, "cannot open a netlink socket");
	TRY(context_keep(cx, socket, close_socket));
	if (mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID) < 0)
		return fail_errno(cx, "cannot listen to the kernel's firewall");
	*out = socket;
	return 0;
}

/* A container cannot exceed the machine's limit. */
int netlink_enlarge(struct context *cx, const struct mnl_socket *socket)
{
	const int size = 16 * MIB;
	int fd = mnl_socket_get_fd(socket);

	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) < 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)) < 0)
		return fail_errno(cx, "cannot size a netlink socket");
	return 0;
}

struct nlmsghdr *netfilter_message(void *buffer, int subsystem, int type, uint16_t resource)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct nfgenmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = (uint16_t)(subsystem << 8 | type);
	header->res_id = htons(resource);
	return message;
}

int netlink_ask(struct mnl_socket *socket, struct nlmsghdr *message, mnl_cb_t each, void *data)
{
	alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER];
	int result = MNL_CB_OK;

	message->nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	if (mnl_socket_sendto(socket, message, message->nlmsg_len) < 0)
		return as_failure(-errno);
	while (result == MNL_CB_OK) {
		ssize_t got = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		result = got < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer, (size_t)got, 0, 0, each, data);
	}
	return result == MNL_CB_ERROR ? as_failure(-errno) : 0;
}

static int command_log_group(struct mnl_socket *socket, uint16_t group, uint8_t command)
{
	alignas(struct nlmsghdr) char buffer[64] = {0};
	struct nlmsghdr *message =
		netfilter_message(buffer, NFNL_SUBSYS_ULOG, NFULNL_MSG_CONFIG, group);

	mnl_attr_put_u8(message, NFULA_CFG_CMD, command);
	return netlink_ask(socket, message, NULL, NULL);
}

int log_group_bind(struct mnl_socket *socket, uint16_t group)
{
	return command_log_group(socket, group, NFULNL_CFG_CMD_BIND);
}

void log_group_unbind(struct mnl_socket *socket, uint16_t group)
{
	(void)command_log_group(socket, group, NFULNL_CFG_CMD_UNBIND);
}

bool netlink_drain(struct mnl_socket *socket, mnl_cb_t each, void *data)
{
	alignas(struct nlmsghdr) char buffer[NETLINK_BUFFER];
	bool is_whole = true;

	for (int round = 0; round < MOST_AT_ONCE; round++) {
		ssize_t got = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		if (got < 0 && errno != ENOBUFS)
			return is_whole && errno == EAGAIN;
		if (got < 0 || mnl_cb_run(buffer, (size_t)got, 0, 0, each, data) == MNL_CB_ERROR)
			is_whole = false;
	}
	return false;
}

const struct nlattr *netfilter_attribute(const struct nlmsghdr *message, int type)
{
	const char *end = mnl_nlmsg_get_payload_tail(message);

	for (const struct nlattr *at =
		     mnl_nlmsg_get_payload_offset(message, sizeof(struct nfgenmsg));
	     mnl_attr_ok(at, (int)(end - (const char *)at)); at = mnl_attr_next(at))
		if (mnl_attr_get_type(at) == type)
			return at;
	return NULL;
}
