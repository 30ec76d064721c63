/* Requests for approval, and their answers: one file each, in a locked directory for each uid.
 *
 * A request for a command is bound to that uid, the target user and the exact argv. One for a
 * host's name or a repository has a subject, and only a grant can fulfil it.
 */
#pragma once

#include "lib/base/clock.h"
#include "lib/base/document.h"

enum { MAX_PENDING = 20, PENDING_LIFE = DAY, ANSWER_LIFE = HOUR, APPROVAL_ID_LENGTH = 12 };

/* The last two allow nothing. They tell whoever waits that the grants are in force. */
enum answer {
	ANSWER_PENDING,
	ANSWER_ONCE,
	ANSWER_STANDING,
	ANSWER_DENIED,
	ANSWER_GRANTED, /* by `approve` */
	ANSWER_COVERED, /* by any other change */
	ANSWER_COUNT
};

struct approval {
	const char *id;
	enum answer answer;
	/* Of the grant that it asks for. Several values are one space apart. */
	const char *kind;
	const char *value;
	const char *subject; /* what all spellings of the name or repository share, or NULL */
	const char *target;
	struct words argv;
	const char *why;
	/* What the owner is shown. A request that 0.1.0 left has no rating and none of the rest. */
	const char *rating;
	struct words stores;  /* the grants that --for and --always would add */
	const char *scope;    /* what those allow besides the request, or NULL */
	struct words watched; /* as a grant's, once it is approved */
	int64_t asked_at;
	int64_t answered_at; /* or 0 */
	int64_t expires_at;
};

#define SCOPED_QUEUE __attribute__((cleanup(queue_close))) struct queue
#define NO_QUEUE \
	{ \
		.dir = -1 \
	}

struct queue {
	uid_t uid;
	int dir;
	struct approval *items;
	size_t count;
};

/* `name` is the file's. A damaged request fails with -EBADMSG or -EINVAL. */
CHECKED int approval_parse(struct context *cx, const char *name, struct content content,
			   struct approval *item);
/* Locks and reads a project's queue, and drops what has expired. */
CHECKED int queue_open(struct context *cx, uid_t uid, struct queue *out);
void queue_close(struct queue *queue);
/* By the id of `like` if it has one, or else by what it asks for. Skips those that are settled. */
struct approval *queue_find(const struct queue *queue, const struct approval *like);
/* How many wait that count against the same limit: commands, names and repositories each have one.
 */
size_t queue_pending(const struct queue *queue, const struct approval *like);
/* Gives the request an id and its times, and stores it. */
CHECKED int queue_ask(struct context *cx, const struct queue *queue, struct approval *request);
CHECKED int queue_store(struct context *cx, const struct queue *queue, const struct approval *item);
CHECKED int queue_remove(struct context *cx, const struct queue *queue,
			 const struct approval *item);
/* The form that `useradm requests --json` and the notify command get. */
CHECKED json_t *approval_json(struct context *cx, const char *project, const struct approval *item);

/* Whether grants have taken its place. */
static inline bool is_settled(const struct approval *item)
{
	return item->answer == ANSWER_GRANTED || item->answer == ANSWER_COVERED;
}

static inline bool is_approved(const struct approval *item)
{
	return item->answer == ANSWER_ONCE || item->answer == ANSWER_STANDING;
}
