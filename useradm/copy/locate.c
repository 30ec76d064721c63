/* From a directory to its checkout, and to that checkout's projects. */
#include <pwd.h>

#include "lib/base/locations.h"
#include "lib/base/path.h"
#include "lib/host/windows_path.h"
#include "lib/os/walk.h"
#include "useradm/cli/input.h"
#include "useradm/copy/child.h"
#include "useradm/copy/copy.h"
#include "useradm/copy/repository.h"
#include "useradm/git/git.h"

static int resolve(struct context *cx, const struct state *state, const char *typed,
		   const char **out)
{
	struct words shared = {0};
	const char *path = NULL;

	TRY(state_shared(cx, state, &shared));
	TRY(path_from_windows(cx, typed, &path));
	return directory_resolve(cx, shared, path, out);
}

static bool is_submodule(struct context *cx, const char *top)
{
	struct repository found;

	return repository_find(cx, top, &found) == 0 && found.git_dir &&
	       same(found.git_dir, found.common_dir) && !path_within(found.git_dir, top) &&
	       strstr(found.git_dir + 1, "/modules/");
}

/* Answers with the tops that hold a directory: the innermost, then its superprojects. As git does,
 * it stays on one file system. A repository of a home's dot files holds no other directory. */
static int find_tops(struct context *cx, const void *directory, struct words *answer)
{
	const struct passwd *user = getpwuid(geteuid());
	char *path = format(cx, "%s", (const char *)directory);
	struct stat home = {0};
	struct stat first;
	struct stat status;

	NEED(path);
	if (stat(path, &first) < 0)
		return fail_errno(cx, "cannot read %s", path);
	if (user)
		(void)!stat(user->pw_dir, &home);
	for (; *path && stat(path, &status) == 0; *strrchr(path, '/') = '\0') {
		SCOPED_FD fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (status.st_dev != first.st_dev || (status.st_mode & S_ISVTX) ||
		    (status.st_dev == home.st_dev && status.st_ino == home.st_ino))
			break;
		if (fd < 0 || !has_git_entry(fd))
			continue;
		TRY(words_add(cx, answer, format(cx, "%s", path)));
		if (!is_submodule(cx, path))
			break;
	}
	return 0;
}

int source_top(struct context *cx, const struct state *state, const char *user,
	       const char *directory, const char **out)
{
	struct words tops = {0};

	TRY(resolve(cx, state, directory, &directory));
	TRY(child_run(cx, user, find_tops, directory, &tops));
	*out = tops.count ? tops.items[0] : directory;
	return 0;
}

int source_projects(struct context *cx, const struct state *state, const char *user,
		    const char *directory, struct words *out)
{
	struct words tops = {0};
	struct words names = {0};
	size_t longest = 0;

	TRY(resolve(cx, state, directory, &directory));
	TRY(child_run(cx, user, find_tops, directory, &tops));
	for (size_t i = 0; i < state->count; i++) {
		const struct project *project = &state->projects[i];
		const char *top = project_directory(project);

		if (project->phase != PHASE_READY || !top || !path_within(directory, top) ||
		    strlen(top) < longest)
			continue;
		/* A repository within a copy's source is a checkout of its own; but all that lies
		 * in a shared checkout is that project's. */
		if (!project->checkout && tops.count &&
		    !path_within(top, tops.items[tops.count - 1]))
			continue;
		if (strlen(top) > longest)
			names = (struct words){0};
		longest = strlen(top);
		TRY(words_add(cx, &names, project->name));
	}
	*out = names;
	return 0;
}
