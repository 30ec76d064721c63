/* The table of projects, each with its tasks. */
#include <sys/param.h>

#include "useradm/dashboard/screen/view.h"
#include "useradm/util/cells.h"

enum column { NAME, STATE, TASKS, CPU, MEMORY, DISK, API, CHANGED, PORTS, COLUMN_COUNT };
enum { LEFT = 2, GAP = 1, LEAST_NAME = 8, LEAST_PORTS = 7 };

static const struct {
	const char *heading;
	int width;
} columns[COLUMN_COUNT] = {
	[NAME] = {"PROJECT", 0}, [STATE] = {"STATE", 9},     [TASKS] = {"TASKS", 5},
	[CPU] = {"CPU", 5},	 [MEMORY] = {"MEMORY", 7},   [DISK] = {"DISK", 6},
	[API] = {"API", 5},	 [CHANGED] = {"CHANGED", 8}, [PORTS] = {"PORTS", 0},
};

struct table {
	struct context *cx;
	int x[COLUMN_COUNT];
	int width[COLUMN_COUNT]; /* 0 where a narrow screen has no room */
};

struct cell {
	const char *text;
	int style;
};

static struct table measure_table(struct context *cx, const struct board *board)
{
	enum { USUAL_NAME = 14, NARROW = 76 };
	struct table table = {.cx = cx};
	int longest = USUAL_NAME;
	int room = COLS - LEFT - LEAST_PORTS - 2 * GAP;
	int x = LEFT;

	for (size_t i = 0; i < board->lines.count; i++) {
		const struct item *line = &board->lines.items[i];

		longest = MAX(longest, (int)strlen(line->project->name));
		longest = MAX(longest, LEFT + (int)strlen(document_text(line->value, "task")));
	}
	for (enum column each = STATE; each < PORTS; each++) {
		if (COLS >= NARROW || (each != TASKS && each != API))
			table.width[each] = columns[each].width;
		room -= table.width[each] ? table.width[each] + GAP : 0;
	}
	table.width[NAME] = MAX(LEAST_NAME, MIN(longest, room));
	for (enum column each = 0; each < COLUMN_COUNT; each++) {
		table.x[each] = x + (each == PORTS ? GAP : 0);
		x += table.width[each] ? table.width[each] + GAP : 0;
	}
	table.width[PORTS] = COLS - table.x[PORTS];
	return table;
}

static void put_cells(const struct table *table, int y, const struct cell cells[COLUMN_COUNT],
		      int chosen)
{
	for (enum column each = 0; each < COLUMN_COUNT; each++) {
		int style = cells[each].style | chosen;

		if (each == NAME || each == STATE || each == PORTS)
			(void)put(y, table->x[each], table->width[each], style, cells[each].text);
		else if (table->width[each])
			put_right(y, table->x[each], table->width[each], style, cells[each].text);
	}
}

static struct cell state_cell(struct context *cx, const struct board_project *project)
{
	const char *state = document_text(project->row, "state");

	if (!same(state, "enabled"))
		return (struct cell){state, BAD};
	if (project->request_count)
		return (struct cell){format(cx, "asks (%zu)", project->request_count), WARY};
	return is_busy(project) ? (struct cell){"busy", GOOD} : (struct cell){"idle", FAINT};
}

static struct cell cell_if(bool has_value, const char *text)
{
	return has_value ? (struct cell){text, PLAIN} : (struct cell){"-", FAINT};
}

static struct cell measure_cell(struct context *cx, const struct measure *measure,
				const char *value)
{
	if (!measure->taken_at)
		return (struct cell){"", FAINT};
	if (measure->has_failed)
		return (struct cell){format(cx, "%s?", measure->has_value && value ? value : ""),
				     FAINT};
	return cell_if(measure->has_value,
		       format(cx, "%s%s", measure->is_partial ? ">" : "", value ? value : ""));
}

static const char *count_text(struct context *cx, int64_t count)
{
	enum { LARGEST = 99999 };

	if (count > LARGEST)
		return format(cx, "%lldk", (long long)count / 1000);
	return format(cx, "%lld", (long long)count);
}

static void draw_project(const struct table *table, const struct board *board,
			 const struct board_project *project, int y, int chosen)
{
	struct context *cx = table->cx;
	const json_t *row = project->row;
	const json_t *ports = json_object_get(row, "ports");
	int64_t tasks = (int64_t)json_array_size(json_object_get(row, "tasks"));
	int64_t calls = number_in(board->calls, document_text(row, "tag"));
	bool is_active = is_busy(project) || project->request_count;
	const struct cell cells[COLUMN_COUNT] = {
		[NAME] = {project->name, is_active ? STRONG : PLAIN},
		[STATE] = state_cell(cx, project),
		[TASKS] = cell_if(tasks, count_text(cx, tasks)),
		[CPU] = cell_if(is_busy(project),
				format(cx, "%lld%%", (long long)number_in(row, "cpu"))),
		[MEMORY] = cell_if(is_busy(project), rounded_size(cx, number_in(row, "memory"))),
		[DISK] = measure_cell(cx, &project->disk, rounded_size(cx, project->disk.value)),
		[API] = cell_if(calls, count_text(cx, calls)),
		[CHANGED] =
			measure_cell(cx, &project->changes, count_text(cx, project->changes.value)),
		[PORTS] = cell_if(json_array_size(ports), list_text(cx, ports, ",")),
	};

	put_cells(table, y, cells, chosen);
}

static struct cell run_cell(struct context *cx, const json_t *run)
{
	int64_t status = number_in(run, "status");

	if (json_is_true(json_object_get(run, "running")))
		return (struct cell){"running", GOOD};
	if (json_is_null(json_object_get(run, "status")))
		return (struct cell){"cut short", WARY};
	if (status == 0)
		return (struct cell){"done", ACCENT};
	return (struct cell){format(cx, "ended %lld", (long long)status), BAD};
}

/* A bar stands before the project's own words, so that they never pass for figures. */
static void draw_detail(const struct table *table, const struct item *line, int y, int chosen)
{
	const json_t *row = line->project->row;
	struct cell name = {"(session)", FAINT};
	struct cell state = {"running", GOOD};
	const char *text = document_text(row, "session");
	int x = table->x[STATE] + table->width[STATE] + GAP;

	if (line->type == ITEM_TASK) {
		name = (struct cell){document_text(line->value, "task"), PLAIN};
		state = run_cell(table->cx, line->value);
		text = document_text(line->value, "command");
	} else if (line->type == ITEM_URLS) {
		name.text = "(ports)";
		state.text = "open";
		text = list_text(table->cx, json_object_get(row, "urls"), "  ");
	}
	(void)put(y, 2 * LEFT, table->width[NAME] - LEFT, name.style | chosen, name.text);
	(void)put(y, table->x[STATE], table->width[STATE], state.style | chosen, state.text);
	put_glyphs(y, x, 1, FAINT | chosen, GLYPH_BAR);
	(void)put(y, x + 2, COLS, FAINT | chosen, text && !*text ? "(a shell)" : text);
}

/* On a screen that is left alone, the top of the list matters more than an old choice. */
static void forget_sunken_choice(struct view *view, size_t height, int64_t now)
{
	enum { LEFT_ALONE_MS = 30000 };
	struct item_list *lines = &view->board.lines;

	if (lines->chosen >= view->window.first + height &&
	    now - MAX(view->guard.typed_at, view->guard.moved_at) > LEFT_ALONE_MS)
		lines->chosen = view->window.first;
}

static void scroll_to_choice(struct window *window, const struct item_list *lines, size_t height)
{
	window->count = MIN(height, lines->count);
	window->first = MIN(window->first, lines->count - window->count);
	if (lines->chosen < window->first)
		window->first = lines->chosen;
	if (window->count && lines->chosen >= window->first + window->count)
		window->first = lines->chosen + 1 - window->count;
}

int draw_projects(struct context *cx, struct view *view, struct pane pane, int64_t now)
{
	const struct item_list *lines = &view->board.lines;
	struct table table = measure_table(cx, &view->board);
	struct cell headings[COLUMN_COUNT];
	struct window *window = &view->window;

	for (enum column each = 0; each < COLUMN_COUNT; each++)
		headings[each] = (struct cell){columns[each].heading, FAINT};
	put_cells(&table, pane.top, headings, 0);
	if (!lines->count && view->feeds[SOURCE_PROJECTS].answered_at &&
	    !*view->feeds[SOURCE_PROJECTS].error)
		(void)put(pane.top + 1, LEFT, COLS, PLAIN,
			  "No projects yet. In a repository: sudo useradm start");
	forget_sunken_choice(view, (size_t)pane.height - 1, now);
	scroll_to_choice(window, lines, (size_t)pane.height - 1);
	for (size_t i = 0; i < window->count; i++) {
		const struct item *line = &lines->items[window->first + i];
		int chosen = line == chosen_item(lines) ? CHOSEN : 0;
		int y = pane.top + 1 + (int)i;

		if (chosen) {
			fill_line(y, CHOSEN);
			put_glyphs(y, 0, 1, CHOSEN, GLYPH_POINTER);
		}
		if (line->type == ITEM_PROJECT)
			draw_project(&table, &view->board, line->project, y, chosen);
		else
			draw_detail(&table, line, y, chosen);
	}
	return pane.top + 1 + (int)(lines->chosen - window->first);
}
