/* What netd does once, as it starts. */
#include <linux/rtnetlink.h>
#include <pwd.h>

#include "lib/base/locations.h"
#include "useradm/netd/netd.h"

static struct account find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);

	return user ? (struct account){name, user->pw_uid, user->pw_gid}
		    : (struct account){.name = name};
}

static int join_namespace(struct netd *netd)
{
	TRY(slot_describe(netd->cx, 0, &netd->rules.slot));
	TRY(rules_open(netd->cx, &netd->rules));
	TRY(netlink_open(netd->cx, NETLINK_ROUTE,
			 RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE,
			 &netd->links));
	return netd_take_slot(netd);
}

void netd_open(struct netd *netd)
{
	struct engine *engines = netd->engines;

	netd->users = (struct engine_users){find_user("useradm-net"), find_user("useradm-api"),
					    find_user("useradm-vpn"), find_user("useradm-log")};
	engines[ENGINE_SINK] = (struct engine){"sink", .control = NETD_DIR "/sink.sock"};
	engines[ENGINE_FORWARDER] = (struct engine){.name = "forwarder"};
	engines[ENGINE_PROXY] = (struct engine){"proxy", .control = NETD_DIR "/proxy.sock"};
	engines[ENGINE_API] = (struct engine){"api", .control = NETD_DIR "/api.sock"};
	engines[ENGINE_WIREGUARD] = (struct engine){.name = "wireguard-go"};
	netd->parser = (struct parser_process){.engine.name = "log parser",
					       .channel = -1,
					       .sources = engines,
					       .desired_state = &netd->desired_state};
	netd->tunnel.user = netd->users.vpn;
	netd->tunnel.userspace = &engines[ENGINE_WIREGUARD];
	netd->tunnel.slot = &netd->rules.slot;
	if (join_namespace(netd) < 0) {
		REMEMBER(netd->lasting_trouble, netd->cx->error);
		netd->rules.nft = NULL;
	}
}
