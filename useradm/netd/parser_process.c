#include "useradm/netd/parser_process.h"

#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <poll.h>
#include <stdalign.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/conntrack.h"
#include "useradm/netd/net_log.h"

enum { MOST_REPORTS = 256, FLUSH_TIMEOUT_MS = 10000, PAUSE_MS = 100 };

int parser_subscribe(struct context *cx, struct parser_process *parser, struct mnl_socket *socket,
		     uint16_t group)
{
	alignas(struct nlmsghdr) char buffer[256] = {0};
	struct nlmsghdr *message =
		netfilter_message(buffer, NFNL_SUBSYS_ULOG, NFULNL_MSG_CONFIG, group);
	const struct nfulnl_msg_config_cmd bind = {NFULNL_CFG_CMD_BIND};
	const struct nfulnl_msg_config_mode mode = {htonl(LEARN_SNAP_LENGTH), NFULNL_COPY_PACKET,
						    0};

	mnl_attr_put(message, NFULA_CFG_CMD, sizeof(bind), &bind);
	mnl_attr_put(message, NFULA_CFG_MODE, sizeof(mode), &mode);
	mnl_attr_put_u32(message, NFULA_CFG_QTHRESH, htonl(1));

	int result = netlink_ask(socket, message, NULL, NULL);

	if (result < 0)
		return fail(cx, -result, "blocked packets are not sampled: log group %d: %s", group,
			    strerrordesc_np(-result));
	parser->packets = socket;
	return 0;
}

void parser_stop(struct parser_process *parser)
{
	engine_stop(&parser->engine);
	close_fd(&parser->channel);
}

/* netd never waits on a parser that misbehaves; its next retry starts another. */
static void give_up(struct parser_process *parser)
{
	engine_read_start(&parser->engine);
	parser_stop(parser);
	parser->engine.has_ended = true;
}

/* `fd` may be -1. */
static void send_order(struct parser_process *parser, uint8_t order, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = {.bytes = {0}};
	struct msghdr message = {.msg_iov = &(struct iovec){&order, sizeof(order)},
				 .msg_iovlen = 1};

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	if (sendmsg(parser->channel, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		give_up(parser);
}

/* If that fails, the entries go when they time out. */
static void delete_stale_entries(void)
{
	SCOPED_CONTEXT cx = {0};

	(void)!conntrack_delete_stale(&cx);
}

/* Returns true once it has met REPORT_FLUSHED. */
static bool take_reports(struct parser_process *parser)
{
	for (int round = 0; parser->channel >= 0 && round < MOST_REPORTS; round++) {
		struct report report;
		ssize_t got =
			recv(parser->channel, &report, sizeof(report), MSG_DONTWAIT | MSG_TRUNC);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return false;
		if (got != (ssize_t)sizeof(report))
			give_up(parser);
		else if (report.type == REPORT_FLUSHED)
			return true;
		else if (report.type == REPORT_STALE)
			delete_stale_entries();
		else if (report.type >= REPORT_LEARNED_TCP)
			net_log_learn(parser->desired_state, &report);
		else
			net_log_write(parser->desired_state, &report);
	}
	return false;
}

void parser_read(struct parser_process *parser)
{
	(void)take_reports(parser);
	engine_check(&parser->engine);
	if (!parser->engine.pid)
		close_fd(&parser->channel);
}

void parser_flush(struct parser_process *parser)
{
	int64_t deadline = clock_milliseconds() + FLUSH_TIMEOUT_MS;

	if (parser->channel >= 0)
		send_order(parser, ORDER_FLUSH, -1);
	while (!take_reports(parser) && parser->channel >= 0)
		if (clock_milliseconds() > deadline ||
		    TEMP_FAILURE_RETRY(
			    poll(&(struct pollfd){parser->channel, POLLIN, 0}, 1, PAUSE_MS)) < 0)
			give_up(parser);
}

void parser_attach(struct parser_process *parser)
{
	for (uint8_t i = 0; i < ENGINE_COUNT && parser->channel >= 0; i++) {
		struct engine *source = &parser->sources[i];

		if (!source->pid || !source->has_started || source->is_attached)
			continue;
		send_order(parser, i, source->output);
		source->is_attached = true;
	}
}

int parser_ensure(struct context *cx, struct parser_process *parser, struct account user)
{
	int ends[2];

	if (parser->channel >= 0)
		return 0;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(cx, "cannot make a socket pair");

	SCOPED_FD ours = ends[0];
	SCOPED_FD theirs = ends[1];
	struct recipe recipe = {WORDS(NETD_PARSER_FILE), "", "", user, .passed = {theirs}};

	/* The kernel asks for privilege at each message, so the socket gives it none. */
	if (parser->packets)
		recipe.passed[1] = mnl_socket_get_fd(parser->packets);
	TRY(engine_ensure(cx, &parser->engine, &recipe));
	close_fd(&theirs);
	parser->channel = take_fd(&ours);
	for (size_t i = 0; i < ENGINE_COUNT; i++)
		parser->sources[i].is_attached = false;
	parser_attach(parser);
	/* Its first answer shows that it runs. */
	parser_flush(parser);
	if (parser->channel < 0)
		return engine_blame(cx, &parser->engine);
	parser->engine.has_started = true;
	return 0;
}
