/* The setting `localhost`. useradm/localhostd/ puts it in force. */
#include "lib/host/localhost.h"
#include "useradm/settings/settings.h"
#include "useradm/util/localhosts.h"

static const char *const choices[] = {"shared", "private"};

/* `shared` is stored too: in an owner's defaults, it overrules what `start` would choose. */
static int normalize(struct context *cx, const char *typed, const char **out)
{
	if (name_index(choices, COUNT(choices), typed) < 0)
		return fail(cx, EINVAL, "localhost is shared or private, not '%.40s'", typed);
	*out = typed;
	return same(typed, "private") ? localhost_check(cx) : 0;
}

static json_t *json(struct context *cx, const struct project *project)
{
	(void)cx;
	return json_string(choices[project_is_private(project)]);
}

const struct setting_rules localhost_setting = {
	.name = "localhost",
	.sample = "shared or private",
	.normalize = normalize,
	.choices = {(const char **)choices, COUNT(choices)},
	.schema = "{\"enum\": [\"shared\", \"private\"], \"default\": \"shared\"}",
	.ending = ", in sessions that begin from now on.",
	.json = json,
};
