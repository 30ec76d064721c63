#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/check/surroundings.h"
#include "lib/host/device_nodes.h"
#include "lib/host/nearby.h"
#include "lib/host/netd.h"
#include "useradm/netd/endpoint_socket.h"
#include "useradm/netd/neighbours.h"
#include "useradm/netd/netd.h"
#include "useradm/netd/resolver_copy.h"
#include "useradm/netd/sockets.h"

static void note_trouble(struct netd *netd, const struct context *cx, int result)
{
	if (result < 0 && !netd->trouble[0])
		REMEMBER(netd->trouble, cx->error);
}

/* Nothing starts unless the rules are in force, and what was running is then stopped. */
static void apply(struct context *cx, struct netd *netd, const struct desired_state *wanted)
{
	const struct desired_state *earlier = &netd->desired_state;
	struct words newly_cut = {0};

	/* The new rules would not know an engine that still had its old uid. */
	for (size_t i = 0; i < ENGINE_SLOTS; i++)
		if (i != ENGINE_WIREGUARD && earlier->users.net.uid != wanted->users.net.uid)
			engine_stop(&netd->engines[i]);

	int result = netd->rules.nft ? rules_apply(cx, &netd->rules, earlier, wanted)
				     : fail(cx, ENOSYS, "%s", netd->lasting_trouble);

	REMEMBER(netd->failure, result < 0 && wanted->member_count ? cx->error : "");
	REMEMBER(netd->trouble, wanted->trouble ? wanted->trouble : "");
	note_trouble(
		netd, cx,
		engines_apply(cx, netd->engines, &netd->parser, wanted->users, earlier,
			      result < 0 ? &(struct desired_state){.slot = wanted->slot} : wanted));
	if (result < 0 && (wanted->has_vpn || !netd->rules.nft)) {
		netd->tunnel.routes_are_current = false;
	} else {
		note_trouble(netd, cx, routes_apply(cx, &netd->tunnel, earlier, wanted));
		note_trouble(netd, cx, tunnel_apply(cx, &netd->tunnel, wanted));
	}
	parser_attach(&netd->parser);
	note_trouble(netd, cx, resolver_copy_update(cx));
	note_trouble(netd, cx, device_nodes_expire(cx));
	note_trouble(netd, cx, lines_missing(cx, wanted->cut, earlier->cut, &newly_cut));
	sockets_reset(cx, newly_cut);
}

/* After the desired state is in place, since the parser's first reports are looked up in it. */
static void apply_parser(struct context *cx, struct netd *netd)
{
	if (netd->rules.nft && netd->desired_state.member_count)
		note_trouble(netd, cx, parser_ensure(cx, &netd->parser, netd->users.log));
	else
		parser_stop(&netd->parser);
}

/* Each container that starts brings a link-local address, which no rule depends on. */
static int add_addresses(struct context *cx, struct words *lines, struct ranges addresses)
{
	for (size_t i = 0; i < addresses.count; i++)
		if (!is_within("fe80::/10", addresses.items[i])) {
			TRY(words_add(cx, lines, range_address(cx, addresses.items[i])));
			TRY(words_add(cx, lines, format(cx, "/%d", addresses.items[i].prefix)));
		}
	return 0;
}

/* Returns 1 if it has changed. */
static int read_machine(struct context *cx, struct netd *netd, struct machine *out)
{
	struct words lines = {0};

	if (!netd->rules.nft)
		return 0;
	netd->rules.have_new_neighbours = false;
	TRY(links_read(cx, netd->rules.slot.device, &out->links));
	TRY(ranges_load_private(cx, &out->private));
	TRY(ranges_add_nearby(cx, &out->links, &out->private));
	TRY(neighbours_claims(cx, &netd->rules, &out->taken));
	TRY(words_add(cx, &lines, out->links.is_mirrored ? "mirrored" : ""));
	TRY(add_addresses(cx, &lines, out->links.addresses));
	TRY(add_addresses(cx, &lines, out->links.broadcasts));
	TRY(add_addresses(cx, &lines, out->private));
	TRY(words_extend(cx, &lines, out->taken));
	return digest_update(&netd->machine, lines);
}

static int note_link(const struct nlmsghdr *message, void *has_news)
{
	(void)message;
	*(bool *)has_news = true;
	return MNL_CB_OK;
}

static bool machine_has_changed(struct context *cx, struct netd *netd)
{
	bool has_news = netd->rules.have_new_neighbours;

	if (!netlink_drain(netd->links, note_link, &has_news))
		has_news = true;
	return has_news && read_machine(cx, netd, &(struct machine){0}) != 0;
}

static void rebuild(struct context *cx, struct netd *netd, struct words drained)
{
	struct context *retired = netd->desired_state.cx;
	struct context *spare = &netd->contexts[retired == &netd->contexts[0]];
	struct desired_state wanted = {.cx = spare, .slot = &netd->rules.slot};
	struct machine machine = {.drained = drained};

	if (!netd->is_going_down && (read_machine(spare, netd, &machine) < 0 ||
				     desired_state_build(spare, wanted.slot, netd->users, &machine,
							 &netd->desired_state, &wanted) < 0)) {
		REMEMBER(netd->failure, spare->error);
		netd->inputs = (struct digest){0};
		context_free(spare);
		/* Nothing will start it, so its callers must not wait. */
		if (!netd->engines[ENGINE_API].pid)
			endpoint_socket_close();
		return;
	}
	apply(cx, netd, &wanted);
	netd->desired_state = wanted;
	if (retired)
		context_free(retired);
}

static bool has_lost_something(const struct netd *netd)
{
	for (size_t i = 0; i < ENGINE_COUNT; i++)
		if (netd->engines[i].has_ended)
			return true;
	return netd->parser.engine.has_ended || tunnel_is_lost(&netd->tunnel);
}

/* The clock may have been set back to before an expiry. */
static bool is_out_of_date(const struct desired_state *desired_state, int64_t now)
{
	return has_expired(desired_state->expires_at, now) || now < desired_state->expired_at;
}

void netd_release_drained(struct netd *netd)
{
	struct engine *proxy = &netd->engines[ENGINE_PROXY];
	SCOPED_CONTEXT cx = {0};
	struct words callers = {0};
	struct words drained = {0};

	if (!netd->desired_state.widened.count)
		return;

	int result = proxy->pid ? haproxy_callers(&cx, proxy, &callers) : 0;

	/* Otherwise each tick would wait for it again. */
	if (result == -EAGAIN)
		engine_stop_hung(proxy);
	if (result < 0 || lines_missing(&cx, netd->desired_state.widened, callers, &drained) < 0 ||
	    !drained.count)
		return;
	turn_take(&netd->rules);
	rebuild(&cx, netd, drained);
	turn_end(&netd->rules);
	apply_parser(&cx, netd);
}

void netd_sync(struct netd *netd, bool retries)
{
	SCOPED_CONTEXT cx = {0};
	const char *stamp = files_stamp(&cx, WORDS(STATE_FILE, KEY_FILE, RESOLVER_FILE, HOSTS_FILE,
						   AUTHORITIES_FILE, SUBID_DIR));

	if (retries)
		netd_finish_takeover(netd);
	if (netd->rules.nft) {
		rules_read_events(&netd->rules);
		if (machine_has_changed(&cx, netd))
			netd->inputs = (struct digest){0};
	}

	bool is_amiss = netd->failure[0] ? retries
					 : (netd->rules.nft && !netd->rules.are_current) ||
						   (retries &&
						    (netd->trouble[0] || has_lost_something(netd)));

	if (!stamp || digest_update(&netd->inputs, WORDS(stamp)) || netd->is_going_down ||
	    is_out_of_date(&netd->desired_state, clock_now())) {
		turn_take(&netd->rules);
		rebuild(&cx, netd, (struct words){0});
		turn_end(&netd->rules);
		netd_release_drained(netd);
	} else if (is_amiss) {
		apply(&cx, netd, &netd->desired_state);
	} else {
		return;
	}
	apply_parser(&cx, netd);
}
