/* The data is spliced through one pipe, and is not copied. What the receiver cannot take at once
 * is held in memory, so the pipe is empty between any two turns. */
#include "useradm/localhostd/stream.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/queue.h>

#include "lib/base/clock.h"
#include "lib/os/file.h"
#include "useradm/localhostd/backlog.h"
#include "useradm/localhostd/loop.h"

#define EVENTS (EPOLLIN | EPOLLPRI | EPOLLOUT | EPOLLET)

enum {
	CHUNK = 256 * KIB,
	CHUNKS_IN_TURN = 8,
	/* Our memory is outside the project's limit. With so much held, chunks become small. */
	MUCH_HELD = 32 * MIB,
	SMALL_CHUNK = 4 * KIB,
	/* Below the minute for which connection tracking remembers a half-closed connection. It is
	 * also the interval, as the next probe waits for that even after an answer. */
	KEEPALIVE_SECONDS = 30,
	KEEPALIVE_PROBES = 20,
	/* A reset waits for the data that came before it to be taken, but only so long if the other
	 * end is sending, and so may never read. */
	RESET_MS = 2000,
};

struct side {
	struct watch watch;
	struct stream *stream;
	struct backlog held; /* for this side */
	bool is_readable;
	bool has_urgent; /* splice() stops at urgent data for good */
	bool has_ended;	 /* all that it sent has been read */
	bool is_shut;	 /* it has been told that the other has ended */
	bool is_broken;
};

struct stream {
	struct side sides[2];
	int64_t reset_by; /* 0 unless it is in `broken` */
	LIST_ENTRY(stream) link;
};

static LIST_HEAD(, stream) broken;
static int pipe_ends[2];

int streams_open(struct context *cx)
{
	if (pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return fail_errno(cx, "cannot make a pipe");
	/* A small one is only slower. */
	(void)fcntl(pipe_ends[0], F_SETPIPE_SZ, MIB);
	return 0;
}

static bool set_resets_on_close(int fd, bool resets)
{
	return setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){resets, 0},
			  sizeof(struct linger)) == 0;
}

void stream_reset(int fd)
{
	(void)set_resets_on_close(fd, true);
	close_fd(&fd);
}

static void end(struct stream *stream, bool resets)
{
	for (struct side *side = stream->sides; side < stream->sides + 2; side++) {
		(void)set_resets_on_close(side->watch.fd, resets);
		loop_close(&side->watch);
		backlog_free(&side->held);
	}
	if (stream->reset_by)
		LIST_REMOVE(stream, link);
	free(stream);
}

/* Returns whether the side is ready for more. */
static bool send_held(struct side *to)
{
	to->is_broken |= !backlog_send(&to->held, to->watch.fd);
	return !to->held.bytes;
}

static void hold(struct side *to, const char *bytes, ssize_t length)
{
	to->is_broken |= !backlog_put(&to->held, bytes, (size_t)length);
}

/* Returns what read() would. */
static ssize_t move_chunk(struct side *from, struct side *to)
{
	static char bytes[CHUNK];
	size_t most = backlogs_size() < MUCH_HELD ? CHUNK : SMALL_CHUNK;
	ssize_t got = 0;

	if (!from->has_urgent)
		got = splice(from->watch.fd, NULL, pipe_ends[1], NULL, most, SPLICE_F_NONBLOCK);
	if (got < 0)
		return got;
	if (got == 0) {
		if ((got = read(from->watch.fd, bytes, most)) > 0)
			hold(to, bytes, got);
		return got;
	}

	/* If this fails for good, so will the write of what is held. */
	ssize_t sent =
		splice(pipe_ends[0], NULL, to->watch.fd, NULL, (size_t)got, SPLICE_F_NONBLOCK);
	ssize_t left = sent < 0 ? got : got - sent;

	/* Anything left in the pipe would go to another connection. */
	if (left && read(pipe_ends[0], bytes, CHUNK) != left)
		_exit(EXIT_FAILURE);
	if (left)
		hold(to, bytes, left);
	return got;
}

static void pump(struct side *from, struct side *to)
{
	for (int turn = 0; !to->is_broken && send_held(to); turn++) {
		if (from->has_ended && !from->is_broken && !to->is_shut) {
			to->is_shut = true;
			to->is_broken = shutdown(to->watch.fd, SHUT_WR) < 0;
		}
		if (from->has_ended || !from->is_readable)
			return;
		if (turn == CHUNKS_IN_TURN) {
			loop_change(&from->watch, EVENTS);
			return;
		}

		ssize_t got = move_chunk(from, to);

		if (got < 0 && errno == EAGAIN) {
			from->is_readable = false;
		} else if (got <= 0) {
			from->has_ended = true;
			from->is_broken |= got < 0;
		}
	}
}

/* Whether all that can still be passed on from one side has left for the other. */
static bool is_drained(const struct side *from, const struct side *to)
{
	int unsent = 0;

	if (!from->is_broken || to->is_broken)
		return true;
	return from->has_ended && !to->held.bytes &&
	       (ioctl(to->watch.fd, SIOCOUTQNSD, &unsent) < 0 || unsent == 0);
}

static bool sends_in_vain(const struct side *from, const struct side *to)
{
	return to->is_broken && !from->has_ended && (from->is_readable || to->held.bytes);
}

static void end_if_over(struct stream *stream)
{
	const struct side *a = &stream->sides[0];
	const struct side *b = &stream->sides[1];

	if (!a->is_broken && !b->is_broken) {
		if (a->is_shut && b->is_shut)
			end(stream, false);
		return;
	}
	if (!stream->reset_by) {
		stream->reset_by = clock_milliseconds() + RESET_MS;
		LIST_INSERT_HEAD(&broken, stream, link);
	}

	bool is_overdue = (sends_in_vain(a, b) || sends_in_vain(b, a)) &&
			  clock_milliseconds() >= stream->reset_by;

	if (is_overdue || (is_drained(a, b) && is_drained(b, a)))
		end(stream, true);
}

void streams_tick(void)
{
	for (struct stream *stream = LIST_FIRST(&broken), *next; stream; stream = next) {
		next = LIST_NEXT(stream, link);
		end_if_over(stream);
	}
}

static void on_ready(struct watch *watch, uint32_t events)
{
	struct side *side = (struct side *)watch;
	struct stream *stream = side->stream;
	struct side *other = &stream->sides[side == stream->sides];
	char urgent = 0;

	side->is_readable |= (events & (EPOLLIN | EPOLLPRI | EPOLLERR | EPOLLHUP)) != 0;
	/* Whoever read its error before us, a reset leaves it closed both ways. */
	side->is_broken |= (events & EPOLLERR) || ((events & EPOLLHUP) && !side->is_shut);
	side->has_urgent |= (events & EPOLLPRI) != 0;
	if ((events & EPOLLPRI) && recv(watch->fd, &urgent, 1, MSG_OOB) == 1)
		(void)!send(other->watch.fd, &urgent, 1, MSG_OOB);
	pump(side, other);
	pump(other, side);
	end_if_over(stream);
}

/* If we are killed, neither end may take that for the end of the data. */
static bool set_options(int fd)
{
	const int on = 1;
	const int idle = KEEPALIVE_SECONDS;
	const int probes = KEEPALIVE_PROBES;

	return set_resets_on_close(fd, true) &&
	       setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0 &&
	       setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle, sizeof(idle)) == 0 &&
	       setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &idle, sizeof(idle)) == 0 &&
	       setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof(probes)) == 0 &&
	       setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on)) == 0;
}

void stream_join(int a, int b)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream) {
		stream_reset(a);
		stream_reset(b);
		return;
	}
	stream->sides[0] = (struct side){{a, on_ready}, .stream = stream};
	stream->sides[1] = (struct side){{b, on_ready}, .stream = stream};
	if (!set_options(a) || !set_options(b) || !loop_add(&stream->sides[0].watch, EVENTS) ||
	    !loop_add(&stream->sides[1].watch, EVENTS))
		end(stream, true);
}
