/* The little that netd needs of netlink, through libmnl. */
#pragma once

#include <libmnl/libmnl.h>

#include "lib/base/context.h"

enum { NETLINK_BUFFER = 64 * 1024 };

/* The socket does not block, and lasts as long as the context. */
CHECKED int netlink_open(struct context *cx, int bus, unsigned groups, struct mnl_socket **out);
/* Makes room for a burst of messages. */
CHECKED int netlink_enlarge(struct context *cx, const struct mnl_socket *socket);
/* Starts a message to a netfilter subsystem. */
struct nlmsghdr *netfilter_message(void *buffer, int subsystem, int type, uint16_t resource);
/* Sends a message, and passes the replies to `each`. The kernel answers at once. */
CHECKED int netlink_ask(struct mnl_socket *socket, struct nlmsghdr *message, mnl_cb_t each,
			void *data);
/* Passes on what has arrived, up to a bound. Returns false if any has been lost. */
bool netlink_drain(struct mnl_socket *socket, mnl_cb_t each, void *data);
/* An attribute of a netfilter message, or NULL. */
const struct nlattr *netfilter_attribute(const struct nlmsghdr *message, int type);

/* A log group serves as a lock for the whole network namespace: only root can bind it, and only
 * until the socket closes. Returns -EPERM if another socket has it. */
CHECKED int log_group_bind(struct mnl_socket *socket, uint16_t group);
/* Does nothing to another socket's. */
void log_group_unbind(struct mnl_socket *socket, uint16_t group);
