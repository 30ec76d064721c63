#include "lib/host/listeners.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <unistd.h>

#define CANNOT_LIST "cannot list the listening sockets"

int listeners_open(struct context *cx)
{
	int diag = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	return diag < 0 ? fail_errno(cx, CANNOT_LIST) : diag;
}

int listeners_add(struct context *cx, struct listeners *listeners, struct listener listener)
{
	NEED(listeners->items = grow(cx, listeners->items, listeners->count, sizeof(listener)));
	listeners->items[listeners->count++] = listener;
	return 0;
}

static bool is_any(struct range address)
{
	static const unsigned char zeros[sizeof(address.bytes)];

	return memcmp(address.bytes, zeros, sizeof(zeros)) == 0;
}

static int add_listener(struct context *cx, struct nlmsghdr *message, struct listeners *out)
{
	struct inet_diag_msg *found = NLMSG_DATA(message);
	struct listener listener = {.address = range_of(found->idiag_family, found->id.idiag_src),
				    .port = ntohs(found->id.idiag_sport),
				    .uid = found->idiag_uid,
				    .inode = found->idiag_inode};
	long rest = (long)message->nlmsg_len - (long)NLMSG_LENGTH(sizeof(*found));

	if (found->idiag_family == AF_INET6 && is_within("::ffff:0:0/96", listener.address))
		listener.address = range_of(AF_INET, &found->id.idiag_src[3]);
	for (struct rtattr *item = (struct rtattr *)(found + 1); RTA_OK(item, rest);
	     item = RTA_NEXT(item, rest))
		if (item->rta_type == INET_DIAG_SKV6ONLY)
			listener.is_dual = is_any(listener.address) && !*(char *)RTA_DATA(item);
	return listeners_add(cx, out, listener);
}

static int read_family(struct context *cx, int diag, struct inet_diag_req_v2 which,
		       struct listeners *out)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {{.nlmsg_len = sizeof(request),
		      .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		      .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
		     which};
	alignas(struct nlmsghdr) char buffer[8 * KIB];

	if (send(diag, &request, sizeof(request), 0) < 0)
		return fail_errno(cx, CANNOT_LIST);
	for (;;) {
		long length = TEMP_FAILURE_RETRY(recv(diag, buffer, sizeof(buffer), 0));

		if (length < 0)
			return fail_errno(cx, CANNOT_LIST);
		for (struct nlmsghdr *message = (struct nlmsghdr *)buffer;
		     NLMSG_OK(message, length); message = NLMSG_NEXT(message, length)) {
			if (message->nlmsg_type == SOCK_DIAG_BY_FAMILY) {
				TRY(add_listener(cx, message, out));
				continue;
			}
			/* The last message begins with an error number, or with 0. */
			errno = -*(int *)NLMSG_DATA(message);
			return errno ? fail_errno(cx, CANNOT_LIST) : 0;
		}
	}
}

static int by_port(const void *a, const void *b)
{
	return (int)((const struct listener *)a)->port - (int)((const struct listener *)b)->port;
}

void listeners_sort(struct listeners listeners)
{
	if (listeners.count)
		qsort(listeners.items, listeners.count, sizeof(*listeners.items), by_port);
}

int listeners_read(struct context *cx, int diag, int protocol, struct listeners *out)
{
	struct inet_diag_req_v2 which = {
		.sdiag_family = AF_INET,
		.sdiag_protocol = (uint8_t)protocol,
		.idiag_states = 1U << (protocol == IPPROTO_TCP ? TCP_LISTEN : TCP_CLOSE)};

	TRY(read_family(cx, diag, which, out));
	which.sdiag_family = AF_INET6;
	TRY(read_family(cx, diag, which, out));
	listeners_sort(*out);
	return 0;
}

struct listeners listeners_on(struct listeners all, unsigned port)
{
	size_t first = 0;
	size_t count = 0;

	for (size_t end = all.count; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (all.items[middle].port < port)
			first = middle + 1;
		else
			end = middle;
	}
	while (first + count < all.count && all.items[first + count].port == port)
		count++;
	return (struct listeners){count ? all.items + first : NULL, count};
}

bool listener_answers(const struct listener *listener, struct range address)
{
	if (listener->address.family != address.family)
		return listener->is_dual;
	return is_any(listener->address) || range_has(listener->address, address);
}

const struct listener *listeners_at_localhost(struct listeners listeners, int family)
{
	const in_addr_t loopback = htonl(INADDR_LOOPBACK);

	for (size_t i = 0; i < listeners.count; i++) {
		const struct listener *listener = &listeners.items[i];

		if ((family != AF_INET6 &&
		     listener_answers(listener, range_of(AF_INET, &loopback))) ||
		    (family != AF_INET &&
		     listener_answers(listener, range_of(AF_INET6, &in6addr_loopback))))
			return listener;
	}
	return NULL;
}
