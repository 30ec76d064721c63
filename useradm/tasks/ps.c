/* useradm ps */
#include <stdlib.h>

#include "lib/store/state.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/tasks/activity.h"
#include "useradm/util/cells.h"

enum { WIDEST_COMMAND = 100 };

static long long number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static const char *shortened(struct context *cx, const char *command)
{
	int length = WIDEST_COMMAND;

	if (strlen(command) <= WIDEST_COMMAND)
		return command;
	while ((command[length] & 0xc0) == 0x80)
		length--;
	return format(cx, "%.*s...", length, command);
}

static int project_row(struct context *cx, const json_t *project, struct words *cells)
{
	const char *disk = rounded_size(cx, number_of(project, "disk"));
	bool is_complete = json_is_true(json_object_get(project, "disk_complete"));

	NEED(disk);

	const char *row[] = {
		document_text(project, "name"),
		document_text(project, "state"),
		format(cx, "%zu", json_array_size(json_object_get(project, "processes"))),
		format(cx, "%lld%%", number_of(project, "cpu")),
		rounded_size(cx, number_of(project, "memory")),
		format(cx, "%s%s", is_complete ? "" : ">", disk),
		list_text(cx, json_object_get(project, "ports"), ","),
		list_text(cx, json_object_get(project, "tasks"), ","),
	};

	return words_extend(cx, cells, (struct words){row, COUNT(row)});
}

static const char *run_state(struct context *cx, const json_t *run)
{
	if (json_is_true(json_object_get(run, "running")))
		return "running";
	if (json_is_null(json_object_get(run, "status")))
		return "cut short";
	return format(cx, "ended (%lld)", number_of(run, "status"));
}

static int run_row(struct context *cx, const char *project, const json_t *run, struct words *cells)
{
	const char *command = document_text(run, "command");
	const char *row[] = {project, document_text(run, "task"), run_state(cx, run),
			     document_text(run, "started"),
			     *command ? shortened(cx, command) : "(a shell)"};

	return words_extend(cx, cells, (struct words){row, COUNT(row)});
}

static int process_row(struct context *cx, const char *project, const json_t *process,
		       struct words *cells)
{
	const char *task = document_text(process, "task");
	const char *row[] = {project,
			     *task ? task : "-",
			     format(cx, "%lld", number_of(process, "pid")),
			     rounded_size(cx, number_of(process, "memory")),
			     list_text(cx, json_object_get(process, "ports"), ","),
			     shortened(cx, document_text(process, "command"))};

	return words_extend(cx, cells, (struct words){row, COUNT(row)});
}

static int url_row(struct context *cx, const char *project, const json_t *port, struct words *cells)
{
	const char *row[] = {project, format(cx, "%lld", number_of(port, "port")),
			     document_text(port, "url")};

	return words_extend(cx, cells, (struct words){row, COUNT(row)});
}

static int unpublished_row(struct context *cx, const char *project, const json_t *port,
			   struct words *cells)
{
	long long number = number_of(port, "port");
	long long other = number_of(port, "other_port");
	const char *why = document_text(port, "detail");

	if (other)
		why = format(cx, "%s; to map it: sudo useradm allow %s port %lld:%lld", why,
			     project, other, number);

	const char *row[] = {project, format(cx, "%lld", number), why};

	return words_extend(cx, cells, (struct words){row, COUNT(row)});
}

/* One table of what all projects have under a key, unless that is nothing. */
static int
print_details(struct context *cx, const json_t *projects, const char *key, const char *headings,
	      int (*add_row)(struct context *, const char *, const json_t *, struct words *))
{
	struct words cells = {0};

	TRY(words_split(cx, headings, " ", &cells));

	size_t columns = cells.count;

	for (size_t i = 0; i < json_array_size(projects); i++) {
		const json_t *project = json_array_get(projects, i);
		const json_t *items = json_object_get(project, key);

		for (size_t j = 0; j < json_array_size(items); j++)
			TRY(add_row(cx, document_text(project, "name"), json_array_get(items, j),
				    &cells));
	}
	if (cells.count > columns) {
		say_blank();
		say_table(cells, columns);
	}
	return 0;
}

static int print_tables(struct context *cx, const json_t *projects)
{
	struct words cells = {0};

	TRY(words_split(cx, "NAME STATE PROCESSES CPU MEMORY DISK PORTS TASKS", " ", &cells));

	size_t columns = cells.count;

	for (size_t i = 0; i < json_array_size(projects); i++)
		TRY(project_row(cx, json_array_get(projects, i), &cells));
	say_table(cells, columns);
	TRY(print_details(cx, projects, "published", "NAME PORT URL", url_row));
	TRY(print_details(cx, projects, "unpublished", "NAME PORT UNPUBLISHED", unpublished_row));
	TRY(print_details(cx, projects, "runs", "NAME TASK STATE STARTED COMMAND", run_row));
	return print_details(cx, projects, "processes", "NAME TASK PID MEMORY PORTS COMMAND",
			     process_row);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct project *)a)->name, ((const struct project *)b)->name);
}

int verb_ps(struct invocation *in)
{
	struct context *cx = in->cx;
	const char *name = optional_operand(in, 0);
	struct policy policy;
	struct state state = {.projects = &policy.project, .count = 1};
	json_t *projects = NULL;

	TRY(name ? policy_load(cx, (struct lookup){.name = name}, &policy)
		 : state_load(cx, &state));
	if (state.count)
		qsort(state.projects, state.count, sizeof(*state.projects), by_name);
	TRY(activity_describe(cx, state.projects, state.count, &projects));
	if (has_option(in, OPTION_JSON))
		return say_json(cx, json_pack("{sO}", "projects", projects));
	if (state.count)
		return print_tables(cx, projects);
	say("No projects yet. In a repository, begin with: sudo useradm start");
	return 0;
}
