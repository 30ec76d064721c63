#include <linux/keyctl.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/host/authorities.h"
#include "lib/host/containers.h"
#include "lib/host/instances.h"
#include "lib/host/transport.h"
#include "lib/os/file.h"
#include "pam_module/session.h"

/* Otherwise su and sudo would leave the project in possession of its caller's keys. */
int keyring_replace(struct context *cx, uid_t owner)
{
	long keyring = syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);

	/* Where keyrings are missing or forbidden, there are no keys to inherit. */
	if (keyring < 0)
		return errno == ENOSYS || errno == EPERM ? 0
							 : fail_errno(cx, "cannot make a keyring");
	/* Fails if the project has used up its quota of keys; it possesses the ring regardless. */
	(void)syscall(SYS_keyctl, KEYCTL_CHOWN, keyring, owner, owner);
	return 0;
}

static int export(struct context *cx, pam_handle_t *pam, const char *name, const char *value)
{
	const char *assignment = format(cx, "%s=%s", name, value);

	return assignment && pam_putenv(pam, assignment) == PAM_SUCCESS ? 0 : fail_memory(cx);
}

/* Tools want a key before they will call; the endpoint puts the real one in its place. */
static void add_api(struct text *lines, const struct grant *grant)
{
	const char *key = grant->secrets.items[0];
	const char *path = strchrnul(grant->base_url, '=');

	text_format(lines, "\n%.*s=useradm-placeholder", (int)strcspn(key, "="), key);
	text_format(lines, "\n%.*s=" API_ENDPOINT "%s%s", (int)(path - grant->base_url),
		    grant->base_url, grant->hosts.items[0], *path ? path + 1 : "");
}

/* node, requests, pip and Python's own builds each bring a list of authorities, which lacks those
 * that the machine has added. A value that root has set through an earlier module stays. */
static int export_authorities(struct context *cx, pam_handle_t *pam)
{
	struct words names = WORDS("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE");

	if (access(AUTHORITIES_FILE, F_OK) < 0)
		return 0;
	for (size_t i = 0; i < names.count; i++)
		if (!pam_getenv(pam, names.items[i]))
			TRY(export(cx, pam, names.items[i], AUTHORITIES_FILE));
	return 0;
}

static const char *session_path(struct context *cx, const struct project *project)
{
	/* Our stand-in must not pass for an npm that is not there. */
	bool has_npm = access("/usr/bin/npm", F_OK) == 0 || access("/usr/local/bin/npm", F_OK) == 0;
	const char *home = project->home;
	bool has_tools = project_has_grant(project, KIND_TOOL, NULL);
	bool has_gpu = project_has_grant(project, KIND_DEVICE, GPU_PRESET);

	return format(cx, "%s/%u/%s:%s/.local/bin:%s/.cargo/bin:%s/go/bin:%s%s%s%s%s", MARKER_DIR,
		      project->uid, SHIM_DIRECTORY, home, home, home,
		      has_tools ? TOOL_RUN_DIR "/bin:" : "", has_npm ? LIBEXEC_DIR "/bin:" : "",
		      project_has_containers(project) ? CONTAINER_BIN_DIR ":" : "",
		      SSH_STAND_IN_DIR ":/usr/local/bin:/usr/bin:/bin",
		      has_gpu && access(WSL_GPU_DIR, F_OK) == 0 ? ":" WSL_GPU_DIR : "");
}

/* Later modules hand PAM's variables to programs that run as root, so none that is exported here
 * may be one that a program obeys unasked and whose value leads to the project's files. */
int session_environment_apply(struct context *cx, pam_handle_t *pam, const char *service,
			      const struct project *project, struct session *session)
{
	const char *mask = project_setting(project, SETTING_UMASK);
	const char *preload = words_value(project->settings, VARIABLE_PREFIX "LD_PRELOAD");
	const char *path = session_path(cx, project);
	struct text lines = {.cx = cx};

	NEED(path);
	umask(077);
	session->umask = mask ? (mode_t)strtoul(mask, NULL, 8) : 077;
	text_format(&lines, "PATH=%s", path);
	/* These lead git to `repo` grants, and cargo to git. */
	if (access(GIT_FILE, X_OK) == 0)
		text_format(&lines, "\n" CARGO_BY_GIT "\n" SESSION_GIT_CONFIG, project->uid);
	if (project_has_containers(project))
		text_format(&lines, "\n" CONTAINER_VARIABLES, project->uid, project->uid);
	for (const char **each = project->settings.items; each && *each; each++)
		if (starts_with(*each, VARIABLE_PREFIX))
			text_format(&lines, "\n%s", *each + strlen(VARIABLE_PREFIX));
	/* Of two lines for one name, the later counts. */
	for (size_t i = 0; i < project->grant_count; i++)
		if (project->grants[i].kind == KIND_API &&
		    !has_expired(project->grants[i].expires_at, clock_now()))
			add_api(&lines, &project->grants[i]);
	if (terminal_route(service) == TERMINAL_RELAYED)
		text_format(&lines, "\nLD_PRELOAD=" TERMINAL_LIBRARY ":%s", preload ? preload : "");
	NEED(text_end(&lines));
	if (!memccpy(session->variables, lines.bytes, '\0', sizeof(session->variables)))
		return fail(cx, E2BIG, "the project's variables are too long");
	TRY(export_authorities(cx, pam));
	TRY(export(cx, pam, "USERADM_PROJECT", project->name));
	/* /etc/profile resets PATH; our script in profile.d sets it again from the copy, in the
	 * project's own shells only. */
	return export(cx, pam, "USERADM_PATH", path);
}
