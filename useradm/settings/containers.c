/* The setting `containers`. useradm/transaction/ranges.h puts it in force. */
#include "useradm/settings/container_needs.h"
#include "useradm/settings/settings.h"
#include "useradm/util/chroot.h"

static const char *const choices[] = {"off", "on"};

static int normalize(struct context *cx, const char *typed, const char **out)
{
	*out = NULL;
	if (same(typed, "off"))
		return 0;
	if (!same(typed, "on"))
		return fail(cx, EINVAL, "containers is on or off, not '%.40s'", typed);
	*out = "on";
	return is_chrooted() ? 0 : containers_check_needs(cx);
}

static const char *in_force(struct context *cx, const struct project *project)
{
	id_t first = project_subids(project);

	if (!first)
		return setting_text(cx, project, SETTING_CONTAINERS);
	return format(cx, "%s (subuids and subgids %u to %u)",
		      choices[project_has_containers(project)], first, first + SUBID_COUNT - 1);
}

static json_t *json(struct context *cx, const struct project *project)
{
	(void)cx;
	return json_string(choices[project_has_containers(project)]);
}

static const char *audit_note(const struct project *project)
{
	if (!project_has_containers(project))
		return NULL;
	return "65,536 more ids, and the kernel code that a user namespace's root reaches";
}

const struct setting_rules containers_setting = {
	.name = "containers",
	.sample = "on or off",
	.normalize = normalize,
	.choices = {(const char **)choices, COUNT(choices)},
	.schema = "{\"enum\": [\"off\", \"on\"], \"default\": \"off\"}",
	.ending = ", in sessions that begin from now on.",
	.in_force = in_force,
	.json = json,
	.audit_note = audit_note,
};
