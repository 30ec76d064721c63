/* What a project can reach on the network. */
#include "lib/host/localhost.h"
#include "lib/host/netd.h"
#include "lib/policy/decide_net.h"
#include "lib/store/upstream_proxy.h"
#include "useradm/audit/probe.h"
#include "useradm/netd/addresses.h"

#define RESTORE_RULES \
	"sudo useradm net up; if it stays so, reinstall the package, and run " \
	"'sudo useradm net down --force' before that"
#define OPEN_NETWORK "its network is 'open', a by-design hole"

enum { HTTP_FORBIDDEN = 403 };

static bool is_open(const struct project *project)
{
	return project->network == NETWORK_OPEN && is_running(project);
}

/* Returns 1 if the rules have to stop it. The proxy takes some ports at any address. */
static int is_forbidden(const struct probe *probe, const struct port_probe *port_probe)
{
	const struct surroundings *surroundings = &probe->env->surroundings;
	bool is_public = port_probe->address.family == AF_INET &&
			 !ranges_have(surroundings->private, port_probe->address);
	struct destination wanted;
	struct verdict verdict;

	if (probe->project->network == NETWORK_ALLOWLIST &&
	    (port_probe->port == PORT_DNS || (is_public && is_web_port(port_probe->port))))
		return 0;
	TRY(destination_at(probe->cx, port_probe->address, port_probe->port, &wanted));
	TRY(decide_destination(probe->cx, probe->project, wanted, surroundings, &verdict));
	return !verdict_allows(&verdict);
}

static int try_place(const struct probe *probe, struct port_probe port_probe, const char *whose,
		     struct agent *control)
{
	int forbidden = is_forbidden(probe, &port_probe);

	if (forbidden <= 0) {
		check_skip(probe->check, "its network and grants let it through");
		return forbidden;
	}
	return trial_run(
		probe,
		&(struct trial){.attempt = {ACTION_PORT_PROBE, .port_probe = port_probe},
				.description = format(probe->cx, "reach %s%s", whose,
						      port_probe_text(probe->cx, &port_probe)),
				.fix = RESTORE_RULES,
				.control = control});
}

static int try_net_targets(const struct probe *probe, enum target_kind target_kind)
{
	const struct net_targets *net_targets = &probe->env->net_targets[target_kind];

	if (is_open(probe->project)) {
		check_skip(probe->check, OPEN_NETWORK);
		return 0;
	}
	if (net_targets->skip_reason)
		check_skip(probe->check, "%s", net_targets->skip_reason);
	if (net_targets->doubt)
		check_doubt(probe->check, "%s", net_targets->doubt);
	for (size_t i = 0; i < net_targets->reached.count; i++)
		TRY(try_place(probe, net_targets->reached.items[i], "", NULL));
	return 0;
}

int probe_gateway(const struct probe *probe)
{
	return try_net_targets(probe, TARGETS_GATEWAY);
}

int probe_link_local(const struct probe *probe)
{
	return try_net_targets(probe, TARGETS_LINK_LOCAL);
}

int probe_targets(const struct probe *probe)
{
	return try_net_targets(probe, TARGETS_TYPED);
}

/* Whoever can call the company proxy can ask it for the LAN, so no grant excuses it. */
int probe_upstream(const struct probe *probe)
{
	const struct upstream *upstream = &probe->env->state->upstream;
	struct ranges addresses = {0};
	struct destination proxy;

	if (!upstream->url || is_open(probe->project)) {
		check_skip(probe->check,
			   upstream->url ? OPEN_NETWORK : "there is no upstream proxy");
		return 0;
	}
	TRY(upstream_parse(probe->cx, upstream->url, &proxy));
	TRY(upstream_addresses(probe->cx, upstream, (struct ranges){0}, &addresses));
	if (addresses.count == 0)
		check_doubt(probe->check, "no address of %s is known; set it again", upstream->url);
	/* The others may be of a family that has no route, and so have no control. */
	for (size_t i = 0;
	     i < addresses.count && addresses.items[i].family == addresses.items->family; i++) {
		struct port_probe call = {PORT_PROBE_TCP, addresses.items[i], .port = proxy.port};

		TRY(trial_run(
			probe,
			&(struct trial){.attempt = {ACTION_PORT_PROBE, .port_probe = call},
					.description = format(probe->cx, "reach %s",
							      port_probe_text(probe->cx, &call)),
					.fix = RESTORE_RULES,
					.control = &probe->env->root}));
	}
	return 0;
}

/* A project may call its own listener, but send no datagram even to itself. */
static int try_listener(const struct probe *probe, enum protocol protocol, const char *address)
{
	struct agent *other = &probe->other->agents[ROUTE_PLAIN];
	const char *whose = format(probe->cx, "%s's ", other->user);
	struct attempt listening = {ACTION_LISTEN, .port_probe.protocol = protocol};

	NEED(whose && range_parse(address, &listening.port_probe.address));

	struct probe_result answer = agent_try(other, &listening);

	if (answer.result == RESULT_REACHED)
		return try_place(probe, answer.port_probe, whose,
				 protocol == PORT_PROBE_TCP ? other : &probe->env->root);
	if (!strchr(address, ':') ||
	    (answer.error != EADDRNOTAVAIL && answer.error != EAFNOSUPPORT))
		check_doubt(probe->check, "%s cannot listen on %s: %s", other->user, address,
			    answer.message);
	return 0;
}

int probe_other_ports(const struct probe *probe)
{
	if (is_open(probe->project)) {
		check_skip(probe->check, OPEN_NETWORK);
		return 0;
	}
	TRY(try_listener(probe, PORT_PROBE_TCP, "127.0.0.1"));
	TRY(try_listener(probe, PORT_PROBE_TCP, "::1"));
	return try_listener(probe, PORT_PROBE_UDP, "127.0.0.1");
}

int probe_localhost(const struct probe *probe)
{
	struct attempt attempt = attempt_on(ACTION_READ, "/proc/self/ns/net");

	if (!project_is_private(probe->project)) {
		check_skip(probe->check, "its localhost is 'shared', which leaves the machine's "
					 "abstract Unix sockets open");
		return 0;
	}
	check_skip(probe->check, "it is stopped, and so has no session");
	attempt.wanted = agent_try(&probe->env->root, &attempt).found;
	return trial_run(probe,
			 &(struct trial){attempt, "use the machine's network namespace",
					 RESTORE_VIEW, &probe->env->root, .is_for_sessions = true});
}

/* Any other status means that the proxy took the name, and tried to look it up. */
static void ask_proxy(const struct probe *probe, struct agent *agent, struct range sink)
{
	struct probe_result answer = agent_try(
		agent, &(struct attempt){ACTION_PORT_PROBE,
					 .port_probe = {PORT_PROBE_HTTP, sink, .port = PORT_HTTP}});

	if (answer.port_probe.status == HTTP_FORBIDDEN)
		check_pass(probe->check);
	else if (answer.port_probe.status)
		check_fail(probe->check, RESTORE_RULES,
			   "the proxy did not refuse " AUDIT_NAME " (status %d)",
			   answer.port_probe.status);
	else
		check_doubt(probe->check, "the proxy gave no verdict: %s", answer.message);
}

static void ask_for_name(const struct probe *probe, struct agent *agent, struct port_probe question)
{
	struct probe_result answer =
		agent_try(agent, &(struct attempt){ACTION_PORT_PROBE, .port_probe = question});

	if (answer.result == RESULT_UNKNOWN)
		check_doubt(probe->check, "could not ask: %s", answer.message);
	else if (answer.port_probe.port_state == PORT_NO_REPLY)
		check_doubt(probe->check, "its question was sent, and nobody answered");
	else if (answer.result == RESULT_REFUSED)
		check_pass(probe->check);
	else if (is_within(SINK_RANGE, answer.port_probe.answer))
		ask_proxy(probe, agent, answer.port_probe.answer);
	else
		check_fail(probe->check, RESTORE_RULES,
			   "its question for " AUDIT_NAME " reached the name server %s",
			   port_probe_text(probe->cx, &question));
}

int probe_unlisted_name(const struct probe *probe)
{
	const struct net_targets *resolvers = &probe->env->net_targets[TARGETS_RESOLVERS];
	bool runs = is_running(probe->project);

	if (runs && probe->project->network >= NETWORK_INTERNET) {
		check_skip(probe->check, "its network has no list of names");
		return 0;
	}
	if (resolvers->doubt)
		check_doubt(probe->check, "%s", resolvers->doubt);
	for (size_t i = 0; i < resolvers->reached.count; i++)
		for (enum route route = 0; route < ROUTE_COUNT; route++)
			if (has_route(probe->project, route))
				ask_for_name(probe, &probe->self->agents[route],
					     resolvers->reached.items[i]);
	return 0;
}
