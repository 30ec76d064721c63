#include "useradm/localhostd/loop.h"

#include "lib/base/clock.h"
#include "lib/os/file.h"

static int poller = -1;
static struct epoll_event batch[64];
static int batch_count;

int loop_open(struct context *cx)
{
	poller = epoll_create1(EPOLL_CLOEXEC);
	return poller < 0 ? fail_errno(cx, "cannot make an event loop") : 0;
}

bool loop_add(struct watch *watch, uint32_t events)
{
	return epoll_ctl(poller, EPOLL_CTL_ADD, watch->fd,
			 &(struct epoll_event){events, {.ptr = watch}}) == 0;
}

/* For a watch that has been added, it needs no memory and cannot fail. */
void loop_change(struct watch *watch, uint32_t events)
{
	(void)epoll_ctl(poller, EPOLL_CTL_MOD, watch->fd,
			&(struct epoll_event){events, {.ptr = watch}});
}

void loop_remove(struct watch *watch)
{
	(void)epoll_ctl(poller, EPOLL_CTL_DEL, watch->fd, NULL);
	for (int i = 0; i < batch_count; i++)
		if (batch[i].data.ptr == watch)
			batch[i].data.ptr = NULL;
}

void loop_close(struct watch *watch)
{
	loop_remove(watch);
	close_fd(&watch->fd);
}

int loop_run(struct context *cx, void (*tick)(void))
{
	int64_t next_tick = 0;

	for (;;) {
		int64_t now = clock_milliseconds();

		if (now >= next_tick) {
			tick();
			next_tick = now + TICK_MS;
		}
		batch_count =
			epoll_pwait(poller, batch, COUNT(batch), (int)(next_tick - now), NULL);
		if (batch_count < 0 && errno != EINTR)
			return fail_errno(cx, "cannot wait");
		for (int i = 0; i < batch_count; i++) {
			struct watch *watch = batch[i].data.ptr;

			if (watch)
				watch->ready(watch, batch[i].events);
		}
	}
}
