#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/os/run.h"
#include "useradm/netd/netlink.h"
#include "useradm/netd/parser/learn.h"
#include "useradm/netd/parser/parser.h"
#include "useradm/netd/seccomp.h"

/* Enough to empty an engine's pipe, and few enough that a flood holds up nothing else for long. */
enum { MOST_READS = 256 };
enum { WATCH_CHANNEL = ENGINE_COUNT, WATCH_PACKETS, WATCH_COUNT };

struct parser {
	struct pollfd watches[WATCH_COUNT]; /* the engines' pipes come first */
	struct line_buffer lines[ENGINE_COUNT];
	struct mnl_socket *packets; /* may be NULL */
	struct history history;
	struct learning learning;
};

/* If netd has gone, there is nobody left to tell. */
static void send_report(const struct report *report)
{
	if (TEMP_FAILURE_RETRY(write(PARSER_CHANNEL_FD, report, sizeof(*report))) < 0)
		_exit(EXIT_FAILURE);
}

/* The record counts every connection, and the log has each name now and then. */
static void send_learned(void *history, const struct report *report)
{
	struct report for_log = *report;

	send_report(report);
	for_log.type = REPORT_ALLOWED;
	if (is_due(history, &for_log))
		send_report(&for_log);
}

static void take_line(struct parser *parser, size_t engine, char *line)
{
	struct report report;

	if (engine == ENGINE_SINK)
		parse_query(&parser->history, line);
	else if ((engine == ENGINE_PROXY || engine == ENGINE_API) &&
		 parse_connection(&parser->history, line, &report))
		send_report(&report);
}

static void read_engine(struct parser *parser, size_t engine)
{
	int *fd = &parser->watches[engine].fd;

	for (int round = 0; *fd >= 0 && round < MOST_READS; round++) {
		char bytes[4 * KIB];
		ssize_t got = read(*fd, bytes, sizeof(bytes));

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (got <= 0)
			close_fd(fd);
		for (ssize_t i = 0; i < got; i++)
			if (buffer_byte(&parser->lines[engine], bytes[i]))
				take_line(parser, engine, parser->lines[engine].text);
	}
}

static int take_packet(const struct nlmsghdr *message, void *data)
{
	struct parser *parser = data;
	struct sighting sighting;
	struct report report;

	if (parse_sighting(message, &sighting)) {
		learn_packet(&parser->learning, &sighting, clock_milliseconds());
		return MNL_CB_OK;
	}
	if (!parse_packet(message, &report))
		return MNL_CB_OK;
	/* The sink logs before it answers. So only now, with the packet in hand, is the look-up
	 * that led to it sure to be in the pipe. */
	read_engine(parser, ENGINE_SINK);
	name_packet(&parser->history, &report);
	send_report(&report);
	return MNL_CB_OK;
}

static void read_all(struct parser *parser)
{
	for (size_t i = 0; i < ENGINE_COUNT; i++)
		read_engine(parser, i);
	/* The packets are samples, so a loss is no failure. */
	if (parser->packets)
		(void)netlink_drain(parser->packets, take_packet, parser);
	learn_settle(&parser->learning, clock_milliseconds());
}

static int take_order(struct context *cx, struct parser *parser)
{
	uint8_t order = 0;
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = {0};
	struct msghdr message = {.msg_iov = &(struct iovec){&order, sizeof(order)},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};

	if (TEMP_FAILURE_RETRY(recvmsg(PARSER_CHANNEL_FD, &message, 0)) <= 0)
		return fail(cx, EPIPE, "netd has gone");
	if (order == ORDER_FLUSH) {
		read_all(parser);
		learn_settle(&parser->learning, INT64_MAX);
		send_report(&(struct report){.type = REPORT_FLUSHED});
		return 0;
	}
	if (order >= ENGINE_COUNT || !CMSG_FIRSTHDR(&message))
		return fail(cx, EPROTO, "netd's order makes no sense");
	/* The last lines of the engine that this one replaces. */
	read_engine(parser, order);
	close_fd(&parser->watches[order].fd);
	parser->lines[order].filled = 0;
	memcpy(&parser->watches[order].fd, CMSG_DATA(&control.header), sizeof(int));
	return 0;
}

static int confine(struct context *cx)
{
	static const uint32_t calls[] = {SYS_read,	    SYS_write,		SYS_recvmsg,
					 SYS_ppoll,	    SYS_close,		SYS_exit_group,
					 SYS_clock_gettime, SYS_restart_syscall};

	if (geteuid() == 0)
		return fail(cx, EPERM, "netd starts this program, and never as root");
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(cx, "cannot shut out debuggers");
	return seccomp_allow_only(cx, calls, COUNT(calls));
}

static int serve(struct context *cx)
{
	struct parser *parser = allocate(cx, 1, sizeof(*parser));

	NEED(parser);
	for (size_t i = 0; i < WATCH_COUNT; i++)
		parser->watches[i] = (struct pollfd){.fd = -1, .events = POLLIN};
	parser->watches[WATCH_CHANNEL].fd = PARSER_CHANNEL_FD;
	/* A kernel may have no packet log. */
	if (fcntl(PARSER_PACKETS_FD, F_GETFD) >= 0) {
		if (!(parser->packets = mnl_socket_fdopen(PARSER_PACKETS_FD)))
			return fail_errno(cx, "cannot take the packet log");
		parser->watches[WATCH_PACKETS].fd = PARSER_PACKETS_FD;
	}
	parser->learning.report = send_learned;
	parser->learning.data = &parser->history;
	TRY(confine(cx));
	for (;;) {
		static const struct timespec second = {.tv_sec = 1};
		const struct timespec *timeout = parser->learning.answered_count ? &second : NULL;

		if (TEMP_FAILURE_RETRY(ppoll(parser->watches, WATCH_COUNT, timeout, NULL)) < 0)
			return fail_errno(cx, "cannot wait");
		if (parser->watches[WATCH_CHANNEL].revents)
			TRY(take_order(cx, parser));
		else
			read_all(parser);
	}
}

int main(void)
{
	SCOPED_CONTEXT cx = {0};

	if (serve(&cx) < 0)
		print_failure(&cx);
	return EXIT_FAILURE;
}
