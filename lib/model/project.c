#include "lib/model/project.h"

#include "lib/base/clock.h"

#define ROW_NAME(constant, name, flags) #name,
#define ROW_FLAGS(constant, name, flags) flags,
#define ROW_KEY(constant, key) #key,

const char *const kind_names[KIND_COUNT] = {KINDS(ROW_NAME)};
const unsigned kind_flags[KIND_COUNT] = {KINDS(ROW_FLAGS)};
const char *const setting_keys[SETTING_COUNT] = {SETTINGS(ROW_KEY)};
const char *const network_names[NETWORK_COUNT] = {"none", "allowlist", "internet", "learn", "open"};
const char *const auth_names[AUTH_COUNT] = {"none", "password", "approve"};
const char *const phase_names[PHASE_COUNT] = {"creating", "ready", "archiving", "purging"};

bool is_project_name(const char *name)
{
	return is_word(name) && strlen(name) <= 64;
}

const char *project_host_user(const struct project *project)
{
	for (size_t i = 0; !project->host_user && i < project->owners.count; i++)
		if (!same(project->owners.items[i], "root"))
			return project->owners.items[i];
	return project->host_user;
}

bool project_is_running(const struct project *project, int64_t now)
{
	return project->phase == PHASE_READY && project->enabled &&
	       !has_expired(project->expires_at, now);
}

bool project_has_grant(const struct project *project, enum kind kind, const char *value)
{
	for (size_t i = 0; i < project->grant_count; i++)
		if (project->grants[i].kind == kind &&
		    (!value || same(project->grants[i].value, value)))
			return true;
	return false;
}

bool project_needs_rules(const struct project *project, int64_t now)
{
	return project->network != NETWORK_OPEN || project_has_grant(project, KIND_API, NULL) ||
	       project_is_private(project) || !project_is_running(project, now);
}

int project_add_grant(struct context *cx, struct project *project, struct grant grant)
{
	struct grant *grants = grow(cx, project->grants, project->grant_count, sizeof(grant));

	NEED(grants);
	grants[project->grant_count++] = grant;
	project->grants = grants;
	return 0;
}
