/* The setting `network`. */
#include "useradm/settings/settings.h"

int parse_network(struct context *cx, const char *mode, enum network *out)
{
	int index = name_index(network_names, NETWORK_COUNT, mode);

	if (index < 0)
		return fail(cx, EINVAL,
			    "the network is internet, learn, allowlist, none or open, not '%.40s'",
			    mode);
	*out = (enum network)index;
	return 0;
}

static int set(struct context *cx, struct project *project, const char *typed)
{
	return parse_network(cx, typed, &project->network);
}

static const char *text(struct context *cx, const struct project *project)
{
	(void)cx;
	return network_names[project->network];
}

static const char *audit_note(const struct project *project)
{
	return project->network == NETWORK_OPEN ? "the LAN and every localhost port" : NULL;
}

const struct setting_rules network_setting = {
	.name = "network",
	.sample = "internet, learn, allowlist, none or open",
	.set = set,
	.text = text,
	.fallback = "internet",
	.choices = {(const char **)network_names, NETWORK_COUNT},
	.schema = "{\"enum\": [\"internet\", \"learn\", \"allowlist\", \"none\", \"open\"], "
		  "\"default\": \"internet\"}",
	.audit_note = audit_note,
};
