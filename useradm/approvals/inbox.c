#include "useradm/approvals/inbox.h"

#include <stdlib.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/check/settle.h"
#include "lib/model/grant_value.h"
#include "lib/os/file.h"
#include "lib/store/state.h"

/* Places in: SHADOW_NAME git-push URL MODE (REF OLD NEW)... */
enum { PUSH_URL = 2, PUSH_MODE, PUSH_FIRST_UPDATE };

static bool has_waiting_install(const struct queue *queue)
{
	for (size_t i = 0; i < queue->count; i++)
		if (queue->items[i].answer == ANSWER_PENDING &&
		    request_is(&queue->items[i], KIND_APT))
			return true;
	return false;
}

int inbox_add_project(struct context *cx, uid_t uid, struct inbox *inbox)
{
	SCOPED_QUEUE queue = NO_QUEUE;
	struct policy policy = {0};

	TRY(queue_open(cx, uid, &queue));
	for (size_t i = 0; i < queue.count; i++) {
		const struct approval *request = &queue.items[i];

		/* An update is answered with the install. */
		if (request->answer != ANSWER_PENDING ||
		    (request_is_update(request) && has_waiting_install(&queue)))
			continue;

		int loaded = policy.project.name
				     ? 0
				     : policy_load(cx, (struct lookup){.uid = uid}, &policy);

		if (loaded < 0)
			return loaded == -ESRCH ? 0 : loaded;
		NEED(inbox->items = grow(cx, inbox->items, inbox->count, sizeof(*inbox->items)));
		inbox->items[inbox->count++] = (struct waiting){policy, *request};
	}
	return 0;
}

int inbox_uids(struct context *cx, uid_t **out, size_t *count)
{
	struct words names = {0};

	*count = 0;
	TRY(directory_list(cx, AT_FDCWD, REQUEST_DIR, &names));
	NEED(*out = allocate(cx, names.count, sizeof(**out)));
	for (size_t i = 0; i < names.count; i++) {
		int64_t uid = 0;

		if (parse_number(names.items[i], &uid))
			(*out)[(*count)++] = (uid_t)uid;
	}
	return 0;
}

static int by_age(const void *a, const void *b)
{
	int64_t first = ((const struct waiting *)a)->request.asked_at;
	int64_t second = ((const struct waiting *)b)->request.asked_at;

	return (first > second) - (first < second);
}

int inbox_load(struct context *cx, struct inbox *out)
{
	uid_t *uids = NULL;
	size_t count = 0;

	*out = (struct inbox){0};
	TRY(inbox_uids(cx, &uids, &count));
	for (size_t i = 0; i < count; i++)
		TRY(inbox_add_project(cx, uids[i], out));
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), by_age);
	return 0;
}

bool request_is_push(const struct approval *request)
{
	struct words argv = request->argv;

	return request_is(request, KIND_PUSH) && argv.count > PUSH_FIRST_UPDATE &&
	       (argv.count - PUSH_FIRST_UPDATE) % 3 == 0 && same(argv.items[0], SHADOW_NAME) &&
	       same(argv.items[1], GIT_PUSH);
}

static bool is_absent(const char *id)
{
	return id[strspn(id, "0")] == '\0';
}

/* Ids are given whole, as an approval for once is bound to them. */
static void describe_push(struct context *cx, struct words argv, struct text *title)
{
	const char *mode = argv.items[PUSH_MODE];

	text_add(title, "git push ");
	if (!same(mode, "plain"))
		text_format(title, "--%s ", mode);
	text_add(title, "to ");
	text_add(title, quoted(cx, argv.items[PUSH_URL]));
	for (size_t i = PUSH_FIRST_UPDATE; i < argv.count; i += 3) {
		const char *old = argv.items[i + 1];
		const char *new = argv.items[i + 2];

		text_add(title, i == PUSH_FIRST_UPDATE ? ": " : "; ");
		text_add(title, quoted(cx, argv.items[i]));
		if (is_absent(new))
			text_format(title, " is deleted, at %s", old);
		else if (is_absent(old))
			text_format(title, " is created, at %s", new);
		else
			text_format(title, " moves from %s to %s", old, new);
	}
}

const char *request_title(struct context *cx, const struct approval *request)
{
	struct text title = {.cx = cx};

	if (request_is(request, KIND_NET)) {
		text_add(&title, "connect to ");
		text_add(&title, quoted_words(cx, words_from(request->argv, 1)));
	} else if (request_is(request, KIND_REPO)) {
		text_add(&title, "fetch ");
		text_add(&title, quoted(cx, request->value));
	} else if (request_is_push(request)) {
		describe_push(cx, request->argv, &title);
	} else {
		text_add(&title, "sudo ");
		if (!same(request->target, "root"))
			text_format(&title, "-u %s ", request->target);
		text_add(&title, quoted_words(cx, request->argv));
	}
	return text_end(&title);
}
