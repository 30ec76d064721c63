#include "useradm/dashboard/request_card.h"

#include <sodium.h>

#include "lib/base/text.h"
#include "lib/store/state.h"
#include "useradm/approvals/outlook.h"

enum { LARGEST_CARD = 48 * KIB, TITLE_START = 200, DIGEST_BYTES = 16 };

static json_t *text_or_null(struct context *cx, const char *text)
{
	return text ? document_string(cx, text) : json_null();
}

static int describe(struct context *cx, const struct waiting *item, const char *title,
		    const struct outlook *outlook, json_t **out)
{
	const struct approval *request = &item->request;

	NEED(title);
	*out = json_pack("{ss ss sI so so ss so so so s[]}", "id", request->id, "project",
			 item->policy.project.name, "asked_at", (json_int_t)request->asked_at,
			 "title", document_string(cx, title), "why",
			 document_string(cx, request->why), "rating", outlook->rating,
			 "rating_detail", text_or_null(cx, outlook->rating_detail), "besides",
			 text_or_null(cx, outlook->besides), "scope",
			 text_or_null(cx, outlook->remedy.scope), "effects");
	TRY(document_keep(cx, *out));
	for (enum choice choice = 0; choice < CHOICE_COUNT; choice++) {
		const struct effect *effect = &outlook->effects[choice];

		TRY(document_append(cx, json_object_get(*out, "effects"),
				    json_pack("{so so sb}", "obstacle",
					      text_or_null(cx, effect->obstacle), "stores",
					      document_array(cx, effect->stores), "approves_line",
					      effect->approves_line)));
	}
	return 0;
}

static struct outlook obstructed(const char *rating, const char *obstacle)
{
	struct outlook outlook = {.rating = rating};

	for (enum choice choice = 0; choice < CHOICE_COUNT; choice++)
		outlook.effects[choice].obstacle = obstacle;
	return outlook;
}

int card_describe(struct context *cx, const struct waiting *item, json_t **out)
{
	const char *title = request_title(cx, &item->request);
	unsigned char digest[DIGEST_BYTES];
	struct outlook outlook;

	/* One request that cannot be rated must not hide the others. */
	if (request_outlook(cx, &item->policy, &item->request, false, &outlook) < 0) {
		const char *cause = format(cx, "it could not be rated: %s", cx->error);

		NEED(cause);
		outlook = obstructed("unreviewed", cause);
	}
	TRY(describe(cx, item, title, &outlook, out));

	const char *line = document_line(cx, *out);

	if (line && strlen(line) > LARGEST_CARD) {
		outlook =
			obstructed(outlook.rating,
				   "it is too long to show here; 'useradm requests' has it whole");
		TRY(describe(cx, item, format(cx, "%.*s...", TITLE_START, title), &outlook, out));
		line = document_line(cx, *out);
	}
	NEED(line);
	if (sodium_init() < 0 || crypto_generichash(digest, sizeof(digest), (const void *)line,
						    strlen(line), NULL, 0) < 0)
		return fail(cx, EIO, "cannot start libsodium");
	return document_set(cx, *out, "digest",
			    json_string(to_hex(cx, (const char *)digest, sizeof(digest))));
}

static int check_card(struct context *cx, const json_t *card, const struct screen_order *order)
{
	const json_t *effect = json_array_get(json_object_get(card, "effects"), order->action);

	if (!same(document_text(card, "digest"), order->digest))
		return fail(cx, ESTALE,
			    "the request has changed since it was shown; read it again");
	if (same(document_text(card, "rating"), "unsafe"))
		return fail(cx, EPERM, "no key approves an unsafe request");
	if (*document_text(effect, "obstacle"))
		return fail(cx, EPERM, "%s", document_text(effect, "obstacle"));
	return 0;
}

int card_check(struct context *cx, const struct screen_order *order)
{
	struct inbox inbox = {0};
	struct policy policy;
	json_t *card = NULL;

	_Static_assert((int)ACTION_ONCE == CHOICE_ONCE && (int)ACTION_HOUR == CHOICE_FOR &&
			       (int)ACTION_ALWAYS == CHOICE_ALWAYS,
		       "an action's number is that of its effect");
	TRY(policy_load(cx, (struct lookup){.name = order->project}, &policy));
	TRY(inbox_add_project(cx, policy.project.uid, &inbox));
	for (size_t i = 0; i < inbox.count; i++) {
		if (!same(inbox.items[i].request.id, order->subject))
			continue;
		TRY(card_describe(cx, &inbox.items[i], &card));
		return check_card(cx, card, order);
	}
	return fail(cx, ENOENT, "the request %s no longer waits", order->subject);
}
