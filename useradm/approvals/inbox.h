/* The requests that wait for an owner. */
#pragma once

#include "lib/model/project.h"
#include "lib/store/approval.h"

struct waiting {
	struct policy policy;
	struct approval request; /* as it was stored; outlook.h has today's rating */
};

struct inbox {
	struct waiting *items;
	size_t count;
};

/* Adds one project's. It rates nothing, and reads the state only if some request waits. */
CHECKED int inbox_add_project(struct context *cx, uid_t uid, struct inbox *inbox);
/* Every project's, oldest first. */
CHECKED int inbox_load(struct context *cx, struct inbox *out);
/* The uids that have a queue. */
CHECKED int inbox_uids(struct context *cx, uid_t **out, size_t *count);
/* What is asked for, in one line: "sudo apt-get install jq", "connect to example.com:443". */
CHECKED const char *request_title(struct context *cx, const struct approval *request);
/* Whether the title tells of a push in words, rather than by the command that would run. */
bool request_is_push(const struct approval *request);
