#include "useradm/accounts/delete.h"

#include "lib/base/locations.h"
#include "lib/os/tree.h"
#include "useradm/accounts/disk.h"
#include "useradm/accounts/files.h"
#include "useradm/accounts/home.h"
#include "useradm/accounts/leftovers.h"
#include "useradm/accounts/logins.h"
#include "useradm/accounts/processes.h"
#include "useradm/accounts/range_lines.h"
#include "useradm/accounts/wsl.h"
#include "useradm/cli/output.h"
#include "useradm/cli/progress.h"
#include "useradm/util/chroot.h"
#include "useradm/util/localhosts.h"

/* From a chroot, the processes and IPC objects in sight are those of the machine outside. */
static int end_processes(struct context *cx, struct project_list projects)
{
	uid_t *uids = project_list_uids(cx, projects);

	NEED(uids);
	return is_chrooted() ? 0 : processes_end_all(cx, uids, projects.count);
}

int delete_processes(struct context *cx, const struct project *project)
{
	return end_processes(cx, (struct project_list){&project, 1});
}

int delete_to_make_room(struct context *cx, const struct project *project)
{
	struct stat state;
	struct stat homes;

	if (!disk_exists(project->uid))
		TRY(tree_delete_path(cx, format(cx, PRIVATE_DIR, project->uid)));
	if (project->phase != PHASE_PURGING || stat(STATE_DIR, &state) < 0 ||
	    stat(HOME_DIR, &homes) < 0 || state.st_dev != homes.st_dev)
		return 0;
	TRY(disk_purge(cx, project));
	return home_delete(cx, project);
}

static int delete_files(struct context *cx, const struct project *project, const char **archive)
{
	bool is_kept = project->phase == PHASE_ARCHIVING;
	const char *image = NULL;

	TRY(is_kept ? disk_archive(cx, project, &image) : disk_purge(cx, project));
	/* One that does not answer ends when it finds the project gone. */
	if (localhost_ask_if_up(cx, project->uid, LOCALHOST_END) < 0)
		warn("%s", cx->error);
	TRY(leftovers_delete(cx, project));
	TRY(is_kept ? home_archive(cx, project, archive) : home_delete(cx, project));
	if (!*archive)
		*archive = image;
	return wsl_forget(cx, project->uid);
}

static int remove_accounts(struct context *cx, struct project_list projects, struct index *users)
{
	SCOPED_ACCOUNTS accounts = {0};

	TRY(accounts_open(cx, &accounts));
	if (projects.count > 1)
		TRY(accounts_index(&accounts));
	for (size_t i = 0; i < projects.count; i++) {
		TRY(accounts_check_ours(&accounts, projects.items[i]));
		TRY(index_add(cx, users, projects.items[i]->user, 0));
	}
	TRY(range_lines_write(cx, projects));
	TRY(accounts_remove(&accounts, users));
	return accounts_save(&accounts);
}

static int remove_from_state(struct context *cx, struct state *state, struct project_list projects)
{
	struct index users = {0};
	size_t kept = 0;

	TRY(remove_accounts(cx, projects, &users));
	for (size_t i = 0; i < projects.count; i++)
		TRY(delete_uid_directory(cx, MARKER_DIR, projects.items[i]->uid));
	/* Nobody could enter a project that was never ready, so its uid is still clean. */
	for (size_t i = 0; i < projects.count; i++)
		if (projects.items[i]->phase != PHASE_CREATING)
			TRY(words_add(cx, &state->retired,
				      format(cx, "%u", projects.items[i]->uid)));
	for (size_t i = 0; i < projects.count; i++)
		if (project_subids(projects.items[i]))
			TRY(words_add(cx, &state->retired,
				      format(cx, "%u", project_subids(projects.items[i]))));
	for (size_t i = 0; i < state->count; i++)
		if (!index_find(&users, state->projects[i].user))
			state->projects[kept++] = state->projects[i];
	state->count = kept;
	/* The accounts are gone, and the next change drops their names if this cannot. */
	if (logins_sync(cx, state) < 0)
		warn("a removed project is still named in other programs' settings: %s", cx->error);
	return state_save(cx, state);
}

int delete_project(struct context *cx, struct state *state, struct project *project,
		   const char **archive)
{
	struct project_list alone = {(const struct project *[]){project}, 1};
	const char *place = NULL;

	TRY(end_processes(cx, alone));
	TRY(delete_files(cx, project, &place));
	if (archive)
		*archive = place;
	return remove_from_state(cx, state, alone);
}

static bool try_to_delete(const struct accounts *accounts, const struct project *project,
			  bool may_have_processes)
{
	SCOPED_CONTEXT cx = {0};
	struct accounts view = *accounts;
	const char *place = NULL;

	view.cx = &cx;
	if ((!may_have_processes || processes_end(&cx, project->uid) == 0) &&
	    delete_files(&cx, project, &place) == 0 && accounts_check_ours(&view, project) == 0)
		return true;
	warn("%s is half added or half removed, and stays so for now: %s", project->name, cx.error);
	return false;
}

int delete_unfinished(struct context *cx, struct state *state)
{
	struct project_list unfinished = {0};
	struct project_list cleared = {0};
	struct accounts accounts;

	for (size_t i = 0; i < state->count; i++)
		if (state->projects[i].phase != PHASE_READY)
			TRY(project_list_add(cx, &unfinished, &state->projects[i]));
	if (unfinished.count == 0)
		return 0;
	TRY(accounts_read(cx, &accounts));
	TRY(accounts_index(&accounts));

	bool some_survive = end_processes(cx, unfinished) < 0;

	for (size_t i = 0; i < unfinished.count; i++) {
		progress_show("Removing projects", i, unfinished.count);
		if (try_to_delete(&accounts, unfinished.items[i], some_survive))
			TRY(project_list_add(cx, &cleared, unfinished.items[i]));
	}
	progress_clear();
	if (cleared.count)
		TRY(remove_from_state(cx, state, cleared));
	return cleared.count < unfinished.count;
}
