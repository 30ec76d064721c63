#include "useradm/netd/endpoint_socket.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include "lib/os/file.h"
#include "useradm/netd/addresses.h"

static int listener = -1;
static in_addr_t bound_to;

int endpoint_socket_get(struct context *cx, const char *address)
{
	struct sockaddr_in place = {.sin_family = AF_INET, .sin_port = htons(API_PORT)};

	if (inet_pton(AF_INET, address, &place.sin_addr) != 1)
		return fail(cx, EINVAL, "%s is no address", address);
	if (listener >= 0 && place.sin_addr.s_addr == bound_to)
		return listener;
	endpoint_socket_close();

	SCOPED_FD fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
	    bind(fd, (const struct sockaddr *)&place, sizeof(place)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return fail_errno(cx, "the API endpoint cannot listen on %s:%d", address, API_PORT);
	bound_to = place.sin_addr.s_addr;
	listener = take_fd(&fd);
	return listener;
}

void endpoint_socket_close(void)
{
	/* An endpoint that is draining still has a copy. This fails only if nobody listens. */
	if (listener >= 0)
		(void)shutdown(listener, SHUT_RD);
	close_fd(&listener);
}
