/* Taking a slot, and what an earlier netd has left behind.
 *
 * A netd holds its slot by binding the lock group, with a socket that it shares with nobody. That
 * of an earlier release binds only the log group. So does the parser, which after a kill ends later
 * than its netd, on a busy machine much later. The rules wait only briefly for it.
 */
#include "lib/base/locations.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/background.h"
#include "useradm/netd/neighbours.h"
#include "useradm/netd/netd.h"

/* Enough for the last netd and its parser to end, unless the machine is very busy. */
enum { ENDING_MS = 1000 };

/* A slot's two tables come in one transaction, and the hold table goes with its netd. */
static int has_running_netd(struct netd *netd)
{
	SCOPED_CONTEXT cx = {0};
	struct words tables = {0};

	if (rules_list_tables(&cx, &tables) < 0)
		return fail(netd->cx, EIO, "%s", cx.error);
	return words_have(tables, netd->rules.slot.hold_table);
}

/* Returns 1 if we have the slot's log group, or `may_defer` and only an old parser has it. */
static int subscribe(struct netd *netd, struct mnl_socket *socket, bool may_defer)
{
	int result = parser_subscribe(netd->cx, &netd->parser, socket, netd->rules.slot.log_group);

	if (result != -EPERM) {
		if (result < 0)
			REMEMBER(netd->lasting_trouble, netd->cx->error);
		return 1;
	}

	int is_held = may_defer ? has_running_netd(netd) : 1;

	if (is_held)
		return is_held < 0 ? is_held : 0;
	netd->unbound_packets = socket;
	REMEMBER(netd->lasting_trouble,
		 "blocked packets are not logged until the last netd's parser has ended");
	return 1;
}

/* Takes the first slot of that tenant which no netd holds. Returns 1 if it did. One with a table
 * like ours may be held by a copy of this disk. */
static int take_first(struct netd *netd, struct mnl_socket *socket,
		      const enum tenant tenants[SLOT_COUNT], enum tenant wanted, bool may_defer)
{
	struct rules *rules = &netd->rules;

	for (int number = 0; number < SLOT_COUNT; number++) {
		if (tenants[number] != wanted)
			continue;
		TRY(slot_describe(netd->cx, number, &rules->slot));
		/* Any other failure is a kernel without log groups, which subscribe() reports. */
		if (log_group_bind(rules->questions, rules->slot.lock_group) == -EPERM)
			continue;

		int taken = subscribe(netd, socket, may_defer);

		if (taken)
			return taken;
		log_group_unbind(rules->questions, rules->slot.lock_group);
	}
	return 0;
}

/* Another's table is never replaced, even without its netd: its projects may still be running. Ours
 * must be, or it would stay in force with grants that are revoked later. */
static int take_slot(struct netd *netd, const enum tenant tenants[SLOT_COUNT])
{
	struct mnl_socket *socket = NULL;
	int wait_ms = 0;
	int taken = 0;

	for (int number = 0; number < SLOT_COUNT; number++)
		if (tenants[number] == TENANT_US)
			wait_ms = ENDING_MS;
	TRY(netlink_open(netd->cx, NETLINK_NETFILTER, 0, &socket));
	TRY(netlink_enlarge(netd->cx, socket));
	do
		TRY(taken = take_first(netd, socket, tenants, TENANT_US, false));
	while (!taken && await_predecessor(&wait_ms));
	if (!taken)
		TRY(taken = take_first(netd, socket, tenants, TENANT_US, true));
	/* Without a table, nothing tells an old parser from the netd of an earlier release. */
	if (!taken)
		TRY(taken = take_first(netd, socket, tenants, TENANT_NONE, false));
	if (!taken)
		return fail(netd->cx, EBUSY,
			    "%d other installations share this network namespace, which is the "
			    "limit; run 'sudo useradm net down' in one of them, or if it has "
			    "stopped, 'wsl.exe --shutdown'",
			    SLOT_COUNT);
	return 0;
}

/* Routes outlast their table, so an installation may start again in another slot than they are for.
 * They would then come before its new ones. Binding a slot's two groups shows that no netd has it.
 */
static int clear_abandoned_slots(struct context *cx, struct netd *netd,
				 const enum tenant tenants[SLOT_COUNT],
				 const bool has_routes[SLOT_COUNT])
{
	struct mnl_socket *questions = netd->rules.questions;

	for (int number = 0; number < SLOT_COUNT; number++) {
		struct slot slot;

		if (!has_routes[number] || tenants[number] != TENANT_NONE ||
		    number == netd->rules.slot.number)
			continue;
		TRY(slot_describe(cx, number, &slot));
		if (log_group_bind(questions, slot.lock_group) < 0)
			continue;

		bool is_free = log_group_bind(questions, slot.log_group) == 0;
		int result = is_free ? tunnel_clear_slot(cx, &slot) : 0;

		if (is_free)
			log_group_unbind(questions, slot.log_group);
		else
			netd->has_slots_to_clear = true;
		log_group_unbind(questions, slot.lock_group);
		TRY(result);
	}
	return 0;
}

int netd_take_slot(struct netd *netd)
{
	SCOPED_CONTEXT cx = {0};
	enum tenant tenants[SLOT_COUNT];
	bool has_routes[SLOT_COUNT];

	if (slots_read(&cx, &netd->rules, tenants) < 0)
		return fail(netd->cx, EIO, "%s", cx.error);
	TRY(take_slot(netd, tenants));
	/* A kernel may have no routing rules at all, and only a VPN needs them. */
	if (routes_find_slots(&cx, has_routes) < 0)
		return 0;
	netd->tunnel.routes_are_current =
		access(VPN_FLAG, F_OK) < 0 && !has_routes[netd->rules.slot.number];
	(void)!clear_abandoned_slots(&cx, netd, tenants, has_routes);
	return 0;
}

void netd_finish_takeover(struct netd *netd)
{
	struct parser_process *parser = &netd->parser;
	SCOPED_CONTEXT cx = {0};
	enum tenant tenants[SLOT_COUNT];
	bool has_routes[SLOT_COUNT];

	if (netd->unbound_packets &&
	    parser_subscribe(&cx, parser, netd->unbound_packets, netd->rules.slot.log_group) == 0) {
		netd->unbound_packets = NULL;
		netd->lasting_trouble[0] = '\0';
		/* It gets the socket only as it starts. */
		parser_flush(parser);
		parser_stop(parser);
		parser->engine.has_ended = true;
	}
	if (netd->has_slots_to_clear && slots_read(&cx, &netd->rules, tenants) == 0 &&
	    routes_find_slots(&cx, has_routes) == 0) {
		netd->has_slots_to_clear = false;
		(void)!clear_abandoned_slots(&cx, netd, tenants, has_routes);
	}
}
