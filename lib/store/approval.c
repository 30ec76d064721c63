#include "lib/store/approval.h"

#include <sodium.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/model/project.h"
#include "lib/os/file.h"
#include "lib/os/lock.h"

static const char *const answer_names[ANSWER_COUNT] = {"pending", "once",    "standing",
						       "denied",  "granted", "covered"};

/* Arguments are stored in hex, since they need not be UTF-8. */
int approval_parse(struct context *cx, const char *name, struct content content,
		   struct approval *item)
{
	json_t *root = NULL;
	json_t *argv = NULL;
	json_t *stores = NULL;
	json_t *watched = NULL;
	const char *answer_name = "";
	json_int_t asked_at = 0;
	json_int_t answered_at = 0;
	json_int_t expires_at = 0;

	TRY(document_parse(cx, content, &root));
	TRY(document_unpack(
		cx, root, "a request", "{ss ss so ss sI sI s?s s?o s?s s?o s?s s?s s?s s?I}",
		"answer", &answer_name, "as", &item->target, "argv_hex", &argv, "why", &item->why,
		"asked_at", &asked_at, "expires_at", &expires_at, "rating", &item->rating, "stores",
		&stores, "scope", &item->scope, "watched", &watched, "kind", &item->kind, "value",
		&item->value, "subject", &item->subject, "answered_at", &answered_at));
	TRY(document_words(cx, stores, "stores", &item->stores));
	TRY(document_words(cx, watched, "watched", &item->watched));
	TRY(document_words(cx, argv, "argv_hex", &item->argv));
	for (size_t i = 0; i < item->argv.count; i++)
		TRY(from_hex(cx, item->argv.items[i], &item->argv.items[i]));

	int answer = name_index(answer_names, ANSWER_COUNT, answer_name);

	if (answer < 0 || item->argv.count == 0 || expires_at <= 0)
		return fail(cx, EBADMSG, "the request %s is damaged", name);
	/* A request of 0.1.0 has neither. */
	if (!item->kind || !item->value) {
		item->kind = kind_names[KIND_RUN];
		NEED(item->value = quoted_words(cx, item->argv));
	}
	item->id = name;
	item->answered_at = answered_at;
	item->answer = (enum answer)answer;
	item->asked_at = asked_at;
	item->expires_at = expires_at;
	return 0;
}

static int read_item(struct context *cx, int dir, const char *name, struct approval *item)
{
	struct content content;

	TRY(file_read_at(cx, dir, name, MIB, &content));
	return approval_parse(cx, name, content, item);
}

int queue_open(struct context *cx, uid_t uid, struct queue *out)
{
	struct words names = {0};

	*out = (struct queue){.uid = uid, .dir = directory_for_uid(cx, REQUEST_DIR, uid)};
	TRY(out->dir);
	TRY(lock_within(cx, out->dir, "the queue of requests", 10));
	TRY(directory_list(cx, out->dir, ".", &names));
	NEED(out->items = allocate(cx, names.count, sizeof(*out->items)));
	for (size_t i = 0; i < names.count; i++) {
		struct approval item = {0};
		int result = strlen(names.items[i]) == APPROVAL_ID_LENGTH
				     ? read_item(cx, out->dir, names.items[i], &item)
				     : -EBADMSG;

		if (result == 0 && !has_expired(item.expires_at, clock_now()))
			out->items[out->count++] = item;
		else if (result == 0 || result == -EBADMSG || result == -EINVAL)
			TRY(file_remove(cx, out->dir, names.items[i]));
		else
			return result;
	}
	return 0;
}

void queue_close(struct queue *queue)
{
	close_fd(&queue->dir);
}

static bool is_same_class(const struct approval *a, const struct approval *b)
{
	return a->subject ? b->subject && same(a->kind, b->kind) : !b->subject;
}

static bool is_like(const struct approval *item, const struct approval *like)
{
	if (like->id)
		return same(item->id, like->id);
	if (item->subject || like->subject)
		return is_same_class(item, like) && same(item->subject, like->subject);
	return same(item->target, like->target) && words_equal(item->argv, like->argv);
}

struct approval *queue_find(const struct queue *queue, const struct approval *like)
{
	for (size_t i = 0; i < queue->count; i++)
		if (!is_settled(&queue->items[i]) && is_like(&queue->items[i], like))
			return &queue->items[i];
	return NULL;
}

size_t queue_pending(const struct queue *queue, const struct approval *like)
{
	size_t pending = 0;

	for (size_t i = 0; i < queue->count; i++)
		pending += queue->items[i].answer == ANSWER_PENDING &&
			   is_same_class(&queue->items[i], like);
	return pending;
}

int queue_ask(struct context *cx, const struct queue *queue, struct approval *request)
{
	char random[APPROVAL_ID_LENGTH / 2];

	randombytes_buf(random, sizeof(random));
	NEED(request->id = to_hex(cx, random, sizeof(random)));
	request->answer = ANSWER_PENDING;
	request->asked_at = clock_now();
	request->expires_at = request->asked_at + PENDING_LIFE;
	return queue_store(cx, queue, request);
}

int queue_store(struct context *cx, const struct queue *queue, const struct approval *item)
{
	const char *path = format(cx, REQUEST_DIR "/%u/%s", queue->uid, item->id);
	struct words hex = {0};

	for (size_t i = 0; i < item->argv.count; i++)
		TRY(words_add(cx, &hex,
			      to_hex(cx, item->argv.items[i], strlen(item->argv.items[i]))));

	json_auto_t *root = json_pack(
		"{ss ss so so sI sI ss* so ss* so ss so ss* sI}", "answer",
		answer_names[item->answer], "as", item->target, "argv_hex", document_array(cx, hex),
		"why", document_string(cx, item->why), "asked_at", (json_int_t)item->asked_at,
		"expires_at", (json_int_t)item->expires_at, "rating", item->rating, "stores",
		document_array(cx, item->stores), "scope", item->scope, "watched",
		document_array(cx, item->watched), "kind", item->kind, "value",
		document_string(cx, item->value), "subject", item->subject, "answered_at",
		(json_int_t)item->answered_at);
	const char *line = document_line(cx, root);

	NEED(path && line);
	return file_replace(cx, path, content_of(line), (struct access){.mode = 0600});
}

/* Synced, so that a crash cannot bring a spent approval back. */
int queue_remove(struct context *cx, const struct queue *queue, const struct approval *item)
{
	if (unlinkat(queue->dir, item->id, 0) < 0 || fsync(queue->dir) < 0)
		return fail_errno(cx, "cannot remove the request %s", item->id);
	return 0;
}

json_t *approval_json(struct context *cx, const char *project, const struct approval *item)
{
	return json_pack("{ss ss so ss so ss ss ss? so ss? ss so}", "id", item->id, "project",
			 project, "argv", document_array(cx, item->argv), "as", item->target, "why",
			 document_string(cx, item->why), "time", clock_text(cx, item->asked_at),
			 "expires_at", clock_text(cx, item->expires_at), "rating", item->rating,
			 "stores", document_array(cx, item->stores), "scope", item->scope, "kind",
			 item->kind, "value", document_string(cx, item->value));
}
