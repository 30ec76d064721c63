#include "useradm/tasks/activity.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "useradm/accounts/describe.h"
#include "useradm/tasks/disk_use.h"
#include "useradm/tasks/ports.h"
#include "useradm/tasks/process_table.h"

enum { SAMPLE_MS = 200, MAX_COMMAND = 4 * KIB };
/* The time for counting files: for one project, for all, and for each once that is used up. */
enum { DISK_ONE_MS = 20000, DISK_ALL_MS = 2000, DISK_LEAST_MS = 20 };

struct survey {
	struct context *cx;
	struct process_table before;
	struct process_table now;
	int64_t interval; /* between the two, in milliseconds */
	struct port_survey ports;
};

static bool any_is_busy(struct process_table table, const struct project *projects, size_t count)
{
	for (size_t i = 0; i < table.count; i++)
		for (size_t j = 0; table.items[i].uid && j < count; j++)
			if (process_is_of(&table.items[i], projects[j].uid))
				return true;
	return false;
}

static int64_t ticks_of(struct process_table table, uid_t uid)
{
	int64_t ticks = 0;

	for (size_t i = 0; i < table.count; i++)
		if (id_belongs_to(table.items[i].uid, uid) && !table.items[i].is_counting)
			ticks += table.items[i].cpu_ticks;
	return ticks;
}

/* In percent of one core. A child that ends passes its time to its parent, so the sum counts brief
 * processes too. It falls only when one ends whose parent is root's. */
static json_int_t cpu_of(const struct survey *survey, uid_t uid)
{
	int64_t ticks = ticks_of(survey->now, uid) - ticks_of(survey->before, uid);

	return ticks > 0 ? ticks * 100 * 1000 / (sysconf(_SC_CLK_TCK) * survey->interval) : 0;
}

/* A process chooses this text itself. */
static const char *command_of(struct context *cx, const struct process *process)
{
	const char *path = format(cx, "/proc/%d/cmdline", process->pid);
	SCOPED_FD file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char line[MAX_COMMAND + 1];
	ssize_t got = file < 0 ? 0 : read(file, line, MAX_COMMAND);
	size_t length = got > 0 ? (size_t)got : 0;

	while (length && !line[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		if (!line[i])
			line[i] = ' ';
	line[length] = '\0';
	return visible(cx, length ? line : process->name);
}

/* A port that is open for both IPv4 and IPv6 is named once. */
static int add_ports(struct context *cx, json_t *object, struct listeners ports)
{
	json_t *numbers = json_array();

	TRY(document_set(cx, object, "ports", numbers));
	for (size_t i = 0; i < ports.count; i++)
		if (i == 0 || ports.items[i].port != ports.items[i - 1].port)
			TRY(document_append(cx, numbers, json_integer(ports.items[i].port)));
	return 0;
}

static int add_processes(const struct survey *survey, uid_t uid, struct tasks tasks, json_t *object)
{
	struct context *cx = survey->cx;
	json_t *processes = json_array();
	json_int_t memory = 0;
	struct listeners ports;

	TRY(document_set(cx, object, "processes", processes));
	TRY(ports_describe(cx, &survey->ports, uid, object, &ports));
	for (size_t i = 0; i < survey->now.count; i++) {
		const struct process *process = &survey->now.items[i];
		struct listeners own;

		if (!process_is_of(process, uid))
			continue;

		const struct task *task = process_task(survey->now, process, tasks);
		json_t *entry = json_pack("{si ss ss? sI}", "pid", process->pid, "command",
					  command_of(cx, process), "task", task ? task->name : NULL,
					  "memory", (json_int_t)process->memory);

		TRY(document_append(cx, processes, entry));
		TRY(ports_of_process(cx, ports, process->pid, &own));
		TRY(add_ports(cx, entry, own));
		memory += process->memory;
	}
	TRY(add_ports(cx, object, ports));
	TRY(document_set(cx, object, "cpu", json_integer(cpu_of(survey, uid))));
	return document_set(cx, object, "memory", json_integer(memory));
}

static int add_tasks(struct context *cx, struct tasks tasks, json_t *object)
{
	json_t *running = json_array();

	TRY(document_set(cx, object, "tasks", running));

	json_t *runs = json_array();

	TRY(document_set(cx, object, "runs", runs));
	for (size_t i = 0; i < tasks.count; i++) {
		const struct task *task = &tasks.items[i];
		bool has_status = !task->is_running && task->status != STATUS_UNKNOWN;

		if (task != tasks_find(tasks, task->name))
			continue;
		if (task->is_running)
			TRY(document_append(cx, running, json_string(task->name)));
		TRY(document_append(cx, runs,
				    json_pack("{ss ss ss sb so?}", "task", task->name, "command",
					      task->command, "started",
					      clock_text(cx, task->started_at), "running",
					      task->is_running, "status",
					      has_status ? json_integer(task->status) : NULL)));
	}
	return 0;
}

static int add_project(const struct survey *survey, const struct project *project, json_t *array)
{
	struct context *cx = survey->cx;
	json_t *object =
		json_pack("{ss ss}", "name", project->name, "state", project_condition(project));
	struct tasks tasks;

	TRY(document_append(cx, array, object));
	TRY(task_records_load(cx, project->uid, &tasks));
	TRY(add_tasks(cx, tasks, object));
	return add_processes(survey, project->uid, tasks, object);
}

int activity_between(struct context *cx, const struct samples *samples,
		     const struct project *projects, size_t count, json_t **out)
{
	struct survey survey = {cx, samples->before, samples->now, .interval = samples->interval};

	if (any_is_busy(survey.now, projects, count))
		TRY(ports_read(cx, &survey.ports));
	TRY(document_keep(cx, *out = json_array()));
	for (size_t i = 0; i < count; i++)
		TRY(add_project(&survey, &projects[i], *out));
	return 0;
}

static int add_disk(struct context *cx, const struct project *project, int64_t shared_deadline,
		    json_t *object)
{
	int64_t deadline = clock_milliseconds() + DISK_LEAST_MS;
	struct disk_use disk;

	if (deadline < shared_deadline)
		deadline = shared_deadline;
	TRY(disk_use_measure(cx, project, deadline, &disk));
	TRY(document_set(cx, object, "disk", json_integer(disk.bytes)));
	return document_set(cx, object, "disk_complete", json_boolean(disk.is_complete));
}

int activity_describe(struct context *cx, const struct project *projects, size_t count,
		      json_t **out)
{
	struct samples samples = {.interval = 1};
	int64_t began = clock_milliseconds();

	TRY(process_table_read(cx, &samples.before));
	samples.now = samples.before;
	if (any_is_busy(samples.before, projects, count)) {
		(void)!clock_sleep(SAMPLE_MS);
		samples.interval += clock_milliseconds() - began;
		TRY(process_table_read(cx, &samples.now));
	}
	TRY(activity_between(cx, &samples, projects, count, out));

	int64_t deadline = clock_milliseconds() + (count == 1 ? DISK_ONE_MS : DISK_ALL_MS);

	for (size_t i = 0; i < count; i++)
		TRY(add_disk(cx, &projects[i], deadline, json_array_get(*out, i)));
	return 0;
}
