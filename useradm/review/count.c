#include "useradm/review/count.h"

#include "lib/base/clock.h"
#include "lib/os/member.h"
#include "useradm/copy/copy.h"
#include "useradm/lock/state_lock.h"
#include "useradm/review/helper.h"
#include "useradm/review/known.h"
#include "useradm/snapshots/confine.h"

enum { LOCK_SECONDS = 1 };

static int review_preview(struct store *store, struct words shared, struct review_step *step)
{
	const struct project *project = store->project;
	struct context *cx = store->cx;
	bool has_source =
		project_source(project) &&
		source_check(cx, shared, project_host_user(project), project->source) == 0;
	struct child known;

	TRY(review_since(store, NULL, step));
	TRY(store_preview(store, &step->snapshot.commit));
	if (!same(step->snapshot.commit, store->list.last))
		TRY(words_add(cx, &step->settings, "unstored=yes"));
	TRY(known_start(cx, project, KNOWN_TO_OTHERS, has_source, &known));
	step->known = known_finish(cx, &known);
	return review_run(store, step);
}

/* A change may have found the project idle, and be moving its files. */
static int await_changes(struct context *cx)
{
	int lock = state_lock_take(cx, LOCK_SECONDS);

	TRY(lock);
	state_lock_release(&lock);
	return 0;
}

int changes_count(struct context *cx, const char *name, int seconds, int64_t *out)
{
	SCOPED_FD answer = input_of(cx, content_of(""));
	struct review_step step = {.name = "count", .snapshot.id = "none", .output = answer};
	SCOPED_STORE store = NO_STORE;
	struct project *project = NULL;
	struct words shared = {0};
	struct content text;

	TRY(answer);
	TRY(await_changes(cx));
	TRY(review_select(cx, name, &project, &shared));
	TRY(store_open(cx, project, LOCK_SECONDS, &store));
	if (!project->enabled || uid_is_held(project->uid))
		return fail(cx, EPERM, "%s is disabled, so nothing runs as its user", name);
	if (!store.list.last)
		return fail(cx, ENODATA, "%s has no snapshot yet", name);
	store.deadline = clock_milliseconds() + (int64_t)seconds * 1000;

	int result = review_preview(&store, shared, &step);

	scratch_delete(&store);
	TRY(result);
	TRY(file_read_fd(cx, answer, "the helper's answer", KIB, &text));
	return parse_number(first_line(text), out) ? 0 : fail(cx, EIO, "its helper gave no count");
}
