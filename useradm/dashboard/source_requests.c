/* The requests of each project whose queue has changed. */
#include <sys/file.h>
#include <sys/inotify.h>

#include "lib/base/text.h"
#include "lib/os/file.h"
#include "useradm/dashboard/request_card.h"
#include "useradm/dashboard/sources.h"
#include "useradm/dashboard/watch.h"

/* A request expires, and its rating follows the machine, without a change to its file. So all are
 * read again now and then: the more there are, the less often. */
enum { RATE_AGAIN_MS = 30000, MS_FOR_EACH = 1000 };
/* What does not fit in one answer waits for the next. A few new changes go before that backlog. */
enum { ANSWER_MS = 100, FEW = 16 };

static struct uid_watch watch = {REQUEST_DIR, .events = IN_MOVED_TO | IN_DELETE};
static struct stat state_file;
static int64_t last_rated;
static json_t *asking; /* by uid, how many requests it has, if any */
static json_t *due;    /* as keys, the uids that are still to be read */

/* Waiting for one project's queue would hold up the requests of all. */
static bool is_locked(struct context *cx, const char *uid)
{
	const char *path = format(cx, REQUEST_DIR "/%s", uid);
	SCOPED_FD dir = path ? open(path, DIRECTORY_FLAGS) : -1;

	return dir >= 0 && flock(dir, LOCK_EX | LOCK_NB) < 0;
}

static int read_cards(struct context *cx, const char *name, json_t *cards)
{
	const char *path = format(cx, REQUEST_DIR "/%s", name);
	struct inbox inbox = {0};
	int64_t uid = 0;

	NEED(path);
	/* Opening the queue of a removed project would make it again. */
	if (access(path, F_OK) == 0 && parse_number(name, &uid))
		TRY(inbox_add_project(cx, (uid_t)uid, &inbox));
	for (size_t i = 0; i < inbox.count; i++) {
		json_t *card = NULL;

		TRY(card_describe(cx, &inbox.items[i], &card));
		TRY(document_append(cx, cards, json_incref(card)));
	}
	return 0;
}

static int tell_project(struct context *outer, const char *uid, json_t *news)
{
	json_auto_t *cards = json_array();
	SCOPED_CONTEXT cx = {0};

	if (is_locked(&cx, uid))
		return 0;
	if (read_cards(&cx, uid, cards) < 0)
		return fail(outer, EIO, "%s", cx.error);
	if (json_array_size(cards) || json_object_get(asking, uid))
		TRY(document_set(outer, news, uid, json_incref(cards)));
	if (json_array_size(cards))
		TRY(document_set(outer, asking, uid,
				 json_integer((json_int_t)json_array_size(cards))));
	else
		(void)json_object_del(asking, uid);
	(void)json_object_del(due, uid);
	return 0;
}

static bool is_time_to_rate(void)
{
	int64_t wait = RATE_AGAIN_MS;
	const char *uid = NULL;
	json_t *count = NULL;

	json_object_foreach(asking, uid, count)
		wait += json_integer_value(count) * MS_FOR_EACH;
	return clock_milliseconds() - last_rated > wait;
}

int gather_requests(const struct source_call *call)
{
	struct context *cx = call->cx;
	json_auto_t *round = json_object();
	json_t *news = json_object();
	struct words changed = {0};
	const char *uid = NULL;
	json_t *value = NULL;
	int trouble = 0;

	TRY(document_set(cx, call->answer, "requests", news));
	NEED(round && (asking || (asking = json_object())) && (due || (due = json_object())));
	TRY(uid_watch_read(cx, &watch, &changed));
	for (size_t i = 0; i < changed.count; i++) {
		TRY(document_set(cx, due, changed.items[i], json_true()));
		if (changed.count <= FEW)
			TRY(document_set(cx, round, changed.items[i], json_true()));
	}
	if (state_has_changed(&state_file) || *call->question || is_time_to_rate()) {
		last_rated = clock_milliseconds();
		if (json_object_update(due, asking) < 0)
			return fail_memory(cx);
	}
	if (json_object_update(round, due) < 0)
		return fail_memory(cx);

	int64_t deadline = clock_milliseconds() + ANSWER_MS;

	json_object_foreach(round, uid, value) {
		if (tell_project(cx, uid, news) < 0)
			trouble = -EIO;
		if (clock_milliseconds() > deadline)
			break;
	}
	return trouble;
}
