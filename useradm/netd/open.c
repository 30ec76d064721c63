/* What netd does once, as it starts and as it ends. */
#include <linux/rtnetlink.h>
#include <pwd.h>

#include "lib/base/locations.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/background.h"
#include "useradm/netd/neighbours.h"
#include "useradm/netd/netd.h"

/* Has the slot's number from netd's start until its children have ended. */
#define SLOT_FILE NETD_DIR "/slot"

static struct account find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);

	return user ? (struct account){name, user->pw_uid, user->pw_gid}
		    : (struct account){.name = name};
}

/* The slot of the last netd if that was killed, or -1. */
static int killed_netds_slot(void)
{
	SCOPED_CONTEXT cx = {0};
	struct content text;
	int64_t number = 0;

	if (file_read_trusted(&cx, SLOT_FILE, KIB, &text) < 0 || !parse_number(text.bytes, &number))
		return -1;
	return number < SLOT_COUNT ? (int)number : -1;
}

/* Takes the first of the wanted slots whose log group nobody has. Returns 1 if it did. */
static int take_first(struct netd *netd, struct mnl_socket *socket,
		      const bool is_wanted[SLOT_COUNT])
{
	for (int number = 0; number < SLOT_COUNT; number++) {
		if (!is_wanted[number])
			continue;
		TRY(slot_describe(netd->cx, number, &netd->rules.slot));

		int result = parser_subscribe(netd->cx, &netd->parser, socket,
					      netd->rules.slot.log_group);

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
	int last = killed_netds_slot();
	/* Even if its table has been flushed, its routes may still be there. */
	bool resumes = last >= 0 && tenants[last] != TENANT_OTHER;
	bool is_ours[SLOT_COUNT];
	bool is_free[SLOT_COUNT];
	struct mnl_socket *socket = NULL;
	int wait_ms = 0;
	int taken = 0;

	for (int number = 0; number < SLOT_COUNT; number++) {
		is_ours[number] = resumes ? number == last : tenants[number] == TENANT_US;
		is_free[number] = tenants[number] == TENANT_NONE;
		if (is_ours[number])
			wait_ms = PREDECESSOR_MS;
	}
	TRY(netlink_open(netd->cx, NETLINK_NETFILTER, 0, &socket));
	TRY(netlink_enlarge(netd->cx, socket));
	do
		TRY(taken = take_first(netd, socket, is_ours));
	while (!taken && await_predecessor(&wait_ms));
	/* From another slot we would leave that table in force, with grants that are long revoked.
	 * Any other table that looks like ours and is in use is that of a copy of this disk. */
	netd->is_too_early = !taken && resumes && tenants[last] == TENANT_US;
	if (netd->is_too_early)
		return fail(
			netd->cx, EBUSY,
			"the last netd's log parser has still not ended; once it has, run 'sudo "
			"useradm net up'");
	if (!taken)
		TRY(taken = take_first(netd, socket, is_free));
	if (!taken)
		return fail(netd->cx, EBUSY,
			    "%d other installations share this network namespace, which is the "
			    "limit; run 'sudo useradm net down' in one of them, or if it has "
			    "stopped, 'wsl.exe --shutdown'",
			    SLOT_COUNT);
	return 0;
}

/* With /run full, filtering matters more than this record. */
static void record_slot(const struct slot *slot)
{
	SCOPED_CONTEXT cx = {0};
	const char *text = format(&cx, "%d", slot->number);

	if (!text ||
	    file_replace(&cx, SLOT_FILE, content_of(text), (struct access){.mode = 0600}) < 0)
		(void)unlink(SLOT_FILE);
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
	record_slot(&netd->rules.slot);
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

/* The next netd needs the children's ports. The table useradm stays, and keeps projects in. */
void netd_close(struct netd *netd)
{
	for (size_t i = 0; i < ENGINE_SLOTS; i++)
		engine_stop(&netd->engines[i]);
	parser_stop(&netd->parser);
	if (netd->rules.nft)
		(void)unlink(SLOT_FILE);
}
