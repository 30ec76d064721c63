#include "useradm/netd/sockets.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <stdio.h>

#include "useradm/netd/desired_state.h"
#include "useradm/netd/netlink.h"

struct hunt {
	struct words uids;
	struct mnl_socket *orders;
};

static struct nlmsghdr *request(void *buffer, uint16_t type, struct inet_diag_req_v2 body)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);

	message->nlmsg_type = type;
	body.sdiag_protocol = IPPROTO_TCP;
	memcpy(mnl_nlmsg_put_extra_header(message, sizeof(body)), &body, sizeof(body));
	return message;
}

static int reset_if_hunted(const struct nlmsghdr *message, void *data)
{
	const struct inet_diag_msg *found = mnl_nlmsg_get_payload(message);
	const struct hunt *hunt = data;
	alignas(struct nlmsghdr) char buffer[256];
	char uid[16];

	(void)snprintf(uid, sizeof(uid), "%u",
		       subid_owner(found->idiag_uid) ? subid_block(found->idiag_uid)
						     : found->idiag_uid);
	if (!lines_have(hunt->uids, uid))
		return MNL_CB_OK;

	struct inet_diag_req_v2 which = {.sdiag_family = found->idiag_family, .id = found->id};
	int result = netlink_ask(hunt->orders, request(buffer, SOCK_DESTROY, which), NULL, NULL);

	return result == -EOPNOTSUPP ? MNL_CB_ERROR : MNL_CB_OK;
}

void sockets_reset(struct context *cx, struct words sorted_uids)
{
	static const uint8_t families[] = {AF_INET, AF_INET6};
	struct hunt hunt = {.uids = sorted_uids};
	struct mnl_socket *questions = NULL;

	if (sorted_uids.count == 0 || netlink_open(cx, NETLINK_SOCK_DIAG, 0, &questions) < 0 ||
	    netlink_open(cx, NETLINK_SOCK_DIAG, 0, &hunt.orders) < 0)
		return;
	for (size_t i = 0; i < COUNT(families); i++) {
		alignas(struct nlmsghdr) char buffer[256];
		struct inet_diag_req_v2 all = {
			.sdiag_family = families[i],
			.idiag_states =
				~(1U << TCP_LISTEN | 1U << TCP_TIME_WAIT | 1U << TCP_CLOSE)};
		struct nlmsghdr *message = request(buffer, SOCK_DIAG_BY_FAMILY, all);

		message->nlmsg_flags = NLM_F_DUMP;
		if (netlink_ask(questions, message, reset_if_hunted, &hunt) < 0)
			return;
	}
}
