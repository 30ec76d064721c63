/* useradm remove-project */
#include "useradm/projects/remove.h"

#include "lib/base/text.h"
#include "lib/os/file.h"
#include "useradm/accounts/delete.h"
#include "useradm/accounts/disk.h"
#include "useradm/accounts/processes.h"
#include "useradm/cli/output.h"
#include "useradm/review/untaken.h"
#include "useradm/transaction/change.h"
#include "useradm/transaction/reserve.h"

enum { MOST_LISTED = 30, MOST_REMEMBERED = 1000 };

static int refuse_if_busy(struct context *cx, const struct project *project)
{
	struct words running = {0};

	TRY(processes_list_lasting(cx, project->uid, &running));
	if (running.count == 0)
		return 0;

	bool is_cut = running.count > MOST_LISTED;
	const char *list = joined(
		cx, (struct words){running.items, is_cut ? MOST_LISTED : running.count}, ", ");

	NEED(list);
	return fail(cx, EBUSY,
		    "%s still has processes: %s%s; end them with 'sudo useradm stop %s', or add "
		    "--force",
		    project->name, list, is_cut ? " and more" : "", project->name);
}

/* Its files would be neither archived nor deleted. */
static int refuse_mounted_home(struct context *cx, const struct project *project)
{
	struct statx status;

	if (statx(AT_FDCWD, project->home, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
	    (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) && !disk_exists(project->uid))
		return fail(cx, EBUSY,
			    "%s is a mount point; unmount it first, and keep or wipe that volume "
			    "yourself",
			    project->home);
	return 0;
}

int check_removable(struct context *cx, const struct project *project, bool is_forced)
{
	TRY(refuse_mounted_home(cx, project));
	return is_forced ? 0 : refuse_if_busy(cx, project);
}

/* So that the command can be run again by someone who does not know how far it came. */
static int record_removed(struct context *cx, struct state *state, const char *name)
{
	struct words kept = {0};

	for (size_t i = state->removed.count >= MOST_REMEMBERED; i < state->removed.count; i++)
		if (!same(state->removed.items[i], name))
			TRY(words_add(cx, &kept, state->removed.items[i]));
	TRY(words_add(cx, &kept, name));
	state->removed = kept;
	return 0;
}

static int report(const struct invocation *in, bool changed, const char *archive)
{
	const char *name = operand(in, 0);

	if (has_option(in, OPTION_JSON))
		return say_json(in->cx, json_pack("{ss sb ss?}", "name", name, "changed", changed,
						  "archive", archive));
	if (!changed)
		say("%s is already removed.", name);
	else if (archive)
		say("Removed %s. Its home is kept in %s", name, archive);
	else
		say("Removed %s and its home.", name);
	return 0;
}

/* On a full disk the processes go first, as one of them may be what fills it. */
static int commit_removal(struct change *change)
{
	if (!reserve_is_needed())
		return change_commit(change);
	TRY(delete_processes(change->cx, change->project));
	reserve_spend();

	int result = change_commit(change);

	if (result != -ENOSPC && result != -EDQUOT)
		return result;
	TRY(delete_to_make_room(change->cx, change->project));
	return change_commit(change);
}

int verb_remove_project(struct invocation *in)
{
	const char *name = operand(in, 0);
	SCOPED_STORE store = NO_STORE;
	SCOPED_CHANGE change = NO_CHANGE;
	const char *archive = NULL;
	/* First, since a snapshot that is under way has processes of the project's. */
	struct words untaken = untaken_find(in->cx, name, &store);

	TRY(change_begin(in, NULL, &change));

	int found = change_select(&change, (struct lookup){.name = name});

	if (found == -ESRCH && words_have(change.state.removed, name))
		return report(in, false, NULL);
	TRY(found);
	TRY(check_removable(in->cx, change.project, has_option(in, OPTION_FORCE)));
	change.project->phase = has_option(in, OPTION_PURGE) ? PHASE_PURGING : PHASE_ARCHIVING;
	TRY(record_removed(in->cx, &change.state, name));

	int committed = commit_removal(&change);

	/* What follows the save can fail, as on a full /etc, and must not spare the processes. */
	if (committed < 0 && !change.was_saved)
		return committed;
	untaken_report(name, untaken);
	if (delete_project(in->cx, &change.state, change.project, &archive) < 0)
		return fail(in->cx, EIO, "%s is locked, but not yet removed: %s", name,
			    in->cx->error);
	return report(in, true, archive);
}
