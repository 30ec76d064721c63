/* netd-requests           reads "UID NAME:PORT" from its input, one in each packet
 * netd-requests UID ID    runs the notify command for that request
 *
 * Leaves a request for each public name that a project was refused. It is a program of its own so
 * that netd waits for no lock, disk or notify command. It asks no resolver, and holds no key.
 */
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "lib/base/locations.h"
#include "lib/check/notify.h"
#include "lib/check/settle.h"
#include "lib/host/local_domains.h"
#include "lib/os/bus.h"
#include "lib/os/run.h"
#include "lib/store/state.h"
#include "lib/syntax/git_url.h"
#include "lib/syntax/public_name.h"
#include "useradm/util/config.h"
#include "useradm/util/name_offer.h"

#define SYSTEMD_RUN "/usr/bin/systemd-run"

enum { MOST_DENIED = 200, LONGEST_MESSAGE = 512 };
/* git asks for a repository only after its ssh has been refused. */
enum { HOLD_MS = 3000, MOST_HELD = 64 };

/* Refusals that wait for that, the oldest first. */
struct held {
	struct {
		char message[LONGEST_MESSAGE];
		int64_t until;
	} items[MOST_HELD];
	size_t count;
};

static int parse_uid(struct context *cx, const char *text, uid_t *out)
{
	int64_t number = 0;

	if (!parse_number(text, &number) || number == 0 || number >= UINT32_MAX)
		return fail(cx, EINVAL, "this program is for useradm's network daemon");
	*out = (uid_t)number;
	return 0;
}

static int notify_by_id(struct context *cx, const char *uid, const char *id)
{
	SCOPED_QUEUE queue = NO_QUEUE;
	struct lookup lookup = {0};
	struct policy policy;

	TRY(parse_uid(cx, uid, &lookup.uid));
	TRY(policy_load(cx, lookup, &policy));
	TRY(queue_open(cx, lookup.uid, &queue));
	queue_close(&queue);

	const struct approval *request = queue_find(&queue, &(struct approval){.id = id});

	return request ? notify_owner(cx, &policy, request) : 0;
}

/* Under systemd we share netd's sandbox, in which the command could reach no owner's session. */
static int announce(struct context *cx, const char *uid, const char *id)
{
	struct config config;

	TRY(config_load(cx, &config));
	if (!words_have(config.notify_kinds, kind_names[KIND_NET]) || access(NOTIFY_FILE, F_OK) < 0)
		return 0;
	if (!systemd_is_running())
		return notify_by_id(cx, uid, id);

	struct job job = {WORDS(SYSTEMD_RUN, "--quiet", "--collect", "--no-block",
				"--property=KillMode=process", NETD_REQUESTS_FILE, uid, id),
			  .input = JOB_NOTHING};

	return job_run(cx, &job);
}

/* A script may deny names as fast as a project makes them up. */
static int forget_oldest_denial(struct context *cx, const struct queue *queue)
{
	const struct approval *oldest = NULL;
	size_t denied = 0;

	for (size_t i = 0; i < queue->count; i++) {
		const struct approval *item = &queue->items[i];

		if (item->answer != ANSWER_DENIED || !request_is(item, KIND_NET))
			continue;
		denied++;
		if (!oldest || item->answered_at < oldest->answered_at)
			oldest = item;
	}
	return denied >= MOST_DENIED ? queue_remove(cx, queue, oldest) : 0;
}

/* Returns 1 if the connection was part of a fetch that has a request of its own. */
static int is_for_repository(struct context *cx, const struct queue *queue,
			     struct destination wanted)
{
	const char *port = format(cx, "%u", wanted.port);

	NEED(port);
	for (size_t i = 0; i < queue->count; i++) {
		const struct approval *item = &queue->items[i];
		struct git_url url;

		/* Once it is granted, git connects no more. */
		if (!request_is(item, KIND_REPO) ||
		    (is_settled(item) && clock_now() - item->answered_at > HOLD_MS / 1000))
			continue;

		int is_url = git_url_parse(cx, item->value, &url);

		TRY(is_url);
		if (is_url && same(url.host, wanted.host) && same(git_url_port(&url), port))
			return 1;
	}
	return 0;
}

/* Returns 1 if it may be git's ssh to origin's host. */
static int may_be_fetch(struct context *cx, uid_t uid, struct destination wanted)
{
	struct policy policy;
	struct git_url origin;

	if (is_web_port(wanted.port))
		return 0;
	TRY(policy_load(cx, (struct lookup){.uid = uid}, &policy));

	int is_url = policy.project.remote ? git_url_parse(cx, policy.project.remote, &origin) : 0;

	return is_url > 0 ? same(origin.host, wanted.host) : is_url;
}

/* Sets the request's id if it has left one. */
static int ask(struct context *cx, uid_t uid, struct destination wanted, struct approval *request)
{
	SCOPED_QUEUE queue = NO_QUEUE;
	struct verdict verdict;
	struct policy policy;

	*request = (struct approval){.kind = kind_names[KIND_NET], .subject = wanted.host};
	/* A project that has been removed must not get a queue again. */
	TRY(policy_load(cx, (struct lookup){.uid = uid}, &policy));
	if (!project_is_running(&policy.project, clock_now()))
		return 0;
	TRY(queue_open(cx, uid, &queue));
	if (queue_find(&queue, request) || queue_pending(&queue, request) >= MAX_PENDING)
		return 0;

	int is_fetch = is_web_port(wanted.port) ? 0 : is_for_repository(cx, &queue, wanted);

	if (is_fetch)
		return is_fetch < 0 ? is_fetch : 0;
	/* With the lock: a grant that comes later then finds the request, and settles it. */
	TRY(policy_load(cx, (struct lookup){.uid = uid}, &policy));
	TRY(name_offer(cx, &policy.project, wanted, &verdict));
	if (verdict.remedy.values.count == 0)
		return 0;
	request->value = verdict.remedy.values.items[0];
	request->target = policy.project.user;
	request->why = verdict.detail;
	request->rating = "reviewed";
	request->scope = verdict.remedy.scope;
	TRY(words_add(cx, &request->argv, CONNECT_WORD));
	TRY(words_add(cx, &request->argv, destination_text(cx, wanted)));
	TRY(remedy_describe(cx, &verdict.remedy, &request->stores));
	TRY(forget_oldest_denial(cx, &queue));
	return queue_ask(cx, &queue, request);
}

/* Returns 1 if it is to be held, and taken again later. */
static int take_refusal(struct context *cx, const char *text, bool can_hold)
{
	char *message = format(cx, "%s", text);

	NEED(message);

	const char *uid_text = strsep(&message, " ");
	struct words local_domains = {0};
	struct destination wanted;
	struct approval request;
	uid_t uid = 0;

	TRY(parse_uid(cx, uid_text, &uid));
	TRY(destination_parse(cx, message ? message : "", &wanted));
	TRY(local_domains_load(cx, &local_domains));
	if (wanted.place != PLACE_NAME || !wanted.port ||
	    !is_public_name(wanted.host, local_domains))
		return 0;

	int must_wait = can_hold ? may_be_fetch(cx, uid, wanted) : 0;

	if (must_wait)
		return must_wait;
	TRY(ask(cx, uid, wanted, &request));
	return request.id ? announce(cx, uid_text, request.id) : 0;
}

/* If one fails, it is in the log all the same, and the next refusal tries again. */
static void take_message(struct held *held, const char message[LONGEST_MESSAGE])
{
	SCOPED_CONTEXT cx = {0};

	for (size_t i = 0; i < held->count; i++)
		if (same(held->items[i].message, message))
			return;
	if (take_refusal(&cx, message, held->count < MOST_HELD) <= 0)
		return;
	memcpy(held->items[held->count].message, message, LONGEST_MESSAGE);
	held->items[held->count++].until = clock_milliseconds() + HOLD_MS;
}

/* Returns the milliseconds until the next is due, or -1. */
static int take_due(struct held *held)
{
	while (held->count) {
		int64_t left = held->items[0].until - clock_milliseconds();
		SCOPED_CONTEXT cx = {0};

		if (left > 0)
			return (int)left;
		(void)!take_refusal(&cx, held->items[0].message, false);
		memmove(held->items, held->items + 1, --held->count * sizeof(held->items[0]));
	}
	return -1;
}

/* Ends when netd does. */
static int serve(struct context *cx)
{
	static struct held held;
	sigset_t none;

	if (sodium_init() < 0 || sigemptyset(&none) < 0 ||
	    sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return fail(cx, EIO, "cannot start");
	for (;;) {
		char message[LONGEST_MESSAGE] = "";
		int ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, take_due(&held));

		if (ready < 0 && errno != EINTR)
			return fail_errno(cx, "cannot wait for netd");
		if (ready <= 0)
			continue;

		ssize_t got =
			TEMP_FAILURE_RETRY(recv(STDIN_FILENO, message, sizeof(message) - 1, 0));

		if (got <= 0)
			return got < 0 ? fail_errno(cx, "cannot hear from netd") : 0;
		take_message(&held, message);
	}
}

int main(int argc, char **argv)
{
	SCOPED_CONTEXT cx = {0};

	closefrom(STDERR_FILENO + 1);
	umask(077);
	if ((argc == 3 ? notify_by_id(&cx, argv[1], argv[2]) : serve(&cx)) == 0)
		return EXIT_SUCCESS;
	print_failure(&cx);
	return EXIT_FAILURE;
}
