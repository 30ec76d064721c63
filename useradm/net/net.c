/* useradm net */
#include "useradm/net/net.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/store/state.h"
#include "useradm/accounts/processes.h"
#include "useradm/cli/output.h"
#include "useradm/net/firewall.h"
#include "useradm/net/upstream.h"
#include "useradm/util/chroot.h"
#include "useradm/util/localhosts.h"

static int report(const struct invocation *in, const struct netd_answer *answer,
		  const struct upstream *upstream)
{
	json_t *engines = json_object_get(answer->object, "engines");
	json_t *hangs = json_object_get(answer->object, "hangs");
	json_int_t projects = json_integer_value(json_object_get(answer->object, "projects"));
	int status = answer->failure || answer->trouble ? EXIT_REFUSED : 0;

	if (has_option(in, OPTION_JSON)) {
		TRY(say_json(in->cx,
			     json_pack("{sb sI so sO? ss? ss? so}", "up", !answer->failure,
				       "projects", projects, "engines",
				       engines ? json_incref(engines) : json_object(), "keeper",
				       json_object_get(answer->object, "pid"), "problem",
				       answer->failure ? answer->failure : answer->trouble,
				       "upstream", upstream->url, "hangs",
				       hangs ? json_incref(hangs) : json_object())));
		return status;
	}
	if (upstream->url)
		say("Allowlists and API grants go through %s, %s credentials.", upstream->url,
		    upstream->login ? "with sealed" : "without");
	if (answer->failure)
		return fail(in->cx, ENETDOWN, "the network layer is not up: %s", answer->failure);
	say("The network rules are in force for %lld project%s.", projects,
	    projects == 1 ? "" : "s");
	for (void *at = json_object_iter(engines); at; at = json_object_iter_next(engines, at))
		say("  %-12s pid %lld", json_object_iter_key(at),
		    json_integer_value(json_object_iter_value(at)));
	for (void *at = json_object_iter(hangs); at; at = json_object_iter_next(hangs, at)) {
		json_int_t count = json_integer_value(json_object_iter_value(at));

		say("The %s hung and was replaced, %lld time%s since netd started.",
		    json_object_iter_key(at), count, count == 1 ? "" : "s");
	}
	if (answer->trouble)
		warn("%s", answer->trouble);
	return status;
}

static int net_up(struct invocation *in)
{
	struct netd_answer answer = {0};
	struct state state = {0};

	/* The unit does not start before there is a state. */
	if (state_load(in->cx, &state) < 0 || state.count || state.vpn)
		TRY(netd_ensure(in->cx, NETD_SYNC, &answer));
	TRY(localhosts_ask(in->cx, LOCALHOST_SYNC));
	return report(in, &answer, &state.upstream);
}

static int net_status(struct invocation *in)
{
	struct netd_answer answer = {
		.failure = "netd does not run; 'useradm net up' or the next session starts it"};
	struct state state = {0};
	int result = netd_ask(in->cx, NETD_SYNC, &answer);

	if (result != -ECONNREFUSED)
		TRY(result);
	if (!answer.failure && !answer.trouble)
		answer.trouble = firewall_blocks_queries(NULL);
	/* If the state cannot be read, netd's answer says so. */
	if (state_load(in->cx, &state) == 0 && !answer.failure && !answer.trouble)
		TRY(upstream_probe(in->cx, &state.upstream, &answer.trouble));
	return report(in, &answer, &state.upstream);
}

static int refuse_if_in_use(struct context *cx)
{
	struct state state;

	TRY(state_load(cx, &state));
	for (size_t i = 0; i < state.count; i++) {
		const struct project *project = &state.projects[i];
		struct words running = {0};

		if (project_needs_rules(project, clock_now()) || state.vpn)
			TRY(processes_list_lasting(cx, project->uid, &running));
		if (running.count)
			return fail(cx, EBUSY,
				    "%s has processes, which would then reach everything; end "
				    "them, or add --force",
				    project->name);
	}
	return 0;
}

static int net_down(struct invocation *in)
{
	struct netd_answer answer = {0};
	struct state state = {0};

	if (!has_option(in, OPTION_FORCE))
		TRY(refuse_if_in_use(in->cx));
	if (!is_chrooted() && (state_load(in->cx, &state) < 0 || *state.key_id))
		TRY(netd_ensure(in->cx, NETD_DOWN, &answer));
	if (answer.failure)
		return fail(in->cx, EIO, "%s", answer.failure);
	TRY(localhosts_ask(in->cx, LOCALHOST_RELEASE));
	if (has_option(in, OPTION_JSON))
		return say_json(in->cx, json_pack("{sb}", "up", false));
	say("The network rules are removed. The next session puts them back.");
	return 0;
}

int net_run_action(struct invocation *in)
{
	static const struct {
		const char *name;
		int (*run)(struct invocation *in);
		size_t most_operands;
	} actions[] = {{"up", net_up, 1},
		       {"down", net_down, 1},
		       {"status", net_status, 1},
		       {"audit", net_audit, 2},
		       {"perimeter", net_perimeter, 2}};

	for (size_t i = 0; i < COUNT(actions); i++)
		if (same(operand(in, 0), actions[i].name) &&
		    in->operands.count <= actions[i].most_operands)
			return actions[i].run(in);
	return fail_usage(in->cx, "usage: useradm net up|down|status, net audit [NAME], net "
				  "upstream URL|none, or net perimeter [FORMAT]");
}
