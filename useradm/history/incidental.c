#include "useradm/history/incidental.h"

#include <stdlib.h>

#include "lib/model/project.h"
#include "lib/syntax/destination.h"

const char *host_in(struct context *cx, const char *destination)
{
	struct destination place;

	return destination && destination_parse(cx, destination, &place) == 0 ? place.host : NULL;
}

bool is_makers_host(const char *host)
{
	static const char domains[] = "anthropic.com claude.ai claude.com chatgpt.com openai.com "
				      "datadoghq.com sentry.io statsig.com";

	while (!is_listed(domains, host)) {
		const char *dot = strchr(host, '.');

		if (!dot)
			return false;
		host = dot + 1;
	}
	return true;
}

static const char *began_key(struct context *cx)
{
	const char *task = getenv("USERADM_TASK");

	return format(cx, "began %s", task ? task : "");
}

static const char *needed_key(struct context *cx, const char *host)
{
	return format(cx, "needed %s", host);
}

int note_command_began(struct context *cx, struct memo *memo, const char *time)
{
	const char *key = began_key(cx);

	NEED(key);
	memo_set(memo, key, time);
	return 0;
}

int note_host_needed(struct context *cx, struct memo *memo, const char *host, const char *time)
{
	const char *key = needed_key(cx, host);

	NEED(key);
	memo_set(memo, key, time);
	return 0;
}

static bool was_refused_since(struct context *cx, const json_t *refusals, const char *host,
			      const char *time)
{
	for (size_t i = 0; i < json_array_size(refusals); i++) {
		const json_t *refusal = json_array_get(refusals, i);
		const char *refused = host_in(cx, document_text(refusal, "to"));

		if (refused && same(refused, host) &&
		    strcmp(document_text(refusal, "time"), time) >= 0)
			return true;
	}
	return false;
}

/* Returns 1 if no command seems to have needed it. */
static int is_incidental(struct context *cx, const struct memo *memo, const json_t *refusals,
			 const char *host)
{
	const char *needed = needed_key(cx, host);
	const char *key = began_key(cx);

	NEED(needed && key);
	if (*memo_get(memo, needed))
		return 0;
	if (is_makers_host(host))
		return 1;

	/* No hook may run in this task. If one does, it has yet to see the present command end. */
	const char *began = memo_get(memo, key);

	return *began && !was_refused_since(cx, refusals, host, began);
}

int mark_incidental(struct context *cx, const json_t *recent)
{
	const json_t *requests = json_object_get(recent, "requests");
	const json_t *refusals = json_object_get(recent, "refusals");
	SCOPED_MEMO memo = memo_open(HOOK_MEMO);

	for (size_t i = 0; i < json_array_size(requests); i++) {
		json_t *request = json_array_get(requests, i);
		const json_t *asked = json_array_get(json_object_get(request, "argv"), 1);
		const char *host = same(document_text(request, "kind"), kind_names[KIND_NET])
					   ? host_in(cx, json_string_value(asked))
					   : NULL;
		int result = host ? is_incidental(cx, &memo, refusals, host) : 0;

		TRY(result);
		TRY(document_set(cx, request, "incidental", json_boolean(result)));
	}
	return 0;
}
