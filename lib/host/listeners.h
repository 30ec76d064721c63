/* The sockets that wait for callers in a network namespace, from the kernel's sock_diag. That walks
 * only the listeners, where /proc/net/tcp walks every connection's bucket too. */
#pragma once

#include <sys/types.h>

#include "lib/syntax/range.h"

struct listener {
	struct range address; /* IPv4, if it is an IPv4-mapped one */
	unsigned port;
	bool is_dual; /* on ::, and for IPv4 too */
	uid_t uid;
	unsigned inode;
};

struct listeners {
	struct listener *items;
	size_t count;
};

/* A socket to ask by, in this thread's namespace. */
CHECKED int listeners_open(struct context *cx);
/* Adds those of IPPROTO_TCP, or the unconnected sockets of IPPROTO_UDP, and sorts all by port.
 * After a failure the socket is of no more use. */
CHECKED int listeners_read(struct context *cx, int diag, int protocol, struct listeners *out);
CHECKED int listeners_add(struct context *cx, struct listeners *listeners,
			  struct listener listener);
void listeners_sort(struct listeners listeners);
/* A view of those on one port, in a sorted list. */
struct listeners listeners_on(struct listeners all, unsigned port);
/* Whether a call to that address would reach it. */
bool listener_answers(const struct listener *listener, struct range address);
/* The first that a call to 127.0.0.1, for AF_INET, or to ::1 would reach; or NULL. AF_UNSPEC stands
 * for either. */
const struct listener *listeners_at_localhost(struct listeners listeners, int family);
