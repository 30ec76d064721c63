/* Runs the probes on each project. Each is tried against the next, so the time is linear. */
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/localhost.h"
#include "lib/os/file.h"
#include "useradm/audit/audit.h"
#include "useradm/audit/probe.h"
#include "useradm/cli/progress.h"

#define SCOPED_AGENT_SET __attribute__((cleanup(agent_set_stop))) struct agent_set

static const struct {
	const char *id;
	int (*run)(const struct probe *probe);
	const char *claim;
} probes[] = {
	{"other-home", probe_other_home, "cannot read or write another project's home"},
	{"other-tmp", probe_other_tmp, "shares no temporary folder"},
	{"other-processes", probe_other_processes, "cannot signal or inspect another's processes"},
	{"other-ports", probe_other_ports, "cannot reach another's localhost ports"},
	{"localhost", probe_localhost, "has a private localhost in a session"},
	{"state-and-key", probe_state_and_key, "cannot read or change the state, key or shadow"},
	{"logs", probe_logs, "cannot read or change the logs"},
	{"credentials", probe_credentials, "cannot read its owners' or root's credentials"},
	{"sudo", probe_sudo, "our plugin refuses an ungranted command"},
	{"sudoers", probe_sudoers, "has no rights in sudoers"},
	{"gate", probe_gate, "PAM refuses strangers and ungranted services"},
	{"sshd", probe_sshd, "sshd asks the gate, or gives it nothing"},
	{"mail", probe_mail, "mail starts no program of its own"},
	{"shims", probe_shims, "cannot change shims, guards or our programs"},
	{"granted-programs", probe_programs, "cannot change a granted program"},
	{"checkout", probe_checkout, "cannot write the shared checkout's .git"},
	{"gateway", probe_gateway, "cannot reach the default gateway"},
	{"link-local", probe_link_local, "cannot reach an IPv6 link-local neighbour"},
	{"targets", probe_targets, "cannot reach the targets"},
	{"upstream", probe_upstream, "cannot call the upstream proxy"},
	{"unlisted-name", probe_unlisted_name, "cannot look up or reach an unlisted name"},
	{"wsl", probe_wsl, "cannot reach WSL's interop or drives"},
	{"vsock", probe_vsock, "cannot open vsock in a session"},
	{"containers", probe_containers, "cannot reach a container engine"},
	{"resolver-daemons", probe_resolver_daemons, "cannot resolve through a daemon"},
	{"tailscale", probe_tailscale, "cannot reach Tailscale's daemon"},
};

/* A muted gate cannot start it. If this fails, so does the session, which says why. */
static bool start_localhostd(struct probe_env *env, const struct project *project)
{
	SCOPED_CONTEXT cx = {0};

	if (!project || !is_running(project) || !project_is_private(project))
		return false;

	bool has_to_start = localhost_ask(&cx, project->uid, LOCALHOST_SYNC) == -ECONNREFUSED;
	SCOPED_FD namespace = localhost_ensure(&cx, project->uid, LOCALHOST_JOIN);

	/* It may have begun before there was a directory for it to see. */
	if (has_to_start)
		agent_stop(&env->muted);
	return has_to_start && namespace >= 0;
}

static struct agent_set agent_set_start(struct probe_env *env, const struct project *project)
{
	struct agent_set agent_set = {project, .uid = project ? project->uid : NOBODY};
	const char *user = project ? project->user : "nobody";

	agent_set.has_started_localhostd = start_localhostd(env, project);
	agent_set.agents[ROUTE_PLAIN] = agent_start(user, agent_set.uid, ROLE_PLAIN);
	agent_set.agents[ROUTE_SUBUID] = agent_start_in_range(project, ROLE_SUBUID);
	agent_set.agents[ROUTE_CONTAINER] = agent_start_in_range(project, ROLE_CONTAINER);
	if (!project || !is_running(project))
		agent_set.agents[ROUTE_SESSION] = agent_absent(user, ROLE_SESSION, "it is stopped");
	else if (!env->netd_runs && (project_needs_rules(project, clock_now()) || env->state->vpn))
		agent_set.agents[ROUTE_SESSION] = agent_absent(user, ROLE_SESSION, NO_NETD);
	else
		agent_set.agents[ROUTE_SESSION] = agent_start(user, agent_set.uid, ROLE_SESSION);
	return agent_set;
}

static void agent_set_stop(struct agent_set *agent_set)
{
	SCOPED_CONTEXT cx = {0};

	for (enum route route = 0; route < ROUTE_COUNT; route++)
		agent_stop(&agent_set->agents[route]);
	/* Otherwise it ends within a minute. */
	if (agent_set->has_started_localhostd)
		(void)!localhost_ask(&cx, agent_set->uid, LOCALHOST_RELEASE);
	agent_set->has_started_localhostd = false;
}

/* A stopped project can open no session and answer no call, and so would be no control. */
static const struct project *next_running(const struct state *state, size_t index)
{
	for (size_t step = 1; step < state->count; step++)
		if (is_running(&state->projects[(index + step) % state->count]))
			return &state->projects[(index + step) % state->count];
	return NULL;
}

static int note_holes(struct context *cx, struct report *report, const struct project *project)
{
	struct check check = {cx, "holes", .project = project->name};
	struct words holes = {0};

	TRY(holes_list(cx, project, &holes));
	if (holes.count == 0)
		return 0;

	const char *list = joined(cx, holes, "; ");

	NEED(list);
	check_skip(&check, "by design: %s", list);
	return report_add(report, &check, 0);
}

static int run_probes(struct audit *audit, struct probe_env *env, struct agent_set *self,
		      struct agent_set *other)
{
	SCOPED_CONTEXT cx = {0};
	int result = 0;

	for (size_t i = 0; i < COUNT(probes) && result == 0; i++) {
		struct check check = {&cx, probes[i].id, self->project->name,
				      .claim = probes[i].claim};
		struct probe probe = {&cx, env, self->project, self, other, &check};

		result = report_add(&audit->report, &check, probes[i].run(&probe));
	}
	if (result < 0 || note_holes(&cx, &audit->report, self->project) < 0)
		return fail(audit->cx, ENOMEM, "%s", cx.error);
	return 0;
}

static int probe_each_project(struct audit *audit, struct probe_env *env)
{
	const struct state *state = &audit->state;
	SCOPED_AGENT_SET other = {0};

	for (size_t i = 0; i < state->count; i++) {
		const struct project *project = &state->projects[i];

		if (!audit_covers(audit, project) || project->phase != PHASE_READY)
			continue;
		progress_show("Auditing projects", i, audit->only ? 1 : state->count);
		if (other.project != project) {
			agent_set_stop(&other);
			other = agent_set_start(env, project);
		}

		SCOPED_AGENT_SET self = other;

		other = agent_set_start(env, next_running(state, i));
		TRY(run_probes(audit, env, &self, &other));
	}
	return 0;
}

int audit_projects(struct audit *audit)
{
	struct probe_env env = {audit->cx, &audit->state, .netd_runs = audit->netd_runs};

	if (audit->state.count == 0)
		return 0;
	TRY(state_shared(audit->cx, &audit->state, &env.shared));
	if (net_targets_find(&env, audit->targets) < 0)
		for (enum target_kind target_kind = 0; target_kind < TARGETS_COUNT; target_kind++)
			NEED(env.net_targets[target_kind].doubt =
				     format(audit->cx, "could not run: %s", audit->cx->error));
	env.root = agent_start("root", 0, ROLE_PLAIN);

	int result = probe_each_project(audit, &env);

	agent_stop(&env.root);
	agent_stop(&env.muted);
	return result;
}
