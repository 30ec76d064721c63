/* What an agent still needs in order to reach its provider. */
#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "lib/os/json_file.h"
#include "useradm/cli/output.h"
#include "useradm/tools/description.h"
#include "useradm/tools/grants.h"
#include "useradm/tools/tools.h"
#include "useradm/util/fsuid.h"

static int is_signed_in(struct context *cx, const struct project *project,
			const struct description *description)
{
	SCOPED_FSUID held = {0};

	if (!description->sign_in_file)
		return 0;

	const char *path = format(cx, "%s/%s", project->home, description->sign_in_file);

	NEED(path);
	TRY(fsuid_take(cx, fsuid_of_project(project), &held));
	return faccessat(AT_FDCWD, path, F_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) == 0;
}

static bool has_net_grant(const struct project *project, const char *preset, const char *host)
{
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (grant->kind == KIND_NET && !has_expired(grant->expires_at, clock_now()) &&
		    ((grant->value[0] == '@' && same(grant->value + 1, preset)) ||
		     same(grant->value, host)))
			return true;
	}
	return false;
}

static int advise(struct context *cx, const struct project *project, const char *command,
		  bool is_first)
{
	struct description description;
	json_t *presets = NULL;

	TRY(description_load(cx, command, &description));
	if (!description.api)
		return 0;
	if (project->network == NETWORK_NONE) {
		warn("%s cannot reach its provider, as %s has no network. To change that:", command,
		     project->name);
		warn_plain("  sudo useradm set %s network allowlist", project->name);
		return 0;
	}
	if (is_first && project->network == NETWORK_ALLOWLIST)
		warn("note: %s also calls GitHub and its makers by itself. Deny the requests for "
		     "hosts that your work does not need",
		     command);
	if (api_grant(project, description.api))
		return 0;
	TRY(document_load(cx, PRESET_DIR "/api.json", &presets));

	const json_t *preset = json_object_get(presets, description.api);
	const char *variable = document_text(preset, "variable");
	int signed_in = is_signed_in(cx, project, &description);

	TRY(signed_in);
	if (project->network == NETWORK_ALLOWLIST &&
	    !has_net_grant(project, description.api, document_text(preset, "host"))) {
		warn("%s cannot reach its provider until you run:", command);
		warn_plain("  sudo useradm allow %s net @%s", project->name, description.api);
	}
	if (!is_first || signed_in)
		return 0;
	if (description.sign_in)
		warn("your sign-in stays outside. Sign in once in this project: %s",
		     description.sign_in);
	if (!*variable)
		return 0;
	warn("or set an API key once for all your new projects, which can use it but not read it:");
	warn_plain("  sudo useradm secret set @defaults %s", variable);
	warn_plain("  sudo useradm allow @defaults api %s", description.api);
	warn("for this one, run the same two lines with %s in place of @defaults", project->name);
	return 0;
}

void tools_advise(const struct project *project, const char *command, bool is_first)
{
	SCOPED_CONTEXT cx = {0};

	command = command ? basename(command) : "";
	if (is_tool_name(command) && advise(&cx, project, command, is_first) < 0)
		warn("cannot tell what %s needs: %s", command, cx.error);
}
