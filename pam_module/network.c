#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/host/localhost.h"
#include "lib/host/netd.h"
#include "lib/os/file.h"
#include "pam_module/session.h"

/* An engine that does not run only costs the project its traffic, so that is no reason to refuse.
 */
int network_ensure(struct context *cx, const struct project *project)
{
	struct netd_answer answer = {0};
	bool has_vpn = access(VPN_FLAG, F_OK) == 0 || errno != ENOENT;

	if (!has_vpn && !project_needs_rules(project, clock_now())) {
		/* For its copy of that file, or to end a grant on time; we can do without both. */
		if (resolver_file_is_covered() || project_has_grant(project, KIND_DEVICE, NULL))
			(void)!netd_ensure(cx, NETD_SYNC, &answer);
		return 0;
	}
	if (netd_ensure(cx, NETD_SYNC, &answer) == 0 && !answer.failure) {
		const char *uid = format(cx, "%u", project->uid);

		NEED(uid);
		if (json_object_get(json_object_get(answer.object, "yielded"), uid))
			return fail(cx, ENETDOWN, UID_IS_TAKEN, project->name, project->uid);
		return 0;
	}
	if (!answer.failure)
		return fail(cx, ENETDOWN, "the network rules are not in force: %s", cx->error);

	const char *cause = project_is_private(project) ? "A private localhost" : "An api grant";

	if (has_vpn || project->network == NETWORK_OPEN)
		return fail(cx, ENETDOWN, "the network rules are not in force: %s. %s needs them",
			    answer.failure, has_vpn ? "The VPN's killswitch" : cause);
	return fail(cx, ENETDOWN,
		    "the network rules are not in force: %s. Fix that, or do without them: sudo "
		    "useradm set %s network open",
		    answer.failure, project->name);
}

int network_open_private(struct context *cx, const struct project *project, int *out)
{
	if (!project_is_private(project) ||
	    (*out = localhost_ensure(cx, project->uid, LOCALHOST_JOIN)) >= 0)
		return 0;

	const char *said = strstr(cx->error, "useradm: ");

	return fail(cx, ENETDOWN,
		    "its private localhost is not ready: %s. Fix that, or do without: sudo "
		    "useradm set %s localhost shared",
		    said ? said + strlen("useradm: ") : cx->error, project->name);
}
