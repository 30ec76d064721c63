/* The rows of `useradm ps` that have changed. A project without processes costs next to nothing. */
#include "lib/base/clock.h"
#include "lib/store/state.h"
#include "useradm/dashboard/sources.h"
#include "useradm/netd/addresses.h"
#include "useradm/tasks/activity.h"

/* An expiry, a hold or a very brief task shows neither in the state's file nor among processes. */
enum { ALL_AGAIN_MS = 30000, LONGEST_COMMAND = 300 };

static struct context state_memory;
static struct state state;
static struct stat state_file;
static struct context table_memory;
static struct process_table last_table;
static int64_t last_look;
static int64_t last_look_at_all;
static json_t *told; /* the rows, by name */

/* Keeps the old state if the new one cannot be read. Returns 1 if there is a new one. */
static int refresh_state(struct context *cx)
{
	SCOPED_CONTEXT memory = {0};
	struct state fresh;

	if (!state_has_changed(&state_file))
		return 0;
	if (state_load(&memory, &fresh) < 0) {
		state_file.st_size = -1;
		return fail(cx, EIO, "%s", memory.error);
	}
	context_free(&state_memory);
	state_memory = memory;
	memory.holdings = NULL;
	state = fresh;
	return 1;
}

/* A number that moves whenever the project's processes work, start or end; 0 if it has none. */
static json_int_t pulse_of(struct process_table table, const struct project *project)
{
	json_int_t pulse = 0;

	for (size_t i = 0; i < table.count; i++)
		if (process_is_of(&table.items[i], project->uid))
			pulse += table.items[i].pid + table.items[i].cpu_ticks;
	return pulse;
}

static int shorten(struct context *cx, json_t *object, const char *key, const char *command)
{
	const char *start = format(cx, "%.*s%s", LONGEST_COMMAND, command,
				   strlen(command) > LONGEST_COMMAND ? "..." : "");

	NEED(start);
	return document_set(cx, object, key, document_string(cx, start));
}

/* Of the processes there stay their number, and the first command outside any task. */
static int make_row(struct context *cx, const struct project *project, json_int_t pulse,
		    json_t *row)
{
	const json_t *processes = json_object_get(row, "processes");
	const json_t *runs = json_object_get(row, "runs");

	for (size_t i = 0; i < json_array_size(runs); i++) {
		json_t *run = json_array_get(runs, i);

		TRY(shorten(cx, run, "command", document_text(run, "command")));
	}
	for (size_t i = 0; i < json_array_size(processes) && !json_object_get(row, "session"); i++)
		if (!*document_text(json_array_get(processes, i), "task"))
			TRY(shorten(cx, row, "session",
				    document_text(json_array_get(processes, i), "command")));
	TRY(document_set(cx, row, "processes",
			 json_integer((json_int_t)json_array_size(processes))));
	TRY(document_set(cx, row, "tag", json_sprintf("%u", tag_of(project->uid))));
	return document_set(cx, row, "pulse", json_integer(pulse));
}

static int tell_changed(struct context *cx, const struct samples *samples, bool wants_all,
			json_t *news)
{
	struct project *chosen = NULL;
	json_t *rows = NULL;
	size_t count = 0;

	for (size_t i = 0; i < state.count; i++) {
		const struct project *project = &state.projects[i];
		const json_t *row = json_object_get(told, project->name);

		if (!wants_all && row && !json_integer_value(json_object_get(row, "pulse")) &&
		    !json_array_size(json_object_get(row, "tasks")) &&
		    !pulse_of(samples->now, project))
			continue;
		NEED(chosen = grow(cx, chosen, count, sizeof(*chosen)));
		chosen[count++] = *project;
	}
	TRY(activity_between(cx, samples, chosen, count, &rows));
	for (size_t i = 0; i < count; i++) {
		json_t *row = json_array_get(rows, i);

		TRY(make_row(cx, &chosen[i], pulse_of(samples->now, &chosen[i]), row));
		if (json_equal(row, json_object_get(told, chosen[i].name)))
			continue;
		TRY(document_set(cx, news, chosen[i].name, json_incref(row)));
		TRY(document_set(cx, told, chosen[i].name, json_incref(row)));
	}
	return 0;
}

static int tell_removed(struct context *cx, json_t *news)
{
	json_auto_t *removed = json_copy(told);
	const char *name = NULL;
	json_t *row = NULL;

	NEED(removed);
	for (size_t i = 0; i < state.count; i++)
		(void)json_object_del(removed, state.projects[i].name);
	json_object_foreach(removed, name, row) {
		TRY(document_set(cx, news, name, json_null()));
		(void)json_object_del(told, name);
	}
	return 0;
}

int gather_projects(const struct source_call *call)
{
	struct context *cx = call->cx;
	int64_t now = clock_milliseconds();
	struct samples samples = {last_table, .interval = now - last_look + 1};
	SCOPED_CONTEXT memory = {0};
	json_t *news = json_object();

	TRY(document_set(cx, call->answer, "projects", news));
	NEED(told || (told = json_object()));
	if (process_table_read(&memory, &samples.now) < 0)
		return fail(cx, EIO, "%s", memory.error);
	if (!last_look)
		samples.before = samples.now;

	int is_new = refresh_state(cx);
	bool wants_all = is_new > 0 || *call->question || now - last_look_at_all > ALL_AGAIN_MS;

	if (is_new > 0)
		TRY(tell_removed(cx, news));
	TRY(tell_changed(cx, &samples, wants_all, news));
	context_free(&table_memory);
	table_memory = memory;
	memory.holdings = NULL;
	last_table = samples.now;
	last_look = now;
	if (wants_all)
		last_look_at_all = now;
	return is_new;
}
