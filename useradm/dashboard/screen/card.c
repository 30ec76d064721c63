#include "useradm/dashboard/screen/card.h"

#include "lib/base/text.h"
#include "useradm/dashboard/protocol.h"
#include "useradm/dashboard/screen/safe_text.h"

struct card_builder {
	struct context *cx;
	size_t width;
	struct card *card;
};

static bool is_unsafe(const json_t *request)
{
	return same(document_text(request, "rating"), "unsafe");
}

enum style rating_style(const json_t *request)
{
	if (is_unsafe(request))
		return BAD;
	return same(document_text(request, "rating"), "reviewed") ? GOOD : WARY;
}

static const json_t *effect_of(const json_t *request, size_t answer)
{
	return json_array_get(json_object_get(request, "effects"), answer);
}

const char *card_obstacle(const json_t *request, size_t answer)
{
	if (answer == ACTION_DENY)
		return NULL;
	if (is_unsafe(request))
		return "no key approves an unsafe request";
	return json_string_value(json_object_get(effect_of(request, answer), "obstacle"));
}

static int add_field(const struct card_builder *builder, struct card_line line)
{
	struct context *cx = builder->cx;
	struct card *card = builder->card;
	const char *text = line.text ? safe_text(cx, line.text) : NULL;

	NEED(text);
	do {
		size_t length = wrap_length(text, builder->width);

		NEED(line.text = copy_bytes(cx, text, length));
		NEED(card->lines = grow(cx, card->lines, card->count, sizeof(line)));
		card->lines[card->count++] = line;
		line.keys = line.label = NULL;
		text += length;
	} while (*text);
	return 0;
}

/* Each grant has a line of its own, so that none can pass for two, or two for one. */
static int add_effect(const struct card_builder *builder, const json_t *request, size_t answer)
{
	static const struct {
		const char *key;
		const char *label;
		const char *line_alone;
	} wording[] = {
		[ACTION_ONCE] = {"o", "once",
				 "allows this very command once, in the host's /; stores no grant"},
		[ACTION_HOUR] = {"h", "1 hour", "allows this very command for an hour"},
		[ACTION_ALWAYS] = {"a", "always", "allows this very command"},
	};
	const json_t *effect = effect_of(request, answer);
	const json_t *stores = json_object_get(effect, "stores");
	const char *obstacle = card_obstacle(request, answer);
	struct card_line line = {wording[answer].key, wording[answer].label, .style = PLAIN};
	struct context *cx = builder->cx;

	if (obstacle)
		return add_field(builder, (struct card_line){
						  "", line.label,
						  format(cx, "not possible: %s", obstacle), FAINT});
	for (size_t i = 0; i < json_array_size(stores); i++) {
		line.text = format(cx, "stores%s: %s", answer == ACTION_HOUR ? " for an hour" : "",
				   json_string_value(json_array_get(stores, i)));
		TRY(add_field(builder, line));
		line.keys = line.label = NULL;
	}
	if (json_is_true(json_object_get(effect, "approves_line")))
		line.text = wording[answer].line_alone;
	else if (!json_array_size(stores))
		line.text = "stores nothing: a grant allows it by now";
	else
		return 0;
	return add_field(builder, line);
}

static int add_effects(const struct card_builder *builder, const json_t *request)
{
	const char *first = card_obstacle(request, ACTION_ONCE);
	bool is_one_cause = first;

	if (is_unsafe(request))
		return add_field(builder, (struct card_line){
						  "", "approve",
						  format(builder->cx,
							 "by no key; only by typing: sudo useradm "
							 "approve %s --unsafe",
							 document_text(request, "id")),
						  PLAIN});
	for (size_t answer = ACTION_HOUR; answer < ACTION_DENY; answer++)
		is_one_cause = is_one_cause && card_obstacle(request, answer) &&
			       same(first, card_obstacle(request, answer));
	if (is_one_cause)
		return add_field(builder, (struct card_line){"", "approve", first, PLAIN});
	for (size_t answer = 0; answer < ACTION_DENY; answer++)
		TRY(add_effect(builder, request, answer));
	if (*document_text(request, "scope"))
		TRY(add_field(builder, (struct card_line){"", "scope",
							  document_text(request, "scope"), PLAIN}));
	if (*document_text(request, "besides"))
		TRY(add_field(builder,
			      (struct card_line){"", "besides", document_text(request, "besides"),
						 PLAIN}));
	return 0;
}

int card_lay_out(struct context *cx, const json_t *request, size_t width, struct card *out)
{
	const struct card_builder builder = {cx, width, out};
	const char *detail = document_text(request, "rating_detail");

	*out = (struct card){0};
	TRY(add_field(&builder,
		      (struct card_line){"", "asks", document_text(request, "title"), STRONG}));
	TRY(add_field(&builder,
		      (struct card_line){"", "why", document_text(request, "why"), FAINT}));
	TRY(add_field(&builder,
		      (struct card_line){"", "rating",
					 format(cx, "%s%s%s", document_text(request, "rating"),
						*detail ? ", as " : "", detail),
					 rating_style(request)}));
	TRY(add_effects(&builder, request));
	return add_field(&builder, (struct card_line){"n", "no",
						      "denies it, and the project is told", PLAIN});
}
