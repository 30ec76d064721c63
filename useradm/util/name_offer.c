#include "useradm/util/name_offer.h"

#include "lib/base/clock.h"
#include "lib/policy/decide_net.h"
#include "useradm/util/presets.h"

static bool has_grant(const struct project *project, const char *value)
{
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (grant->kind == KIND_NET && same(grant->value, value) &&
		    !has_expired(grant->expires_at, clock_now()))
			return true;
	}
	return false;
}

int name_offer(struct context *cx, const struct project *project, struct destination wanted,
	       struct verdict *out)
{
	struct remedy *remedy = &out->remedy;
	const char *preset = NULL;
	struct words hosts = {0};

	TRY(decide_destination(cx, project, wanted, &(struct surroundings){.now = clock_now()},
			       out));
	if (remedy->values.count == 0)
		return 0;
	TRY(preset_covering(cx, wanted, &preset, &hosts));
	/* A grant from before the preset gained this name must not give way to one for an hour. */
	if (!preset || has_grant(project, preset))
		return 0;

	const char *list = joined(cx, hosts, ", ");

	NEED(list && (remedy->scope = format(cx, "that allows: %s", list)));
	remedy->values.items[0] = preset;
	return 0;
}
