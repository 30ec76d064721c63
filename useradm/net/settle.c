#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/host/localhost.h"
#include "lib/os/file.h"
#include "lib/policy/decide_net.h"
#include "lib/store/project_line.h"
#include "lib/syntax/destination.h"
#include "useradm/cli/output.h"
#include "useradm/net/firewall.h"
#include "useradm/net/net.h"
#include "useradm/util/chroot.h"

int network_terms(struct context *cx, const struct project *project, const char **out)
{
	struct project part = {.name = "",
			       .user = "",
			       .home = "",
			       .workdir = "",
			       .password = "",
			       .phase = project->phase,
			       .enabled = project->enabled,
			       .network = project->network,
			       .expires_at = project->expires_at};

	struct words namespaces = {0};

	*out = "";
	if (!project_needs_rules(project, clock_now()) && access(VPN_FLAG, F_OK) < 0) {
		/* The rules must know even this one, to keep it from others' published ports. */
		TRY(directory_list(cx, AT_FDCWD, LOCALHOST_DIR, &namespaces));
		if (namespaces.count == 0)
			return 0;
	}
	for (size_t i = 0; i < project->grant_count; i++) {
		if (project->grants[i].kind == KIND_API)
			part.secrets = project->secrets;
		if (kind_is_for_netd(project->grants[i].kind))
			TRY(project_add_grant(cx, &part, project->grants[i]));
	}
	TRY(project_encode(cx, &part, out));
	NEED(*out = format(cx, "%s%u", *out, project_subids(project)));
	return 0;
}

int network_settle(struct context *cx, const char *name)
{
	struct netd_answer answer = {.is_available = true};

	if (is_chrooted())
		return 0;

	int result = netd_ensure(cx, NETD_SYNC, &answer);

	if (!name && result == 0 && answer.failure && answer.is_available)
		return fail(cx, ENETDOWN, "%s", answer.failure);
	if (!name)
		return result;
	if (result < 0)
		return fail(cx, ENETDOWN, "saved, but not in force: %s", cx->error);
	if (!answer.failure && !answer.trouble)
		answer.trouble = firewall_blocks_queries(name);
	if (answer.failure && answer.is_available)
		return fail(cx, ENETDOWN,
			    "saved, but not in force: %s. Fix that, or do without: sudo useradm "
			    "set %s network open",
			    answer.failure, name);
	if (answer.failure)
		warn("nftables cannot work here (%s), so no session opens until it does. To do "
		     "without filtering: sudo useradm add-project %s --network open",
		     answer.failure, name);
	else if (answer.trouble)
		warn("%s", answer.trouble);
	return 0;
}

const char *network_caveat(const struct project *project, const struct grant *grant)
{
	SCOPED_CONTEXT cx = {0};
	struct destination granted = {.place = PLACE_NAME};

	if (project->network == NETWORK_NONE)
		return " (of no use while its network is 'none')";
	if (grant->kind == KIND_API)
		return " (sessions that begin from now on get its variables)";
	if (!grant->hosts.count && destination_parse(&cx, grant->value, &granted) < 0)
		return "";
	if (destination_is_open(project, granted))
		return " (its network is 'open', so it reached that already)";
	if (project->network == NETWORK_ALLOWLIST && granted.port == PORT_DNS)
		return " (of no use while its network is 'allowlist', where no query leaves)";
	if (is_internet_mode(project->network) &&
	    (granted.place == PLACE_NAME || granted.place == PLACE_DOMAIN))
		return " (names count once its network is 'allowlist'; grant a LAN host by its "
		       "address)";
	return "";
}
