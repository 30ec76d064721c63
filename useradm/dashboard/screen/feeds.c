#include "useradm/dashboard/screen/feeds.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/os/file.h"

enum { CHUNK = 64 * KIB, STALLED_MS = 5000, LONGEST_REST_MS = 20000 };
/* A measure is taken again that long after the project has worked; if it only has processes; and in
 * any case. */
enum { STALE_MS = 3000, BUSY_MS = 15000, IDLE_MS = 600000 };
/* A rest of N times the cost holds a source to an Nth of a core. */
enum { WORK_SHARE = 30, IDLE_SHARE = 400 };

static const struct {
	const char *what;
	int64_t interval;
	int64_t share;
} paces[SOURCE_COUNT] = {
	[SOURCE_PROJECTS] = {"projects", 1500, 150},
	[SOURCE_REQUESTS] = {"requests", 400, 10},
	[SOURCE_LOG] = {"log", 800, 20},
	[SOURCE_CALLS] = {"API calls", 2000, IDLE_SHARE},
	[SOURCE_DISK] = {.what = "disk"},
	[SOURCE_CHANGES] = {.what = "changed files"},
};

static bool is_measure(enum source_id id)
{
	return id == SOURCE_DISK || id == SOURCE_CHANGES;
}

static struct measure *measure_of(struct board_project *project, enum source_id id)
{
	return id == SOURCE_DISK ? &project->disk : &project->changes;
}

void feeds_open(struct feed feeds[SOURCE_COUNT])
{
	for (int id = 0; id < SOURCE_COUNT; id++)
		feeds[id] = (struct feed){.fd = SCREEN_FIRST_SOURCE_FD + id};
}

void feeds_hurry(struct feed feeds[SOURCE_COUNT])
{
	feeds[SOURCE_PROJECTS].is_wanted_now = true;
	feeds[SOURCE_REQUESTS].is_wanted_now = true;
	feeds[SOURCE_LOG].is_wanted_now = true;
}

static void ask(struct feed *feed, const char *subject, int64_t now)
{
	char line[NAME_SIZE + 1];
	int length = snprintf(line, sizeof(line), "%s\n", subject);

	/* The socket is empty, so this does not wait. If the source has ended, reading tells. */
	(void)!write(feed->fd, line, (size_t)length);
	(void)snprintf(feed->subject, sizeof(feed->subject), "%s", subject);
	feed->asked_at = now;
	feed->is_wanted_now = false;
}

static int64_t rest(const struct feed *feed, int64_t share)
{
	return feed->cost * share / 1000;
}

static int64_t news_due(const struct feed *feed, enum source_id id)
{
	if (feed->is_wanted_now || !feed->answered_at)
		return 0;
	return feed->answered_at +
	       MAX(paces[id].interval, MIN(rest(feed, paces[id].share), LONGEST_REST_MS));
}

static int64_t measure_due(const struct feed *feed, struct board_project *project,
			   enum source_id id)
{
	const struct measure *measure = measure_of(project, id);

	if (!measure->taken_at)
		return 0;
	if (measure->is_stale)
		return MAX(measure->taken_at + STALE_MS,
			   feed->answered_at + rest(feed, WORK_SHARE));
	return MAX(measure->taken_at +
			   (is_busy(project) || measure->has_failed ? BUSY_MS : IDLE_MS),
		   feed->answered_at + rest(feed, IDLE_SHARE));
}

/* Of those that are due, the one that has waited longest goes first. */
static int64_t ask_for_measure(struct feed *feed, enum source_id id, const struct board *board,
			       struct window window, int64_t now)
{
	size_t end = MIN(window.first + window.count, board->lines.count);
	struct board_project *first = NULL;
	int64_t next = INT64_MAX;

	for (size_t i = window.first; i < end; i++) {
		struct board_project *project = board->lines.items[i].project;
		int64_t due = measure_due(feed, project, id);

		if (due > now)
			next = MIN(next, due);
		else if (!first ||
			 measure_of(project, id)->taken_at < measure_of(first, id)->taken_at)
			first = project;
	}
	if (!first)
		return next;
	measure_of(first, id)->is_stale = false;
	ask(feed, first->name, now);
	return INT64_MAX;
}

int64_t feeds_ask(struct feed feeds[SOURCE_COUNT], struct board *board, struct window window,
		  int64_t now)
{
	int64_t next = INT64_MAX;

	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		struct feed *feed = &feeds[id];
		int64_t due = INT64_MAX;

		if (feed->fd < 0 || feed->asked_at)
			continue;
		if (is_measure(id))
			due = ask_for_measure(feed, id, board, window, now);
		else if (news_due(feed, id) <= now)
			ask(feed, feed->is_wanted_now ? "all" : "", now);
		else
			due = news_due(feed, id);
		next = MIN(next, due);
	}
	return next;
}

/* A count that fails keeps its last value, and is shown as doubtful. */
static int take_measure(struct board_project *project, enum source_id id, const json_t *answer,
			int64_t now)
{
	if (!project)
		return 0;

	struct measure *measure = measure_of(project, id);

	measure->taken_at = now;
	measure->has_failed = json_object_get(answer, "error");
	if (!measure->has_failed) {
		measure->has_value = json_object_get(answer, "value");
		measure->is_partial = json_is_true(json_object_get(answer, "partial"));
		measure->value = number_in(answer, "value");
	}
	return 1;
}

static int take_answer(const struct feed *feed, enum source_id id, struct board *board,
		       const json_t *answer, int64_t now)
{
	switch (id) {
	case SOURCE_PROJECTS:
		return board_take_projects(board, json_object_get(answer, "projects"), now);
	case SOURCE_REQUESTS:
		return board_take_requests(board, json_object_get(answer, "requests"), now);
	case SOURCE_LOG:
		return board_take_records(board, json_object_get(answer, "records"));
	case SOURCE_CALLS:
		return board_take_calls(board, json_object_get(answer, "calls"));
	default:
		return take_measure(board_find(board, feed->subject), id, answer, now);
	}
}

int feed_read(struct feed feeds[SOURCE_COUNT], enum source_id id, struct board *board, int64_t now)
{
	struct feed *feed = &feeds[id];
	char *bytes = realloc(feed->bytes, feed->length + CHUNK);

	NEED(bytes);
	feed->bytes = bytes;

	ssize_t got = read(feed->fd, bytes + feed->length, CHUNK);

	if (got <= 0) {
		close_fd(&feed->fd);
		return 1;
	}
	feed->length += (size_t)got;
	if (bytes[feed->length - 1] != '\n')
		return 0;

	json_auto_t *answer = json_loadb(bytes, feed->length, 0, NULL);
	int64_t cost = number_in(answer, "cost");
	bool is_first = !feed->answered_at;

	NEED(answer);
	feed->length = 0;
	feed->asked_at = 0;
	feed->answered_at = now;
	/* One dear answer, as after a change of the state, says little of the next. */
	feed->cost = is_measure(id) ? cost : MIN(cost, feed->last_cost);
	feed->last_cost = cost;
	(void)snprintf(feed->error, sizeof(feed->error), "%s", document_text(answer, "error"));

	int result = take_answer(feed, id, board, answer, now);

	/* These two make the first order between them. */
	if (is_first && (id == SOURCE_PROJECTS || id == SOURCE_REQUESTS))
		board->lines.chosen = 0;
	return result ? result : is_first;
}

const char *feeds_trouble(struct context *cx, const struct feed feeds[SOURCE_COUNT], int64_t now)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		const struct feed *feed = &feeds[id];

		if (feed->fd < 0)
			return format(cx, "No more news of the %s; start the dashboard again.",
				      paces[id].what);
		if (is_measure(id))
			continue;
		if (feed->asked_at && now - feed->asked_at > STALLED_MS)
			return format(cx, "Still waiting for news of the %s.", paces[id].what);
		if (*feed->error)
			return format(cx, "Cannot read the %s: %s", paces[id].what, feed->error);
	}
	return NULL;
}
