/* What netd does once, as it starts. */
#include <linux/rtnetlink.h>
#include <pwd.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/neighbours.h"
#include "useradm/netd/netd.h"

enum { ATTEMPTS = 50, PAUSE_MS = 20 };

static struct account find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);

	return user ? (struct account){name, user->pw_uid, user->pw_gid}
		    : (struct account){.name = name};
}

/* Takes the first slot of that tenant which no netd holds. Returns 1 if it did. */
static int take_first(struct netd *netd, const enum tenant tenants[SLOT_COUNT], enum tenant wanted)
{
	for (int number = 0; number < SLOT_COUNT; number++) {
		if (tenants[number] != wanted)
			continue;
		TRY(slot_describe(netd->cx, number, &netd->rules.slot));

		int result =
			parser_open_packets(netd->cx, &netd->parser, netd->rules.slot.log_group);

		if (result == -EPERM)
			continue;
		if (result < 0)
			REMEMBER(netd->lasting_trouble, netd->cx->error);
		return 1;
	}
	return 0;
}

/* Another's table is never replaced, even without its netd: its projects may still be running. */
static int take_slot(struct netd *netd, const enum tenant tenants[SLOT_COUNT])
{
	bool had_one = false;
	int taken = 0;

	for (int number = 0; number < SLOT_COUNT; number++)
		had_one |= tenants[number] == TENANT_US;
	/* The last netd's parser has the log group too, and ends a moment after it. */
	for (int attempt = 0; had_one && !taken && attempt < ATTEMPTS; attempt++) {
		if (attempt && clock_sleep(PAUSE_MS) < 0)
			return fail(netd->cx, EINTR, "interrupted");
		TRY(taken = take_first(netd, tenants, TENANT_US));
	}
	if (!taken)
		TRY(taken = take_first(netd, tenants, TENANT_NONE));
	if (!taken)
		return fail(netd->cx, EBUSY,
			    "%d other installations share this network namespace, which is the "
			    "limit; run 'sudo useradm net down' in one of them, or if it has "
			    "stopped, 'wsl.exe --shutdown'",
			    SLOT_COUNT);
	return 0;
}

/* Routes outlast their table, so an installation may start again in another slot than they are for.
 * They would then come before its new ones. Binding a slot's log group shows that no netd has it.
 */
static int clear_abandoned_slots(struct context *cx, struct netd *netd,
				 const enum tenant tenants[SLOT_COUNT])
{
	bool has_routes[SLOT_COUNT];

	TRY(routes_find_slots(cx, has_routes));
	netd->tunnel.routes_are_current =
		access(VPN_FLAG, F_OK) < 0 && !has_routes[netd->rules.slot.number];
	for (int number = 0; number < SLOT_COUNT; number++) {
		struct slot slot;

		TRY(slot_describe(cx, number, &slot));
		if (!has_routes[number] || tenants[number] != TENANT_NONE ||
		    number == netd->rules.slot.number ||
		    log_group_bind(netd->rules.questions, slot.log_group) < 0)
			continue;

		int result = tunnel_clear_slot(cx, &slot);

		log_group_unbind(netd->rules.questions, slot.log_group);
		TRY(result);
	}
	return 0;
}

static int join_namespace(struct netd *netd)
{
	SCOPED_CONTEXT cx = {0};
	enum tenant tenants[SLOT_COUNT];

	TRY(slot_describe(netd->cx, 0, &netd->rules.slot));
	TRY(rules_open(netd->cx, &netd->rules));
	TRY(netlink_open(netd->cx, NETLINK_ROUTE,
			 RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE,
			 &netd->links));
	if (slots_read(&cx, &netd->rules, tenants) < 0)
		return fail(netd->cx, EIO, "%s", cx.error);
	TRY(take_slot(netd, tenants));
	/* A kernel may have no routing rules at all, and only a VPN needs them. */
	(void)!clear_abandoned_slots(&cx, netd, tenants);
	return 0;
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
