#include "lib/store/defaults.h"

#include "lib/base/locations.h"
#include "lib/store/project_line.h"

int defaults_new(struct context *cx, const char *owner, uid_t uid, struct defaults *out)
{
	*out = (struct defaults){.holder.uid = uid};
	NEED(out->owner = format(cx, "%s", owner));
	NEED(out->holder.name = format(cx, DEFAULTS_NAME ":%s", owner));
	return 0;
}

static int decode_assignments(struct context *cx, json_t *array, const char *what,
			      struct words *out)
{
	TRY(document_words(cx, array, what, out));
	for (size_t i = 0; i < out->count; i++)
		if (!strchr(out->items[i], '='))
			return fail(cx, EBADMSG, "one of the %s has no value", what);
	return 0;
}

/* It has the keys that encode_grant() writes. A project's grant may have more, and may omit some.
 */
static int decode_grant(struct context *cx, json_t *object, struct project *holder)
{
	json_t *any = NULL;

	TRY(document_unpack(cx, object, "a grant", "{so so so so so so so so s?o s?o}", "kind",
			    &any, "value", &any, "auth", &any, "as", &any, "expires_at", &any,
			    "stdin", &any, "secrets", &any, "unsafe", &any, "program", &any,
			    "header", &any));
	return grant_decode(cx, object, holder);
}

static int decode(struct context *cx, const char *owner, json_t *object, struct defaults *out)
{
	json_int_t uid = 0;
	json_t *settings = NULL;
	json_t *secrets = NULL;
	json_t *grants = NULL;

	TRY(document_unpack(cx, object, "an owner's defaults", "{sI so so so}", "uid", &uid,
			    "settings", &settings, "secrets", &secrets, "grants", &grants));
	if (uid < 0 || uid > UINT32_MAX || !json_is_array(grants))
		return fail(cx, EBADMSG, "an owner's defaults have a bad uid or list of grants");
	TRY(defaults_new(cx, owner, (uid_t)uid, out));
	TRY(decode_assignments(cx, settings, "settings", &out->holder.settings));
	TRY(decode_assignments(cx, secrets, "secrets", &out->holder.secrets));
	for (size_t i = 0; i < json_array_size(grants); i++)
		TRY(decode_grant(cx, json_array_get(grants, i), &out->holder));
	return 0;
}

int defaults_decode_all(struct context *cx, const struct state *state, struct defaults_list *out)
{
	json_t *all = state->defaults;
	int result = !all || json_is_object(all) ? 0 : fail(cx, EBADMSG, "defaults is no object");

	*out = (struct defaults_list){0};
	for (void *at = json_object_iter(all); at && result == 0;
	     at = json_object_iter_next(all, at)) {
		NEED(out->items = grow(cx, out->items, out->count, sizeof(*out->items)));
		result = decode(cx, json_object_iter_key(at), json_object_iter_value(at),
				&out->items[out->count++]);
	}
	if (result == -EBADMSG)
		return fail(cx, EBADMSG, STATE_FILE " is damaged (%s); restore it from a backup",
			    cx->error);
	return result;
}

static json_t *encode_grant(struct context *cx, const struct grant *grant)
{
	return json_pack("{ss ss ss ss sI sb so so ss* ss*}", "kind", kind_names[grant->kind],
			 "value", grant->value, "auth", auth_names[grant->auth], "as",
			 grant->target, "expires_at", (json_int_t)grant->expires_at, "stdin",
			 grant->takes_input, "secrets", document_array(cx, grant->secrets),
			 "unsafe", document_array(cx, grant->holes), "program", grant->program,
			 "header", grant->header);
}

int defaults_store(struct context *cx, struct state *state, const struct defaults *defaults)
{
	const struct project *holder = &defaults->holder;
	json_t *old = json_object_get(state->defaults, defaults->owner);
	json_t *new = json_pack("{sI so so s[]}", "uid", (json_int_t)holder->uid, "settings",
				document_array(cx, holder->settings), "secrets",
				document_array(cx, holder->secrets), "grants");

	TRY(document_keep(cx, new));
	for (size_t i = 0; i < holder->grant_count; i++)
		TRY(document_append(cx, json_object_get(new, "grants"),
				    encode_grant(cx, &holder->grants[i])));
	if (defaults_are_empty(defaults) ? !old : json_equal(old, new))
		return 0;
	/* Decoded defaults point into the old object, so it must outlast its place. */
	if (old)
		TRY(document_keep(cx, json_incref(old)));
	if (!state->defaults)
		TRY(document_keep(cx, state->defaults = json_object()));
	if (defaults_are_empty(defaults))
		(void)json_object_del(state->defaults, defaults->owner);
	else
		TRY(document_set(cx, state->defaults, defaults->owner, json_incref(new)));
	return 1;
}

bool defaults_hold_secrets(const struct state *state)
{
	json_t *all = state->defaults;

	for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at))
		if (json_array_size(json_object_get(json_object_iter_value(at), "secrets")))
			return true;
	return false;
}
