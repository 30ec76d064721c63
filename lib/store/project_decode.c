#include "lib/base/locations.h"
#include "lib/store/project_line.h"

static bool grant_is_whole(const struct grant *grant)
{
	return grant->kind != KIND_API || (grant->hosts.count == 1 && grant->secrets.count == 1 &&
					   grant->header && grant->base_url);
}

int grant_decode(struct context *cx, json_t *object, struct project *project)
{
	struct grant grant = {.target = "root"};
	const char *kind_name = "";
	const char *auth_name = auth_names[AUTH_NONE];
	json_int_t expires_at = 0;
	json_t *secrets = NULL;
	json_t *holes = NULL;
	json_t *hosts = NULL;
	json_t *watched = NULL;
	int takes_input = 0;
	int rated = 0;

	TRY(document_unpack(cx, object, "a grant",
			    "{ss ss s?s s?s s?I s?b s?o s?o s?s s?s s?s s?o s?s s?s s?b s?o}",
			    "kind", &kind_name, "value", &grant.value, "auth", &auth_name, "as",
			    &grant.target, "expires_at", &expires_at, "stdin", &takes_input,
			    "secrets", &secrets, "unsafe", &holes, "program", &grant.program,
			    "guard", &grant.guard, "subject", &grant.subject, "hosts", &hosts,
			    "header", &grant.header, "base_url", &grant.base_url, "rated", &rated,
			    "watched", &watched));

	int kind = name_index(kind_names, KIND_COUNT, kind_name);
	int auth = name_index(auth_names, AUTH_COUNT, auth_name);

	if (kind < 0 || auth < 0)
		return fail(cx, EBADMSG, "a grant has an unknown kind or auth");
	grant.kind = (enum kind)kind;
	grant.auth = (enum auth)auth;
	grant.expires_at = expires_at;
	grant.takes_input = takes_input;
	grant.rated = rated;
	TRY(document_words(cx, watched, "watched", &grant.watched));
	TRY(document_words(cx, secrets, "secrets", &grant.secrets));
	TRY(document_words(cx, holes, "unsafe", &grant.holes));
	TRY(document_words(cx, hosts, "hosts", &grant.hosts));
	return project_add_grant(cx, project, grant);
}

static int decode_limits(struct context *cx, json_t *object, struct limits *out)
{
	json_int_t sessions = 0;
	json_int_t processes = 0;
	json_int_t memory = 0;
	json_int_t cpu = 0;
	json_int_t push = 0;

	TRY(document_unpack(cx, object, "a project's limits", "{sI sI sI sI s?I}", "sessions",
			    &sessions, "processes", &processes, "memory", &memory, "cpu", &cpu,
			    "push", &push));
	if (sessions < 0 || processes < 0 || memory < 0 || cpu < 0 || push < 0)
		return fail(cx, EBADMSG, "a project has a negative limit");
	*out = (struct limits){sessions, processes, memory, cpu, push};
	return 0;
}

bool project_set_identity(struct project *project, json_int_t uid)
{
	project->uid = (uid_t)uid;
	return uid > 0 && uid <= INT32_MAX && is_project_name(project->name) &&
	       is_word(project->user) && starts_with(project->user, USER_PREFIX) &&
	       starts_with(project->home, HOME_DIR "/") &&
	       is_word(project->home + strlen(HOME_DIR "/")) && project->workdir[0] == '/';
}

/* An unknown one may be a later version's restriction, which must not be ignored. */
static int decode_settings(struct context *cx, json_t *array, struct project *project)
{
	size_t known = 0;

	TRY(document_words(cx, array, "settings", &project->settings));
	for (enum setting each = 0; each < SETTING_COUNT; each++)
		known += project_setting(project, each) != NULL;
	for (const char **item = project->settings.items; item && *item; item++)
		known += starts_with(*item, VARIABLE_PREFIX) && strchr(*item, '=');
	if (known + (project_subids(project) != 0) != project->settings.count)
		return fail(cx, EBADMSG, "a project has an unknown setting");
	return 0;
}

int project_decode(struct context *cx, json_t *object, struct project *out)
{
	struct project project = {0};
	json_int_t uid = 0;
	json_int_t expires_at = 0;
	const char *phase_name = "";
	const char *network_name = "";
	int enabled = 0;
	json_t *owners = NULL;
	json_t *limits = NULL;
	json_t *secrets = NULL;
	json_t *grants = NULL;
	json_t *released = NULL;
	json_t *settings = NULL;
	json_t *includes = NULL;

	TRY(document_unpack(
		cx, object, "a project",
		"{sI ss ss ss ss ss sb ss so sI so ss so so s?s s?s s?s s?o s?o s?s s?o}", "uid",
		&uid, "name", &project.name, "user", &project.user, "home", &project.home,
		"workdir", &project.workdir, "phase", &phase_name, "enabled", &enabled, "network",
		&network_name, "owners", &owners, "expires_at", &expires_at, "limits", &limits,
		"password", &project.password, "secrets", &secrets, "grants", &grants, "host_user",
		&project.host_user, "remote", &project.remote, "checkout", &project.checkout,
		"released", &released, "settings", &settings, "from", &project.source, "include",
		&includes));

	int phase = name_index(phase_names, PHASE_COUNT, phase_name);
	int network = name_index(network_names, NETWORK_COUNT, network_name);

	if (phase < 0 || network < 0 || !json_is_array(grants) ||
	    !project_set_identity(&project, uid))
		return fail(cx, EBADMSG,
			    "a project has a bad uid, name, phase, network or list of grants");
	project.phase = (enum phase)phase;
	project.network = (enum network)network;
	project.enabled = enabled;
	project.expires_at = expires_at;
	TRY(document_words(cx, owners, "owners", &project.owners));
	TRY(document_words(cx, secrets, "secrets", &project.secrets));
	TRY(document_words(cx, released, "released", &project.released));
	TRY(document_words(cx, includes, "include", &project.includes));
	TRY(decode_settings(cx, settings, &project));
	TRY(decode_limits(cx, limits, &project.limits));
	for (size_t i = 0; i < json_array_size(grants); i++) {
		TRY(grant_decode(cx, json_array_get(grants, i), &project));
		if (!grant_is_whole(&project.grants[project.grant_count - 1]))
			return fail(cx, EBADMSG, "an api grant is incomplete");
	}
	*out = project;
	return 0;
}
