#include "useradm/approvals/choose.h"

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/check/settle.h"
#include "lib/os/file.h"
#include "lib/store/state.h"
#include "useradm/approvals/inbox.h"
#include "useradm/cli/output.h"

int refuse_id(struct context *cx, const char *typed)
{
	return fail(cx, ENOENT,
		    "there is no request '%.40s'; it may be used or expired, and 'useradm "
		    "requests' lists the others",
		    typed);
}

static int add_chosen(struct context *cx, const struct waiting *item, struct chosen_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (same(list->items[i].id, item->request.id))
			return 0;
	NEED(list->items = grow(cx, list->items, list->count, sizeof(*list->items)));
	list->items[list->count++] = (struct chosen){item->policy.project.uid, item->request.id};
	return 0;
}

/* Adds a project's requests that can be answered, or answered anew, and whose ids begin so. */
static int add_matches(struct context *cx, uid_t uid, const char *prefix, struct inbox *out)
{
	const char *path = format(cx, REQUEST_DIR "/%u", uid);
	SCOPED_QUEUE queue = NO_QUEUE;
	struct words ids = {0};
	struct policy policy;
	bool has_match = false;

	NEED(path);
	TRY(directory_list(cx, AT_FDCWD, path, &ids));
	for (size_t i = 0; i < ids.count; i++)
		has_match = has_match || starts_with(ids.items[i], prefix);
	if (!has_match)
		return 0;

	int loaded = policy_load(cx, (struct lookup){.uid = uid}, &policy);

	if (loaded < 0)
		return loaded == -ESRCH ? 0 : loaded;
	TRY(queue_open(cx, uid, &queue));
	for (size_t i = 0; i < queue.count; i++) {
		if (queue.items[i].answer == ANSWER_GRANTED ||
		    !starts_with(queue.items[i].id, prefix))
			continue;
		NEED(out->items = grow(cx, out->items, out->count, sizeof(*out->items)));
		out->items[out->count++] = (struct waiting){policy, queue.items[i]};
	}
	return 0;
}

/* An owner shortens an id by the list of those that wait, so the answered ones stand back. */
static void prefer_waiting(struct inbox *matches)
{
	size_t kept = 0;

	for (size_t i = 0; i < matches->count; i++)
		if (matches->items[i].request.answer == ANSWER_PENDING)
			matches->items[kept++] = matches->items[i];
	if (kept)
		matches->count = kept;
}

static int refuse_ambiguous(struct context *cx, const char *typed, struct inbox matches)
{
	warn("'%s' is the start of %zu requests:", typed, matches.count);
	for (size_t i = 0; i < matches.count; i++) {
		const struct waiting *item = &matches.items[i];
		const char *title = request_title(cx, &item->request);

		NEED(title);
		warn_plain("    %s  %s  %s", item->request.id, item->policy.project.name, title);
	}
	return fail(cx, EINVAL, "'%s' is ambiguous; give more of the id", typed);
}

static int choose_one(struct context *cx, const uid_t *uids, size_t count, const char *typed,
		      struct chosen_list *out)
{
	char *prefix = format(cx, "%s", typed);
	struct inbox matches = {0};

	NEED(prefix);
	if (!is_spelled(to_lower(prefix), DIGITS "abcdef", DIGITS "abcdef"))
		return refuse_id(cx, typed);
	for (size_t i = 0; i < count; i++)
		TRY(add_matches(cx, uids[i], prefix, &matches));
	prefer_waiting(&matches);
	if (matches.count == 0)
		return refuse_id(cx, typed);
	if (matches.count > 1)
		return refuse_ambiguous(cx, typed, matches);
	return add_chosen(cx, &matches.items[0], out);
}

int choose_by_ids(struct context *cx, struct words typed, struct chosen_list *out)
{
	uid_t *uids = NULL;
	size_t count = 0;

	TRY(inbox_uids(cx, &uids, &count));
	for (size_t i = 0; i < typed.count; i++) {
		int result = choose_one(cx, uids, count, typed.items[i], out);

		if (result < 0 && typed.count > 1)
			return fail(cx, -result, "%s. Nothing was answered", cx->error);
		TRY(result);
	}
	return 0;
}

int choose_waiting(struct context *cx, const char *name, struct chosen_list *out)
{
	struct inbox inbox = {0};
	struct policy policy;

	if (name) {
		TRY(policy_load(cx, (struct lookup){.name = name}, &policy));
		TRY(inbox_add_project(cx, policy.project.uid, &inbox));
	} else {
		TRY(inbox_load(cx, &inbox));
	}
	for (size_t i = 0; i < inbox.count; i++)
		TRY(add_chosen(cx, &inbox.items[i], out));
	return 0;
}
