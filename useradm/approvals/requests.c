/* useradm requests */
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/store/state.h"
#include "useradm/approvals/inbox.h"
#include "useradm/approvals/outlook.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"

#define INDENT "              "

enum { POLL_MS = 300 };

static int collect(struct context *cx, const char *only, struct inbox *out)
{
	size_t kept = 0;

	TRY(inbox_load(cx, out));
	for (size_t i = 0; i < out->count; i++)
		if (!only || same(only, out->items[i].policy.project.name))
			out->items[kept++] = out->items[i];
	out->count = kept;
	return 0;
}

/* What --for and --always store stays as it was first shown, but the rating is that of today. */
static int rate(struct context *cx, struct waiting *item, struct outlook *out)
{
	struct approval *request = &item->request;

	/* One request that cannot be rated must not hide the others. */
	if (request_outlook(cx, &item->policy, request, false, out) < 0) {
		*out = (struct outlook){.rating = "unreviewed"};
		NEED(out->rating_detail = format(cx, "it could not be rated: %s", cx->error));
	} else if (!request->rating) {
		TRY(remedy_describe(cx, &out->remedy, &request->stores));
		request->scope = out->remedy.scope;
	}
	request->rating = out->rating;
	return 0;
}

static json_t *describe(struct context *cx, struct waiting *item)
{
	struct outlook outlook;

	if (rate(cx, item, &outlook) < 0)
		return NULL;

	json_auto_t *object = approval_json(cx, item->policy.project.name, &item->request);
	json_t *detail =
		outlook.rating_detail ? document_string(cx, outlook.rating_detail) : json_null();

	return document_set(cx, object, "rating_detail", detail) < 0 ? NULL : json_incref(object);
}

static int print_one(struct context *cx, struct waiting *item)
{
	const struct approval *request = &item->request;
	const char *title = request_title(cx, request);
	const char *asked = clock_text(cx, request->asked_at);
	struct outlook outlook;

	NEED(title && asked);
	TRY(rate(cx, item, &outlook));
	say("%s  %s  %s  %s", request->id, asked, item->policy.project.name, title);
	say(INDENT "%s", request->why);
	if (outlook.besides)
		say(INDENT "%s", outlook.besides);
	say(INDENT "rating: %s%s%s", request->rating, outlook.rating_detail ? ", as " : "",
	    outlook.rating_detail ? outlook.rating_detail : "");
	for (size_t i = 0; i < request->stores.count; i++)
		say(INDENT "%s: %s",
		    request->subject ? "approve stores, for an hour or --always"
				     : "--for and --always store",
		    request->stores.items[i]);
	if (request->stores.count == 0)
		say(INDENT "--for stores no grant, and allows this very command for that time");
	else if (request->scope)
		say(INDENT "(%s)", request->scope);
	return 0;
}

/* Prints those that are not in `*seen`, which it replaces by the ids that are waiting now. */
static int print_new(struct context *cx, const struct invocation *in, json_t **seen)
{
	json_auto_t *earlier = *seen;
	struct inbox list = {0};

	*seen = json_object();
	TRY(collect(cx, optional_operand(in, 0), &list));
	for (size_t i = 0; i < list.count; i++) {
		struct waiting *item = &list.items[i];

		TRY(document_set(cx, *seen, item->request.id, json_true()));
		if (json_object_get(earlier, item->request.id))
			continue;
		TRY(has_option(in, OPTION_JSON) ? say_json(cx, describe(cx, item))
						: print_one(cx, item));
	}
	return 0;
}

static int follow(const struct invocation *in)
{
	json_auto_t *seen = NULL;

	do {
		SCOPED_CONTEXT round = {0};

		if (print_new(&round, in, &seen) < 0)
			return fail(in->cx, EIO, "%s", round.error);
	} while (fflush(stdout) == 0 && clock_sleep(POLL_MS) == 0);
	return 0;
}

int verb_requests(struct invocation *in)
{
	json_auto_t *array = json_array();
	struct inbox list = {0};
	struct policy policy;

	if (optional_operand(in, 0))
		TRY(policy_load(in->cx, (struct lookup){.name = optional_operand(in, 0)}, &policy));
	if (has_option(in, OPTION_FOLLOW))
		return follow(in);
	TRY(collect(in->cx, optional_operand(in, 0), &list));
	for (size_t i = 0; i < list.count; i++)
		TRY(has_option(in, OPTION_JSON)
			    ? document_append(in->cx, array, describe(in->cx, &list.items[i]))
			    : print_one(in->cx, &list.items[i]));
	if (has_option(in, OPTION_JSON))
		return say_json(in->cx, json_pack("{sO}", "requests", array));

	bool has_command = false;

	for (size_t i = 0; i < list.count; i++)
		has_command |=
			!list.items[i].request.subject && !request_is_push(&list.items[i].request);
	if (list.count == 0)
		say("No requests are waiting.");
	else
		say("%sAnswer with: sudo useradm approve ID [--for 1h | --always], or deny ID",
		    has_command ? "Each would run in the host's /. " : "");
	return 0;
}
