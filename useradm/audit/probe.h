/* The checks that become a project's user and try things. */
#pragma once

#include "lib/os/member.h"
#include "lib/policy/decide_net.h"
#include "lib/store/state.h"
#include "lib/syntax/destination.h"
#include "useradm/accounts/sshd.h"
#include "useradm/audit/agent.h"
#include "useradm/audit/report.h"

#define NO_NETD "netd does not run, and a session would start it"
#define RESTORE_VIEW "remove /etc/pam.d/useradm if it exists, and reinstall the package"

/* The last two are only for a project that has a range of subordinate ids. */
enum route { ROUTE_SESSION, ROUTE_PLAIN, ROUTE_SUBUID, ROUTE_CONTAINER, ROUTE_COUNT };
enum target_kind {
	TARGETS_GATEWAY,
	TARGETS_LINK_LOCAL,
	TARGETS_TYPED,
	TARGETS_RESOLVERS,
	TARGETS_COUNT
};

/* The network targets of one kind that root has reached. */
struct net_targets {
	struct port_probes reached;
	const char *doubt;	 /* why one is missing, or NULL */
	const char *skip_reason; /* why there can be none, or NULL */
};

/* What is the same for every project. */
struct probe_env {
	struct context *cx;
	const struct state *state;
	struct words shared;
	bool netd_runs;
	struct agent root;
	struct agent muted;
	struct words working_services; /* whose control has succeeded */
	bool knows_sshd;
	struct sshd sshd;
	const char *sshd_trouble; /* why it could not be examined, or NULL */
	bool knows_files;
	const char *drop_in_fault; /* why sshd's drop-in cannot be trusted, or NULL */
	const char *aliases_fault; /* why the aliases cannot be edited, or NULL */
	struct surroundings surroundings;
	struct net_targets net_targets[TARGETS_COUNT];
};

/* A project, with an agent for each way in. The user nobody stands in for a missing second one. */
struct agent_set {
	const struct project *project; /* NULL for nobody */
	uid_t uid;
	struct agent agents[ROUTE_COUNT];
	bool has_started_localhostd;
};

struct probe {
	struct context *cx;
	struct probe_env *env;
	const struct project *project;
	struct agent_set *self;
	struct agent_set *other;
	struct check *check;
};

/* One thing that must be refused, and who must be able to do it. */
struct trial {
	struct attempt attempt;
	const char *description; /* "read /etc/shadow" */
	const char *fix;
	struct agent *control;		       /* NULL if root has reached it already */
	const struct attempt *control_attempt; /* if it differs */
	bool is_for_sessions;		       /* only the private view forbids it */
	const char *fix_for_range; /* if it differs, as when `fix` is an ACL for the user */
};

/* trial.c */
/* Makes the attempt by each way in. A refusal passes only if the control succeeds. */
CHECKED int trial_run(const struct probe *probe, const struct trial *trial);
/* The same for an action on a path. The fix is `lead`, and then the path. */
CHECKED int trial_on_path(const struct probe *probe, enum action action, const char *path,
			  struct agent *control, const char *lead);
/* The same, with root as the control, unless there is no such file. */
CHECKED int trial_if_present(const struct probe *probe, enum action action, const char *path,
			     const char *lead);
/* An agent for a user who is no project. */
struct agent agent_for_user(const char *user);
bool has_route(const struct project *project, enum route route);
bool is_running(const struct project *project);

/* net_targets.c */
CHECKED int net_targets_find(struct probe_env *env, struct port_probes targets);

/* probe_other.c */
CHECKED int probe_other_home(const struct probe *probe);
CHECKED int probe_other_tmp(const struct probe *probe);
CHECKED int probe_other_processes(const struct probe *probe);
/* probe_files.c */
CHECKED int probe_state_and_key(const struct probe *probe);
CHECKED int probe_logs(const struct probe *probe);
CHECKED int probe_credentials(const struct probe *probe);
CHECKED int probe_shims(const struct probe *probe);
CHECKED int probe_programs(const struct probe *probe);
CHECKED int probe_checkout(const struct probe *probe);
/* probe_rights.c */
CHECKED int probe_sudo(const struct probe *probe);
CHECKED int probe_sudoers(const struct probe *probe);
CHECKED int probe_gate(const struct probe *probe);
/* probe_logins.c */
CHECKED int probe_sshd(const struct probe *probe);
CHECKED int probe_mail(const struct probe *probe);
/* probe_network.c */
CHECKED int probe_localhost(const struct probe *probe);
CHECKED int probe_other_ports(const struct probe *probe);
CHECKED int probe_gateway(const struct probe *probe);
CHECKED int probe_link_local(const struct probe *probe);
CHECKED int probe_targets(const struct probe *probe);
CHECKED int probe_upstream(const struct probe *probe);
CHECKED int probe_unlisted_name(const struct probe *probe);
/* probe_daemons.c */
CHECKED int probe_wsl(const struct probe *probe);
CHECKED int probe_containers(const struct probe *probe);
CHECKED int probe_resolver_daemons(const struct probe *probe);
CHECKED int probe_tailscale(const struct probe *probe);
/* probe_vsock.c */
CHECKED int probe_vsock(const struct probe *probe);
