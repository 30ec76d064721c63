/* useradm_gate.so: who may become a project's user. It runs in both the account and the session
 * hook, since sudo -u and runuser skip the first. */
#include "lib/os/gate.h"

#include <pwd.h>
#include <security/pam_ext.h>
#include <security/pam_modutil.h>

#include "lib/base/clock.h"
#include "lib/host/daemon.h"
#include "lib/host/disk.h"
#include "lib/os/file.h"
#include "lib/os/member.h"
#include "lib/policy/decide.h"
#include "lib/store/log.h"
#include "lib/store/seal.h"
#include "pam_module/session.h"

struct visit {
	struct context *cx;
	pam_handle_t *pam;
	const char *user;
	uid_t uid;
	struct entry entry;
	struct policy policy;
	struct verdict verdict;
	int localhost;
};

static const char *item(pam_handle_t *pam, int type)
{
	const char *value = NULL;

	return pam_get_item(pam, type, (const void **)&value) == PAM_SUCCESS && value ? value : "";
}

/* su keeps its caller's real uid. sudo and `useradm enter` are root by now, and name the caller. */
static const char *find_caller(pam_handle_t *pam, const char *service)
{
	const char *named = item(pam, PAM_RUSER);

	if (getuid() == 0 && is_listed("sudo sudo-i useradm", service))
		return *named ? named : "an unnamed user";
	if (getuid() == 0)
		return "root";

	const struct passwd *caller = pam_modutil_getpwuid(pam, getuid());

	return caller ? caller->pw_name : "an unknown user";
}

static int check_home(struct visit *visit)
{
	const struct project *project = &visit->policy.project;
	const char *home = project->home;
	struct stat status;

	if (!disk_is_in_force(visit->cx, project) &&
	    daemon_start(visit->cx, WORDS(COMMAND_FILE, "mount-disks", project->name), -1, -1) <
		    0) {
		const char *said = strstr(visit->cx->error, "useradm: ");

		return verdict_deny(visit->cx, &visit->verdict, REASON_HOME,
				    "its disk is not ready: %s",
				    said ? said + strlen("useradm: ") : visit->cx->error);
	}
	if (lstat(home, &status) < 0 || !S_ISDIR(status.st_mode))
		return verdict_deny(
			visit->cx, &visit->verdict, REASON_HOME,
			"the home %s is missing or no folder; restore it, or run 'sudo useradm "
			"add-project %s' for a new one",
			home, project->name);
	if (status.st_uid != project->uid || status.st_gid != project->uid)
		return verdict_deny(
			visit->cx, &visit->verdict, REASON_HOME,
			"the home has the wrong owner; check it, then run 'sudo chown %s: %s'",
			project->user, home);
	if ((status.st_mode & 0777) != 0700)
		return verdict_deny(
			visit->cx, &visit->verdict, REASON_HOME,
			"the home has mode %04o; check it, then run 'sudo chmod 700 %s'",
			status.st_mode & 07777, home);
	return 0;
}

static int decide(struct visit *visit, bool opens_session)
{
	const struct project *project = &visit->policy.project;
	struct secret key;
	struct secret password;

	TRY(policy_load_for_user(visit->cx, visit->user, visit->uid, &visit->policy));
	TRY(policy_unseal(visit->cx, &visit->policy, &key, &password));

	SCOPED_FD session_count =
		session_count_take(visit->cx, visit->uid, &visit->entry.open_sessions);

	TRY(session_count);
	TRY(decide_entry(visit->cx, project, &visit->entry, &visit->verdict));
	if (verdict_allows(&visit->verdict))
		TRY(check_home(visit));
	return verdict_allows(&visit->verdict) && opens_session
		       ? session_count_join(visit->cx, session_count)
		       : 0;
}

static const char *project_name(const struct visit *visit)
{
	return visit->policy.project.name ? visit->policy.project.name : visit->user;
}

/* The only grant that an entry can lack is one for its service. */
static const char *allow_line(const struct visit *visit)
{
	if (visit->verdict.remedy.values.count == 0)
		return "";

	const char *service = quoted(visit->cx, visit->entry.service);

	return service ? format(visit->cx, "sudo useradm allow %s login %s", project_name(visit),
				service)
		       : NULL;
}

static int log_entry(const struct visit *visit)
{
	struct record record = {
		.uid = visit->uid,
		.project = project_name(visit),
		.event = "entry",
		.allowed = verdict_allows(&visit->verdict),
		.reason = reason_name(visit->verdict.reason),
		.detail = visit->verdict.detail,
		.service = visit->entry.service,
		.actor = visit->entry.caller,
		.allow_line = allow_line(visit),
	};

	return log_write(visit->cx, &record);
}

static int open_session(struct visit *visit)
{
	struct context *cx = visit->cx;
	const struct project *project = &visit->policy.project;
	struct session session = {
		.uid = project->uid, .view = NO_VIEW, .localhost = visit->localhost};

	TRY(limits_apply(cx, project, &session.limits));
	TRY(keyring_replace(cx, 0));
	TRY(vsock_withhold(cx, project->uid));
	/* The steps since the verdict can be slow. From here on, `disable` finds us in the slice.
	 */
	if (uid_is_held(project->uid))
		return fail(cx, EPERM, "%s has just been disabled", project->name);
	TRY(session_environment_apply(cx, visit->pam, visit->entry.service, project, &session));

	int result = view_build(cx, &visit->policy, visit->entry.service, session.localhost,
				&session.view);

	if (result == 0)
		result = child_await(cx, visit->pam, visit->entry.service, &session);
	view_close(&session.view);
	visit->localhost = session.localhost;
	TRY(result);

	result = log_entry(visit);
	if (result < 0)
		child_cancel();
	return result;
}

/* PAM_SILENT is not honoured here: sudo always sets it, and would leave the person guessing. */
static void refuse(const struct visit *visit)
{
	struct words lines = {0};

	if (verdict_explain(visit->cx, &visit->verdict, allow_line(visit), NULL, &lines) < 0 ||
	    log_entry(visit) < 0)
		(void)pam_error(visit->pam, "useradm: this refusal could not be logged");
	for (size_t i = 0; i < lines.count; i++)
		(void)pam_error(visit->pam, "%s", lines.items[i]);
}

static int admit(pam_handle_t *pam, const char *user, uid_t uid, bool opens_session)
{
	SCOPED_CONTEXT cx = {0};
	struct visit visit = {.cx = &cx, .pam = pam, .user = user, .uid = uid, .localhost = -1};

	/* A stack may have the gate twice, as runuser-l does by including runuser. */
	if (opens_session && child_is_awaited(pam, uid))
		return PAM_SUCCESS;
	visit.entry = (struct entry){.service = item(pam, PAM_SERVICE), .now = clock_now()};
	if (service_has_caller(visit.entry.service))
		visit.entry.caller = find_caller(pam, visit.entry.service);
	if (decide(&visit, opens_session) < 0)
		verdict_broken(&cx, &visit.verdict, REASON_BROKEN);
	if (verdict_allows(&visit.verdict) && opens_session &&
	    (network_ensure(&cx, &visit.policy.project) < 0 ||
	     network_open_private(&cx, &visit.policy.project, &visit.localhost) < 0))
		verdict_broken(&cx, &visit.verdict, REASON_NETWORK);
	if (verdict_allows(&visit.verdict) && opens_session && open_session(&visit) < 0)
		verdict_broken(&cx, &visit.verdict, REASON_VIEW);
	close_fd(&visit.localhost);
	if (verdict_allows(&visit.verdict))
		return PAM_SUCCESS;
	refuse(&visit);
	return PAM_PERM_DENIED;
}

const struct gate useradm_gate = {admit, child_add_variables};
