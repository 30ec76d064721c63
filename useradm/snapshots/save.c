/* Taking a snapshot: the project's side makes the objects, and the store's side checks them. */
#include <sodium.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/model/checkout_names.h"
#include "lib/store/log.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/git/git.h"
#include "useradm/snapshots/confine.h"
#include "useradm/util/chroot.h"

enum { START_SECONDS = 30, OTHER_SECONDS = 10 * MINUTE };
enum { TRIES = 3, ID_BYTES = 4, MOST_PACKS = 50, MOST_DROPPED = 10 };

void snapshot_log(const struct project *project, const char *event, bool is_done,
		  const char *detail)
{
	SCOPED_CONTEXT cx = {0};
	struct record record = {.uid = project->uid,
				.project = project->name,
				.event = event,
				.allowed = is_done,
				.detail = detail,
				.actor = invoking_user()};

	if (log_write(&cx, &record) < 0)
		warn("the %s could not be logged: %s", event, cx.error);
}

static int try_to_save(struct store *store, struct words settings, const char **commit)
{
	struct context *cx = store->cx;
	struct step save = {.name = "save", .role = ROLE_PROJECT, .settings = settings};
	struct step accept = {.name = "accept", .role = ROLE_KEEPER};

	TRY(scratch_renew(store));

	int status = step_run(store, &save);

	TRY(status);
	if (!is_object_id(save.answer))
		return fail(cx, EIO, "its helper named no commit");
	if (status == WORKER_UNCHANGED && store->list.last) {
		*commit = store->list.last;
		return 0;
	}
	TRY(words_add(cx, &accept.settings, format(cx, "target=%s", save.answer)));
	TRY(step_run(store, &accept));
	step_warn(&save);
	*commit = save.answer;
	return 0;
}

/* Objects that git cannot read, or that the check refuses, still have to be saved for an undo to
 * lose nothing. They then go in as the bytes of their files. */
static int save(struct store *store, const char *target, const char **commit)
{
	struct context *cx = store->cx;
	struct words settings = {0};
	bool is_damaged = false;
	int result = -EAGAIN;

	if (access(GIT_FILE, X_OK) < 0)
		return fail(cx, ENOENT, "snapshots need git: sudo apt install git");
	/* What the owner's global ignore file lists must be neither saved nor deleted. */
	TRY(checkout_refresh(cx, store->project));
	if (target)
		TRY(words_add(cx, &settings, format(cx, "target=%s", target)));
	for (int tries = 1; tries <= TRIES && result == -EAGAIN; tries++) {
		if (tries == TRIES)
			TRY(words_add(cx, &settings, "last-try=yes"));
		result = try_to_save(store, settings, commit);
		if (result != -EBADMSG || is_damaged)
			continue;
		is_damaged = true;
		TRY(words_add(cx, &settings, format(cx, "damage=%.300s", cx->error)));
		result = try_to_save(store, settings, commit);
	}
	scratch_delete(store);
	return result;
}

int store_preview(struct store *store, const char **commit)
{
	struct step save = {.name = "save", .role = ROLE_PROJECT};

	TRY(words_add(store->cx, &save.settings, "last-try=yes"));
	TRY(scratch_renew(store));
	TRY(step_run(store, &save));
	if (!is_object_id(save.answer))
		return fail(store->cx, EIO, "its helper named no commit");
	*commit = save.answer;
	return 0;
}

static int64_t size_of_moves(const struct store *store)
{
	struct stat status;

	return fstatat(store->dir, "../" CHECKOUT_MOVES, &status, 0) == 0 ? status.st_size : 0;
}

static bool lacks_work_tree(const struct project *project)
{
	struct stat status;

	return lstat(project->workdir, &status) < 0 && errno == ENOENT;
}

static int add_to_list(struct store *store, struct snapshot *snapshot)
{
	struct snapshot_list *list = &store->list;
	char random[ID_BYTES];

	if (sodium_init() < 0)
		return fail(store->cx, EIO, "cannot start libsodium");
	randombytes_buf(random, sizeof(random));
	NEED(snapshot->id = to_hex(store->cx, random, sizeof(random)));
	for (size_t i = 0; i < list->count; i++)
		if (same(list->items[i].commit, snapshot->commit))
			snapshot->bytes = list->items[i].bytes;
	NEED(list->items = grow(store->cx, list->items, list->count, sizeof(*snapshot)));
	list->items[list->count++] = *snapshot;
	list->last = snapshot->commit;
	/* An undo still needs its target, which may be the oldest. */
	if (snapshot->cause != CAUSE_UNDO)
		list_thin(list, snapshot->time);
	return store_write_list(store);
}

static int64_t most_bytes(const struct store *store)
{
	return store_file_limit(store->project) * SNAPSHOT_STORE_SHARE;
}

/* The timer's gets no id if nothing has changed. */
static int take(struct store *store, const char *target, struct snapshot *snapshot)
{
	bool is_automatic = snapshot->cause == CAUSE_TIMER || snapshot->cause == CAUSE_END;
	int64_t before = 0;
	size_t packs = 0;

	TRY(store_measure(store, &before, &packs));
	if (is_automatic && before > most_bytes(store))
		return fail(store->cx, EFBIG,
			    "its store has over %jd MiB, which a larger max-push would allow",
			    (intmax_t)most_bytes(store) / MIB);
	snapshot->moves = size_of_moves(store);
	snapshot->remote = store->project->remote;
	snapshot->lacks_work_tree = lacks_work_tree(store->project);
	TRY(save(store, target, &snapshot->commit));
	if (snapshot->cause == CAUSE_TIMER && store->list.last &&
	    same(store->list.last, snapshot->commit))
		return 0;
	TRY(store_measure(store, &snapshot->bytes, &packs));
	snapshot->bytes -= before;
	return add_to_list(store, snapshot);
}

int store_take(struct store *store, enum snapshot_cause cause, const char *target,
	       struct snapshot *out)
{
	const struct project *project = store->project;
	struct snapshot snapshot = {.time = clock_now(), .cause = cause};
	const char *name = snapshot_cause_names[cause];
	struct context *cx = store->cx;

	if (!project_has_snapshots(project))
		return fail(
			cx, ENOENT,
			"%s has no work tree to save; a project that is made by 'start', --from, "
			"--remote or --host-checkout has one",
			project->name);

	int result = take(store, target, &snapshot);

	if (result < 0) {
		snapshot_log(project, "snapshot", false, format(cx, "%s: %s", name, cx->error));
		return fail(cx, -result, "no snapshot of %s was taken: %s", project->name,
			    cx->error);
	}
	if (snapshot.id)
		snapshot_log(project, "snapshot", true, format(cx, "%s (%s)", snapshot.id, name));
	*out = snapshot;
	return 0;
}

static int compact(struct store *store)
{
	struct context *cx = store->cx;
	struct step step = {.name = "compact", .role = ROLE_KEEPER};
	struct words commits = {0};

	/* The list on disk must not name what is about to go. */
	TRY(store_write_list(store));
	TRY(list_commits(cx, &store->list, &commits));

	const char *list = joined(cx, commits, ",");

	NEED(list);
	TRY(words_add(cx, &step.settings, format(cx, "commits=%s", list)));
	TRY(scratch_renew(store));

	int result = step_run(store, &step);

	scratch_delete(store);
	TRY(result);
	store->list.dropped = store->list.dropped_bytes = 0;
	return store_write_list(store);
}

/* Compacting rewrites the whole history, so it waits until it gains something. */
static int thin(struct store *store)
{
	struct snapshot_list *list = &store->list;
	size_t listed = list->count;
	int64_t bytes = 0;
	size_t packs = 0;

	list_thin(list, clock_now());
	if (list->count < listed)
		TRY(store_write_list(store));
	TRY(store_measure(store, &bytes, &packs));
	if (list->last &&
	    (packs > MOST_PACKS || list->dropped >= MOST_DROPPED ||
	     list->dropped_bytes > bytes / 8 || (list->dropped && bytes > most_bytes(store)))) {
		TRY(compact(store));
		TRY(store_measure(store, &bytes, &packs));
	}
	while (bytes > most_bytes(store) && list_shed(list)) {
		TRY(compact(store));
		TRY(store_measure(store, &bytes, &packs));
	}
	return 0;
}

void store_thin(struct store *store)
{
	if (thin(store) < 0)
		warn("old snapshots of %s still take their space: %s", store->project->name,
		     store->cx->error);
}

int snapshot_take(struct context *cx, const struct project *project, enum snapshot_cause cause,
		  const char **id)
{
	SCOPED_STORE store = NO_STORE;
	struct snapshot snapshot = {0};

	TRY(store_open(cx, project, cause == CAUSE_START ? START_SECONDS : OTHER_SECONDS, &store));
	TRY(store_take(&store, cause, NULL, &snapshot));
	if (cause == CAUSE_START && snapshot.lacks_work_tree)
		warn("%s is gone. To bring it back: sudo useradm undo %s", project->workdir,
		     project->name);
	/* Someone is waiting for their session, and its end will see to it. */
	if (cause != CAUSE_START)
		store_thin(&store);
	*id = snapshot.id;
	return 0;
}

static int save_base(struct context *cx, const struct project *project)
{
	SCOPED_STORE store = NO_STORE;

	TRY(store_open(cx, project, OTHER_SECONDS, &store));
	if (store.list.last)
		return 0;
	TRY(save(&store, NULL, &store.list.base));
	store.list.last = store.list.base;
	return store_write_list(&store);
}

void snapshot_base(const struct project *project)
{
	SCOPED_CONTEXT cx = {0};

	if (project_has_snapshots(project) && !is_chrooted() && save_base(&cx, project) < 0)
		warn("note: how %s began is not recorded: %s", project->name, cx.error);
}
