/* Answers to requests, and the requests that need none any more. */
#pragma once

#include "lib/model/project.h"
#include "lib/store/approval.h"
#include "lib/syntax/destination.h"

/* The argv of a request for a name is this word and NAME:PORT. */
#define CONNECT_WORD "connect"

static inline bool request_is(const struct approval *request, enum kind kind)
{
	return same(request->kind, kind_names[kind]);
}

CHECKED int request_destination(struct context *cx, const struct approval *request,
				struct destination *out);
/* Whether it is for `apt update`, which comes with any request of the kind apt. */
bool request_is_update(const struct approval *request);
/* Returns 1 if the project's grants and settings allow what it asks for. */
CHECKED int request_is_covered(struct context *cx, const struct policy *policy,
			       const struct approval *request);

/* Stores an answer, which is kept until `expires_at`. */
CHECKED int queue_answer(struct context *cx, const struct queue *queue, struct approval *request,
			 enum answer answer, int64_t expires_at);
/* Marks the waiting requests that are covered. Call it once a change is in force. */
CHECKED int requests_settle(struct context *cx, uid_t uid);
