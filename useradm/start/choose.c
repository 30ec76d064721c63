#include "useradm/start/choose.h"

#include <strings.h>

#include "lib/base/text.h"
#include "useradm/cli/output.h"
#include "useradm/copy/copy.h"
#include "useradm/tasks/tasks.h"

/* It leaves room for a number within the 64 characters of a project's name. */
enum { MAX_BASE_NAME = 56 };

/* "My Site (old)" becomes "My-Site-old". */
static const char *base_name(struct context *cx, const char *top)
{
	const char *rest = strrchr(top, '/') + 1;
	struct text text = {.cx = cx};

	rest += strcspn(rest, ALNUM);
	while (*rest) {
		size_t length = strspn(rest, ALNUM "._-");

		if (text.length)
			text_add(&text, "-");
		text_bytes(&text, rest, length);
		rest += length + strcspn(rest + length, ALNUM);
	}
	if (text.length == 0)
		return "project";

	const char *name = text_end(&text);

	return name ? format(cx, "%.*s", MAX_BASE_NAME, name) : NULL;
}

/* Another start is making it, or was killed doing so. add-project deals with both. */
static bool is_half_made(const struct project *project, const char *top)
{
	const char *source = project_source(project);

	return project->phase != PHASE_READY && source && same(source, top);
}

/* Case is ignored, as two names that differ only by it would be confused. */
static bool is_taken(const struct state *state, const struct choice *choice)
{
	for (size_t i = 0; i < state->count; i++)
		if (strcasecmp(state->projects[i].name, choice->name) == 0)
			return !is_half_made(&state->projects[i], choice->top);
	return false;
}

static int free_name(struct context *cx, const struct state *state, struct choice *choice)
{
	const char *base = base_name(cx, choice->top);

	NEED(choice->name = base);
	for (unsigned number = 2; is_taken(state, choice); number++)
		NEED(choice->name = format(cx, "%s-%u", base, number));
	return 0;
}

static int choose_named(struct context *cx, const struct state *state, struct words here,
			struct choice *choice)
{
	struct project *project = NULL;
	int found = state_select(cx, state, (struct lookup){.name = choice->name}, &project);

	if (found == -ESRCH)
		return 0;
	TRY(found);
	if (is_half_made(project, choice->top))
		return 0;
	TRY(task_check_caller(cx, project));
	choice->project = project;
	if (words_have(here, project->name))
		return 0;
	if (project_directory(project))
		return fail(cx, EEXIST,
			    "%s is the project of %s; run start there, or give another --name",
			    project->name, project_directory(project));
	if (!project->remote)
		return fail(cx, EEXIST,
			    "%s exists, and has no repository; give another --name, or first run: "
			    "sudo useradm add-project %s --from .",
			    project->name, project->name);
	warn("%s has its own clone of %s, so this directory is not used", project->name,
	     project->remote);
	return 0;
}

int choose_project(struct context *cx, const struct state *state, const char *owner,
		   const char *directory, const char *wanted, struct choice *out)
{
	struct words here = {0};
	struct words owned = {0};

	*out = (struct choice){.name = wanted};
	TRY(source_top(cx, state, owner, directory, &out->top));
	TRY(source_projects(cx, state, owner, directory, &here));
	if (wanted)
		return choose_named(cx, state, here, out);
	for (size_t i = 0; i < here.count; i++) {
		struct project *project = NULL;

		TRY(state_select(cx, state, (struct lookup){.name = here.items[i]}, &project));
		if (!words_have(project->owners, owner))
			continue;
		TRY(words_add(cx, &owned, project->name));
		out->name = project->name;
		out->project = project;
	}
	if (owned.count == 0)
		return free_name(cx, state, out);
	if (owned.count == 1)
		return 0;

	const char *names = joined(cx, owned, ", ");

	NEED(names);
	return fail(cx, EEXIST, "this checkout has several projects: %s; choose one with --name",
		    names);
}
