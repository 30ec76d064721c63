/* netd's loop, and its side of lib/host/netd.h. */
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/host/netd.h"
#include "useradm/netd/netd.h"

enum { TICK_MS = 1000, RETRY_SECONDS = 3, CLIENT_SECONDS = 2 };
enum {
	WATCH_SIGNALS,
	WATCH_CLIENTS,
	WATCH_EVENTS,
	WATCH_LINKS,
	WATCH_REPORTS,
	WATCH_ENGINES,
	WATCH_COUNT = WATCH_ENGINES + ENGINE_COUNT
};

static void check_children(struct netd *netd)
{
	for (size_t i = 0; i < ENGINE_SLOTS; i++)
		engine_check(&netd->engines[i]);
	parser_read(&netd->parser);
}

static json_t *text_or_null(struct context *cx, const char *text)
{
	return *text ? document_string(cx, text) : json_null();
}

static int describe_hangs(struct context *cx, const struct engine *engine, json_t *object)
{
	if (!engine->hangs)
		return 0;
	return document_set(cx, json_object_get(object, "hangs"), engine->name,
			    json_integer(engine->hangs));
}

static int describe(struct context *cx, struct netd *netd, const char *question, json_t **out)
{
	const struct account engine = netd->desired_state.users.net;
	json_t *object = json_pack(
		"{sb sb so so si sI s{} s{} s{} sb ss? ss? sI sI}", "available",
		netd->rules.nft != NULL, "in_force", !netd->failure[0], "failure",
		text_or_null(cx, netd->failure), "trouble",
		text_or_null(cx, netd->trouble[0] || !netd->rules.nft ? netd->trouble
								      : netd->lasting_trouble),
		"pid", getpid(), "projects", (json_int_t)netd->desired_state.member_count,
		"engines", "blocked", "yielded", "tunnel", netd->tunnel.device != 0, "device",
		netd->rules.slot.device, "services", netd->rules.slot.services, "engine_uid",
		(json_int_t)engine.uid, "engine_gid", (json_int_t)engine.gid);

	TRY(document_keep(cx, *out = object));
	for (size_t i = 0; i < ENGINE_COUNT; i++)
		if (netd->engines[i].pid)
			TRY(document_set(cx, json_object_get(object, "engines"),
					 netd->engines[i].name,
					 json_integer(netd->engines[i].pid)));
	TRY(document_set(cx, object, "hangs", json_object()));
	for (size_t i = 0; i < ENGINE_COUNT; i++)
		TRY(describe_hangs(cx, &netd->engines[i], object));
	TRY(describe_hangs(cx, &netd->parser.engine, object));
	for (size_t i = 0; i < netd->desired_state.yielded.count; i++)
		TRY(document_set(cx, json_object_get(object, "yielded"),
				 netd->desired_state.yielded.items[i], json_true()));
	if (same(question, NETD_COUNT) && !netd->failure[0])
		TRY(rules_count(cx, &netd->rules, &netd->desired_state,
				json_object_get(object, "blocked")));
	return 0;
}

static int send_answer(struct context *cx, int client, json_t *answer)
{
	const char *line = document_line(cx, answer);

	NEED(line);
	return file_write_all(cx, client, "the answer", content_of(line));
}

static int send_failure(struct context *cx, int client, const char *failure)
{
	json_auto_t *answer =
		json_pack("{sb so}", "available", true, "failure", document_string(cx, failure));

	return send_answer(cx, client, answer);
}

/* Returns 1 if netd is to end: another version is installed, or there is nothing it can do.
 */
static int answer(struct context *cx, struct netd *netd, int client)
{
	const struct timeval timeout = {.tv_sec = CLIENT_SECONDS};
	const char *greeting = NULL;
	struct content line;
	json_t *object = NULL;

	if (setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0)
		return fail_errno(cx, "cannot set a time limit");
	TRY(file_read_fd(cx, client, "a question", KIB, &line));
	TRY(netd_greeting(cx, &greeting));

	char *space = strrchr(line.bytes, ' ');

	if (!space || !starts_with(line.bytes, VERSION " "))
		return space != NULL;
	*space = '\0';
	if (!same(line.bytes, greeting))
		return send_failure(cx, client,
				    "they hold for another network namespace than this one");
	netd->is_going_down = same(space + 1, NETD_DOWN);
	check_children(netd);
	/* A session does not wait for the parser. */
	if (netd->is_going_down || same(space + 1, NETD_COUNT))
		parser_flush(&netd->parser);
	netd_sync(netd, true);
	if (describe(cx, netd, space + 1, &object) < 0)
		TRY(send_failure(cx, client, cx->error));
	else if (send_answer(cx, client, object) < 0 && !netd->is_going_down)
		return -EPIPE;
	return netd->is_going_down || (!netd->rules.nft && !same(space + 1, NETD_START));
}

/* A client that has gone wrong learns of it by getting no answer. */
static bool serve_client(struct netd *netd)
{
	SCOPED_CONTEXT cx = {0};
	SCOPED_FD client = accept4(netd->listener, NULL, NULL, SOCK_CLOEXEC);

	return client >= 0 && answer(&cx, netd, client) == 1;
}

static int wait_for_work(struct netd *netd, int signals, struct pollfd watches[WATCH_COUNT])
{
	watches[WATCH_SIGNALS].fd = signals;
	watches[WATCH_CLIENTS].fd = netd->listener;
	watches[WATCH_EVENTS].fd = netd->rules.nft ? mnl_socket_get_fd(netd->rules.events) : -1;
	watches[WATCH_LINKS].fd = netd->rules.nft ? mnl_socket_get_fd(netd->links) : -1;
	watches[WATCH_REPORTS].fd = netd->parser.channel;
	for (size_t i = 0; i < ENGINE_COUNT; i++)
		watches[WATCH_ENGINES + i].fd = netd->engines[i].pid ? netd->engines[i].output : -1;
	/* Of an engine's pipe, only the end is our business. */
	for (size_t i = 0; i < WATCH_COUNT; i++)
		watches[i] = (struct pollfd){watches[i].fd, i < WATCH_ENGINES ? POLLIN : 0, 0};

	bool is_behind = netd->rules.nft && !netd->rules.are_current && !netd->rules.were_refused &&
			 !netd->failure[0];

	if (poll(watches, WATCH_COUNT, is_behind ? 0 : TICK_MS) < 0 && errno != EINTR)
		return fail_errno(netd->cx, "cannot wait");
	return 0;
}

static int take_signals(struct context *cx)
{
	sigset_t endings;

	if (sigemptyset(&endings) < 0 || sigaddset(&endings, SIGTERM) < 0 ||
	    sigaddset(&endings, SIGINT) < 0 || sigprocmask(SIG_SETMASK, &endings, NULL) < 0 ||
	    signal(SIGPIPE, SIG_IGN) == SIG_ERR)
		return fail_errno(cx, "cannot take signals");

	int fd = signalfd(-1, &endings, SFD_CLOEXEC);

	return fd < 0 ? fail_errno(cx, "cannot take signals") : fd;
}

int netd_serve(struct netd *netd)
{
	SCOPED_FD signals = take_signals(netd->cx);
	int64_t last_tick = clock_now();

	TRY(signals);
	for (;;) {
		struct pollfd watches[WATCH_COUNT];

		TRY(wait_for_work(netd, signals, watches));
		if (watches[WATCH_SIGNALS].revents ||
		    (watches[WATCH_CLIENTS].revents && serve_client(netd)))
			return 0;
		check_children(netd);

		int64_t now = clock_now();

		if (now != last_tick || watches[WATCH_EVENTS].revents ||
		    watches[WATCH_LINKS].revents || !netd->rules.are_current)
			netd_sync(netd, now != last_tick && now % RETRY_SECONDS == 0);
		if (now != last_tick) {
			engines_tick(netd->engines, &netd->rules.slot);
			netd_release_drained(netd);
			(void)malloc_trim(0);
		}
		last_tick = now;
	}
}
