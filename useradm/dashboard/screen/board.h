/* What the sources have told, in the order in which it is shown. */
#pragma once

#include "lib/base/document.h"
#include "useradm/dashboard/protocol.h"

/* The disk, or the changed files. */
struct measure {
	int64_t taken_at; /* 0 for never */
	bool is_stale;	  /* the project has worked since */
	bool has_value;
	bool has_failed;
	bool is_partial;
	int64_t value;
};

struct board_project {
	char name[NAME_SIZE];
	json_t *row;
	size_t request_count;
	struct measure disk;
	struct measure changes;
};

/* A line of the list of projects, or a request. */
struct item {
	char key[2 * NAME_SIZE + 1];   /* the same as long as it stands for the same thing */
	int64_t placed_at;	       /* when it came to this place in its list */
	struct board_project *project; /* NULL for a request */
	const json_t *value;	       /* a task's run or a request; or NULL */
	enum { ITEM_PROJECT, ITEM_TASK, ITEM_SESSION, ITEM_URLS, ITEM_REQUEST } type;
};

struct item_list {
	struct item *items;
	size_t count;
	size_t chosen; /* stays with its key, as long as that is there */
};

/* Starts zeroed. */
struct board {
	struct board_project *projects; /* by name */
	size_t project_count;
	size_t busy_count;
	struct item_list lines;	   /* projects that ask, then busy ones, each with its tasks */
	struct item_list requests; /* oldest first */
	json_t *queues;		   /* by uid */
	json_t *records;
	json_t *calls;
	bool has_new_request; /* for the caller to clear */
};

/* Each returns 1 if there is something new to draw. */
CHECKED int board_take_projects(struct board *board, json_t *news, int64_t now);
CHECKED int board_take_requests(struct board *board, json_t *news, int64_t now);
CHECKED int board_take_records(struct board *board, json_t *news);
int board_take_calls(struct board *board, json_t *calls);
/* NULL if there is none. */
struct board_project *board_find(const struct board *board, const char *name);

static inline const struct item *chosen_item(const struct item_list *list)
{
	return list->count ? &list->items[list->chosen] : NULL;
}

static inline int64_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline bool is_busy(const struct board_project *project)
{
	return number_in(project->row, "processes") > 0;
}
