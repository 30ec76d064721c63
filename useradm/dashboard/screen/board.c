#include "useradm/dashboard/screen/board.h"

#include <stdio.h>
#include <stdlib.h>

enum { RANK_ASKS, RANK_BUSY, RANK_HAS_TASKS, RANK_IDLE, RANK_COUNT };

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct board_project *board_find(const struct board *board, const char *name)
{
	_Static_assert(offsetof(struct board_project, name) == 0, "by_name() reads it there");
	if (!board->project_count)
		return NULL;
	return bsearch(name, board->projects, board->project_count, sizeof(*board->projects),
		       by_name);
}

/* Takes over the items, and carries the choice and the times over to them. */
static void replace_list(struct item_list *list, struct item_list fresh, int64_t now)
{
	const struct item *chosen = chosen_item(list);

	fresh.chosen = list->chosen < fresh.count ? list->chosen : 0;
	for (size_t i = 0; i < fresh.count; i++) {
		struct item *item = &fresh.items[i];
		bool has_stayed = i < list->count && same(list->items[i].key, item->key);

		item->placed_at = has_stayed ? list->items[i].placed_at : now;
		/* A project's key begins those of its tasks, and it comes before them. */
		if (chosen && (item->type == ITEM_PROJECT ? starts_with(chosen->key, item->key)
							  : same(chosen->key, item->key)))
			fresh.chosen = i;
	}
	free(list->items);
	*list = fresh;
}

static void add_item(struct item_list *list, struct item item, const char *first,
		     const char *second)
{
	(void)snprintf(item.key, sizeof(item.key), "%.64s/%.64s", first, second);
	list->items[list->count++] = item;
}

static const json_t *runs_of(const struct board_project *project)
{
	return json_object_get(project->row, "runs");
}

static int rank_of(const struct board_project *project)
{
	if (project->request_count)
		return RANK_ASKS;
	if (is_busy(project))
		return RANK_BUSY;
	return json_array_size(runs_of(project)) ? RANK_HAS_TASKS : RANK_IDLE;
}

static void add_lines(struct item_list *lines, struct board_project *project)
{
	add_item(lines, (struct item){.type = ITEM_PROJECT, .project = project}, project->name, "");
	for (size_t i = 0; i < json_array_size(runs_of(project)); i++) {
		const json_t *run = json_array_get(runs_of(project), i);

		add_item(lines, (struct item){.type = ITEM_TASK, .project = project, .value = run},
			 project->name, document_text(run, "task"));
	}
	if (json_object_get(project->row, "session"))
		add_item(lines, (struct item){.type = ITEM_SESSION, .project = project},
			 project->name, "(session)");
	if (json_array_size(json_object_get(project->row, "urls")))
		add_item(lines, (struct item){.type = ITEM_URLS, .project = project}, project->name,
			 "(urls)");
}

static int arrange_lines(struct board *board, int64_t now)
{
	enum { LINES_BESIDE_TASKS = 3 };
	size_t most = 1;

	board->busy_count = 0;
	for (size_t i = 0; i < board->project_count; i++) {
		board->projects[i].request_count = 0;
		board->busy_count += is_busy(&board->projects[i]);
		most += LINES_BESIDE_TASKS + json_array_size(runs_of(&board->projects[i]));
	}
	for (size_t i = 0; i < board->requests.count; i++) {
		struct board_project *project =
			board_find(board, document_text(board->requests.items[i].value, "project"));

		if (project)
			project->request_count++;
	}

	struct item_list lines = {.items = reallocarray(NULL, most, sizeof(*lines.items))};

	NEED(lines.items);
	for (int rank = 0; rank < RANK_COUNT; rank++)
		for (size_t i = 0; i < board->project_count; i++)
			if (rank_of(&board->projects[i]) == rank)
				add_lines(&lines, &board->projects[i]);
	replace_list(&board->lines, lines, now);
	return 1;
}

static void mark_stale(struct board_project *project)
{
	project->disk.is_stale = project->changes.is_stale = true;
}

int board_take_projects(struct board *board, json_t *news, int64_t now)
{
	size_t count = board->project_count;
	const char *name = NULL;
	json_t *row = NULL;
	size_t kept = 0;

	if (!json_object_size(news))
		return 0;

	struct board_project *projects =
		reallocarray(board->projects, count + json_object_size(news), sizeof(*projects));

	NEED(projects);
	board->projects = projects;
	json_object_foreach(news, name, row) {
		struct board_project *project = board_find(board, name);

		if (!project) {
			project = &projects[count++];
			*project = (struct board_project){0};
			(void)snprintf(project->name, sizeof(project->name), "%s", name);
		}
		if (number_in(row, "pulse") != number_in(project->row, "pulse"))
			mark_stale(project);
		json_decref(project->row);
		project->row = json_is_object(row) ? json_incref(row) : NULL;
	}
	for (size_t i = 0; i < count; i++)
		if (projects[i].row)
			projects[kept++] = projects[i];
	if (count > board->project_count)
		qsort(projects, kept, sizeof(*projects), by_name);
	board->project_count = kept;
	return arrange_lines(board, now);
}

/* Those that are listed keep their order, so a new one moves none of them. */
static int by_arrival(const void *a, const void *b)
{
	const struct item *first = a, *second = b;
	int64_t order = first->placed_at - second->placed_at;

	if (!order)
		order = number_in(first->value, "asked_at") - number_in(second->value, "asked_at");
	return order ? (order > 0) - (order < 0) : strcmp(first->key, second->key);
}

/* For sorting, `placed_at` holds each one's old place. */
static int note_old_places(struct board *board, struct item_list *fresh)
{
	json_auto_t *places = json_object();

	for (size_t i = 0; i < board->requests.count; i++)
		if (json_object_set_new(places, board->requests.items[i].key,
					json_integer((json_int_t)i)) < 0)
			return -ENOMEM;
	for (size_t i = 0; i < fresh->count; i++) {
		const json_t *place = json_object_get(places, fresh->items[i].key);

		fresh->items[i].placed_at = place ? json_integer_value(place) : INT32_MAX;
		board->has_new_request = board->has_new_request || !place;
	}
	return 0;
}

int board_take_requests(struct board *board, json_t *news, int64_t now)
{
	const char *uid = NULL;
	json_t *queue = NULL;
	size_t most = 1;

	if (!json_object_size(news))
		return 0;
	NEED(board->queues || (board->queues = json_object()));
	if (json_object_update(board->queues, news) < 0)
		return -ENOMEM;
	json_object_foreach(board->queues, uid, queue)
		most += json_array_size(queue);

	struct item_list fresh = {.items = calloc(most, sizeof(*fresh.items))};

	NEED(fresh.items);
	json_object_foreach(board->queues, uid, queue) {
		for (size_t i = 0; i < json_array_size(queue); i++) {
			const json_t *card = json_array_get(queue, i);

			add_item(&fresh, (struct item){.type = ITEM_REQUEST, .value = card}, uid,
				 document_text(card, "id"));
		}
	}

	int result = note_old_places(board, &fresh);

	qsort(fresh.items, fresh.count, sizeof(*fresh.items), by_arrival);
	replace_list(&board->requests, fresh, now);
	return result < 0 ? result : arrange_lines(board, now);
}

int board_take_records(struct board *board, json_t *news)
{
	NEED(board->records || (board->records = json_array()));
	for (size_t i = 0; i < json_array_size(news); i++) {
		json_t *record = json_array_get(news, i);
		struct board_project *project = board_find(board, document_text(record, "project"));

		if (json_array_append(board->records, record) < 0)
			return -ENOMEM;
		if (json_array_size(board->records) > KEPT_RECORDS)
			(void)json_array_remove(board->records, 0);
		/* A brief session, `take` or `undo` shows nowhere else. */
		if (project)
			mark_stale(project);
	}
	return json_array_size(news) > 0;
}

int board_take_calls(struct board *board, json_t *calls)
{
	if (!calls || json_equal(calls, board->calls))
		return 0;
	json_decref(board->calls);
	board->calls = json_incref(calls);
	return 1;
}
