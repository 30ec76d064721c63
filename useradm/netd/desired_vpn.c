/* What a VPN adds to the desired state: projects get a routing table that leads to the tunnel or
 * nowhere. */
#include "useradm/netd/addresses.h"
#include "useradm/netd/desired_state.h"

static int add_route(struct builder *builder, int family, const char *object, const char *text)
{
	NEED(text);
	return words_add(builder->cx, &builder->out->routes,
			 format(builder->cx, "%s\t%s\t%s table %d", family == AF_INET ? "-4" : "-6",
				object, text, builder->out->slot->route_table));
}

int add_vpn_uids(struct builder *builder, uid_t first, uid_t last)
{
	const char *rule =
		format(builder->cx, "priority " ROUTE_PRIORITY " uidrange %u-%u", first, last);

	TRY(add_route(builder, AF_INET, "rule", rule));
	return add_route(builder, AF_INET6, "rule", rule);
}

int add_vpn_users(struct builder *builder)
{
	const struct desired_state *out = builder->out;
	const uid_t users[] = {out->users.net.uid, out->users.api.uid};

	/* The members are in the state's order, which is by uid. */
	for (size_t first = 0, i = 0; i < out->member_count; i++) {
		if (i + 1 < out->member_count && out->members[i + 1] == out->members[i] + 1)
			continue;
		TRY(add_vpn_uids(builder, out->members[first], out->members[i]));
		first = i + 1;
	}
	for (size_t i = 0; i < COUNT(users); i++)
		if (users[i])
			TRY(add_vpn_uids(builder, users[i], users[i]));
	return 0;
}

/* The kernel sends a closed connection's last packets under no uid. */
static int add_sources(struct builder *builder, struct ranges addresses)
{
	for (size_t i = 0; i < addresses.count; i++) {
		int family = addresses.items[i].family;
		const char *address = range_address(builder->cx, addresses.items[i]);

		NEED(address);
		TRY(add_element(builder, family == AF_INET ? "tunnel_sources4" : "tunnel_sources6",
				"%s", address));
		TRY(add_route(builder, family, "rule",
			      format(builder->cx, "priority " ROUTE_PRIORITY " from %s", address)));
	}
	return 0;
}

/* A resolver on this machine would ask the world under another uid, outside the tunnel. */
static int choose_resolvers(struct desired_state *out)
{
	struct words remote = {0};
	struct range address;

	for (size_t i = 0; i < out->resolvers.count; i++)
		if (resolver_parse(out->resolvers.items[i], &address) && !is_loopback(address))
			TRY(words_add(out->cx, &remote, out->resolvers.items[i]));
	out->resolvers = out->vpn.resolvers.count ? out->vpn.resolvers : remote;
	return 0;
}

/* The killswitch stops all that leaves from the tunnel's addresses by another device, whoever sent
 * it. Returns 1 if one of them is someone else's. */
static int yield_if_addresses_taken(struct builder *builder)
{
	const struct machine *machine = builder->machine;
	struct ranges addresses = builder->out->vpn.addresses;

	for (size_t i = 0; i < addresses.count; i++) {
		const char *address = range_address(builder->cx, addresses.items[i]);

		NEED(address);
		if (!lines_have(machine->taken, address) &&
		    !ranges_have(machine->links.addresses, addresses.items[i]))
			continue;
		NEED(builder->out->trouble =
			     format(builder->cx,
				    "the VPN's tunnel is down: another interface, or another "
				    "distribution's "
				    "VPN, has its address %s; use a file with another Address",
				    address));
		return 1;
	}
	return 0;
}

int add_vpn(struct builder *builder, const struct state *state)
{
	struct desired_state *out = builder->out;

	out->has_vpn = true;
	/* A routing rule cannot ask for a gid, so the engines need uids that no other root has. */
	if (out->users.net.uid)
		out->users.net.uid = out->slot->engine_id;
	if (out->users.api.uid)
		out->users.api.uid = out->slot->engine_id + 1;
	TRY(wg_quick_unseal(builder->cx, state->vpn, &out->vpn));
	TRY(choose_resolvers(out));
	TRY(add_route(builder, AF_INET, "route", "unreachable default metric 4096"));
	TRY(add_route(builder, AF_INET6, "route", "unreachable default metric 4096"));

	int is_taken = yield_if_addresses_taken(builder);

	TRY(is_taken);
	if (is_taken)
		return 0;
	if (state->vpn_is_up)
		NEED(out->sealed_vpn = format(builder->cx, "%s", state->vpn));
	return add_sources(builder, out->vpn.addresses);
}

static bool is_behind_tunnel(const struct wg_quick *vpn, struct range address)
{
	for (size_t i = 0; i < vpn->allowed.count; i++)
		if (vpn->allowed.items[i].prefix > 1 && range_has(vpn->allowed.items[i], address))
			return true;
	return ranges_have(vpn->addresses, address);
}

static bool is_nearby(const struct builder *builder, struct range address)
{
	return !is_loopback(address) && !is_behind_tunnel(&builder->out->vpn, address) &&
	       (ranges_have(builder->private, address) || is_within("fc00::/7", address) ||
		is_within("fe80::/10", address));
}

/* All projects share one routing table, so a public address stays in the tunnel: a way around it
 * for one project would take that address away from the others. */
int add_bypass(struct builder *builder, struct destination pinhole)
{
	const uid_t users[] = {builder->out->users.net.uid, builder->out->users.api.uid};

	if (!is_nearby(builder, pinhole.address))
		return 0;
	for (size_t i = 0; i < COUNT(users) && pinhole.address.family == AF_INET; i++)
		if (users[i] && pinhole.port)
			TRY(add_element(builder, "ports4", "%u . %s . %u", users[i], pinhole.host,
					pinhole.port));
		else if (users[i])
			TRY(add_element(builder, "hosts4", "%u . %s", users[i], pinhole.host));
	return add_route(builder, pinhole.address.family, "route",
			 format(builder->cx, "throw %s", pinhole.host));
}
