#include "useradm/transaction/change.h"

#include "lib/base/locations.h"
#include "lib/check/settle.h"
#include "lib/os/file.h"
#include "lib/store/log.h"
#include "useradm/accounts/delete.h"
#include "useradm/accounts/describe.h"
#include "useradm/accounts/processes.h"
#include "useradm/accounts/range_claim.h"
#include "useradm/cli/output.h"
#include "useradm/git/git.h"
#include "useradm/lock/state_lock.h"
#include "useradm/net/net.h"
#include "useradm/transaction/pending.h"
#include "useradm/transaction/ranges.h"
#include "useradm/transaction/reserve.h"
#include "useradm/util/localhosts.h"

enum { MOST_ATTEMPTS = 1000 };

static int lock_for(const struct invocation *in, int seconds, struct change *out)
{
	*out = (struct change){.cx = in->cx, .in = in, .lock = state_lock_take(in->cx, seconds)};
	return out->lock < 0 ? out->lock : 0;
}

int change_lock(const struct invocation *in, struct change *out)
{
	return lock_for(in, STATE_LOCK_TIMEOUT, out);
}

/* One project that cannot be cleared away must not block work on the others. */
static void recover(struct change *change)
{
	if (delete_unfinished(change->cx, &change->state) < 0)
		warn("a project is half added or half removed, and stays so for now: %s",
		     change->cx->error);
	if (pending_recover(change->cx, &change->state, &change->network_for) < 0)
		warn("an earlier change is %s%s",
		     starts_with(change->cx->error, "saved") ? "" : "unfinished: ",
		     change->cx->error);
}

int change_select(struct change *change, struct lookup lookup)
{
	TRY(state_select(change->cx, &change->state, lookup, &change->project));
	if (change->project->phase != PHASE_READY)
		return fail(change->cx, EBUSY, "%s cannot be changed until that is fixed",
			    change->project->name);
	change->found = *change->project;
	TRY(project_shared(change->cx, change->project, &change->shared_before));
	TRY(network_terms(change->cx, change->project, &change->network_before));
	return project_encode(change->cx, change->project, &change->before);
}

static int forget_released_if_idle(struct context *cx, struct project *project)
{
	struct words running = {0};

	if (project->released.count)
		TRY(processes_list(cx, project->uid, false, &running));
	if (running.count == 0)
		project->released = (struct words){0};
	return 0;
}

int note_released(struct context *cx, struct words shared_before, struct project *project)
{
	struct words shared = {0};

	TRY(project_shared(cx, project, &shared));
	for (size_t i = 0; i < shared_before.count; i++)
		if (!words_have(shared, shared_before.items[i]))
			TRY(words_add_new(cx, &project->released, shared_before.items[i]));
	return forget_released_if_idle(cx, project);
}

static int catch_up(struct change *change)
{
	recover(change);
	for (size_t i = 0; i < change->state.count; i++)
		TRY(forget_released_if_idle(change->cx, &change->state.projects[i]));
	return 0;
}

int change_begin_within(const struct invocation *in, int seconds, struct change *out)
{
	TRY(lock_for(in, seconds, out));
	TRY(state_load(in->cx, &out->state));
	return catch_up(out);
}

int change_begin_adding(const struct invocation *in, const char *name, struct change *out)
{
	/* What is written anew for all projects, as sshd's settings are, needs none of these. */
	const unsigned needless = 1U << KIND_RUN | 1U << KIND_APT | 1U << KIND_SERVICE |
				  1U << KIND_GUARD | 1U << KIND_NET | 1U << KIND_API;

	TRY(change_lock(in, out));
	TRY(state_load_outlines(in->cx, pending_is_noted() ? 0 : needless, &out->state));
	for (size_t i = 0; i < out->state.count; i++)
		if (out->state.projects[i].unread.length && same(out->state.projects[i].name, name))
			TRY(state_load(in->cx, &out->state));
	return catch_up(out);
}

int change_begin(const struct invocation *in, const char *name, struct change *out)
{
	TRY(change_begin_within(in, STATE_LOCK_TIMEOUT, out));
	return name ? change_select(out, (struct lookup){.name = name}) : 0;
}

/* Each attempt gets past at least one more slow call, as their answers are remembered. */
int change_retrying(int (*attempt)(struct invocation *in, const void *data), struct invocation *in,
		    const void *data)
{
	int result = attempt(in, data);

	for (int i = 1; result < 0 && state_lock_was_overtaken() && i < MOST_ATTEMPTS; i++)
		result = attempt(in, data);
	return result;
}

void change_log(const struct change *change, const struct project *project)
{
	change_log_detail(change, project, NULL);
}

void change_log_detail(const struct change *change, const struct project *project,
		       const char *detail)
{
	struct record record = {.uid = project->uid,
				.project = project->name,
				.event = "admin",
				.allowed = true,
				.detail = detail,
				.argv = change->in->typed,
				.actor = invoking_user()};
	SCOPED_CONTEXT cx = {0};

	if (log_write(&cx, &record) < 0)
		warn("done, but not logged: %s", cx.error);
}

/* A project that is being removed is cut off by the end of its processes. */
static int find_pending(const struct change *change, struct pending *out)
{
	const char *terms = NULL;

	TRY(network_terms(change->cx, change->project, &terms));
	if (change->project->phase == PHASE_READY &&
	    !same(terms, change->network_before ? change->network_before : ""))
		out->network_for = change->project->name;
	return project_list_add(change->cx, &out->of[PENDING_SHIMS], change->project);
}

int change_commit(struct change *change)
{
	const struct project *project = change->project;
	struct pending pending = {0};
	const char *after = NULL;

	TRY(note_released(change->cx, change->shared_before, change->project));
	TRY(range_issue(change->cx, &(struct range_pool){.state = &change->state},
			change->project));
	if (change->before && gains_containers(&change->found, change->project))
		TRY(ranges_announce(change->cx, (struct project_list){&project, 1}));
	TRY(project_encode(change->cx, change->project, &after));
	if (change->before && same(after, change->before))
		return 0;
	TRY(disks_plan(change->cx, &change->disks, change->before ? &change->found : NULL,
		       change->project));
	TRY(checkouts_guard(change->cx, &change->state));
	TRY(find_pending(change, &pending));
	TRY(pending_save(change->cx, &pending));
	TRY(state_save(change->cx, &change->state));
	change_log(change, change->project);
	TRY(change_follow_up(change, &pending));
	return 1;
}

int change_follow_up(struct change *change, const struct pending *pending)
{
	if (pending->network_for) {
		change->network_for = pending->network_for;
		change->needs_rules = true;
	}
	change->was_saved = true;
	change->changed = pending->of[PENDING_SHIMS];
	return pending_run(change->cx, &change->state, pending);
}

static int await_rules(struct change *change)
{
	const char *name = change->network_for;

	change->network_for = NULL;

	int result = name ? network_settle(change->cx, name) : 0;

	if (result == 0 || change->needs_rules)
		return result;
	warn("an earlier change is %s", change->cx->error);
	return 0;
}

/* A session may be waiting for these requests, so it comes after the rules. */
static void settle_requests(struct change *change)
{
	for (size_t i = 0; i < change->changed.count; i++) {
		const struct project *project = change->changed.items[i];
		SCOPED_CONTEXT cx = {0};

		if (project->phase == PHASE_READY && project->enabled &&
		    requests_settle(&cx, project->uid) < 0)
			warn("done, but %s's requests were not looked at: %s", project->name,
			     cx.error);
	}
	change->changed = (struct project_list){0};
}

int change_finish(struct change *change)
{
	struct disk_changes disks = change->was_saved ? change->disks : (struct disk_changes){0};
	bool is_news = change->was_saved && change->lock >= 0;

	if (is_news)
		reserve_fill();
	state_lock_release(&change->lock);
	change->disks = (struct disk_changes){0};
	/* What this leaves undone, the project's next entry does. */
	TRY(await_rules(change));
	/* They would notice within a second. The rules hold either way. */
	if (is_news && localhosts_ask(change->cx, LOCALHOST_SYNC) < 0)
		warn("%s", change->cx->error);
	settle_requests(change);
	return disks_carry_out(change->cx, disks);
}

int change_report(struct change *change, bool changed, const char *sentence)
{
	struct ratings ratings = {.cx = change->cx};
	json_t *object = NULL;

	NEED(sentence);
	TRY(change_finish(change));
	if (!has_option(change->in, OPTION_JSON)) {
		say("%s", sentence);
		return 0;
	}
	TRY(state_shared(change->cx, &change->state, &ratings.shared));
	TRY(project_describe_rated(&ratings, change->project, &object));
	TRY(document_set(change->cx, object, "changed", json_boolean(changed)));
	return say_json(change->cx, json_incref(object));
}

void change_end(struct change *change)
{
	/* The verb may be on its way out with an error of its own. */
	SCOPED_CONTEXT scratch = {0};
	struct context *cx = change->cx;

	change->cx = &scratch;
	if (change_finish(change) < 0)
		warn("%s", scratch.error);
	change->cx = cx;
}
