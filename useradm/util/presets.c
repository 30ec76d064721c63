#include "useradm/util/presets.h"

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/os/json_file.h"
#include "lib/policy/decide_net.h"

int preset_find(struct context *cx, const char *kind, const char *name, json_t **out)
{
	const char *path = format(cx, PRESET_DIR "/%s.json", kind);
	struct words known = {0};
	json_t *presets = NULL;

	NEED(path);
	TRY(document_load(cx, path, &presets));
	if ((*out = json_object_get(presets, name)))
		return 0;
	for (void *at = json_object_iter(presets); at; at = json_object_iter_next(presets, at))
		TRY(words_add(cx, &known, json_object_iter_key(at)));

	const char *list = joined(cx, known, ", ");

	NEED(list);
	return fail(cx, ENOENT, "there is no such preset; there are %s", list);
}

int preset_covering(struct context *cx, struct destination wanted, const char **name,
		    struct words *hosts)
{
	json_t *presets = NULL;

	*name = NULL;
	TRY(document_load(cx, PRESET_DIR "/net.json", &presets));
	for (void *at = json_object_iter(presets); at; at = json_object_iter_next(presets, at)) {
		struct grant grant = {KIND_NET,
				      .value = format(cx, "@%s", json_object_iter_key(at))};
		const struct project holder = {.phase = PHASE_READY,
					       .enabled = true,
					       .name = "",
					       .network = NETWORK_ALLOWLIST,
					       .grants = &grant,
					       .grant_count = 1};
		struct verdict verdict;

		NEED(grant.value);
		TRY(document_words(cx, json_object_iter_value(at), "a preset", &grant.hosts));
		TRY(decide_destination(cx, &holder, wanted, &(struct surroundings){0}, &verdict));
		if (verdict_allows(&verdict)) {
			*name = grant.value;
			*hosts = grant.hosts;
			break;
		}
	}
	return 0;
}
