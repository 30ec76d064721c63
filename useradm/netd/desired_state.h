/* All that the state asks of the rules, the engines and the routes, as sorted lines of text. */
#pragma once

#include "lib/host/links.h"
#include "lib/store/state.h"
#include "lib/store/wg_quick.h"
#include "lib/syntax/destination.h"
#include "useradm/netd/desired_upstream.h"
#include "useradm/netd/slot.h"
#include "useradm/netd/users.h"

#define HOSTS_FILE "/etc/hosts"
/* An entry of proxy_policy, for an address of this machine. */
#define OWN_ADDRESS_ENTRY "%s own"
/* Another, for a caller that is in `widened`. */
#define WIDENED_ENTRY "%s/widened 1"

/* What the rules must know of the network namespace, which others change while netd runs. */
struct machine {
	struct links links;
	struct ranges private;
	struct words taken;   /* other installations' uids and tunnel addresses, sorted as text */
	struct words drained; /* the widened callers whose last connection has ended, sorted */
};

struct desired_state {
	struct context *cx;
	const struct slot *slot;
	struct engine_users users; /* with the ids that the rules know them by */
	bool is_mirrored;
	bool has_ranges;       /* of subordinate ids */
	struct words elements; /* TABLE SET, a tab, ELEMENT */
	struct words cut;      /* uids that may have no connection */
	struct words yielded;  /* uids that must be left to another installation */
	uid_t *members;
	size_t member_count;
	int64_t expires_at; /* when a grant or a project next does */
	int64_t expired_at; /* when one last did */
	const char *trouble;

	bool needs_proxy;
	uid_t *proxied; /* sorted; those that the proxy serves */
	size_t proxied_count;
	struct words proxy_policy; /* KEY VALUE, as proxy.cfg and api.cfg describe */
	struct words api_policy;
	struct words api_keys;
	struct words private; /* RANGE 1, for their map of that name */
	/* The callers that have left their allowlist for a wider mode, and may still have
	 * connections through the proxy. */
	struct words widened;
	json_t *sink_names; /* from a sink address to the name that has it to itself */
	/* For netd-sink, a line for each of these:
	 *
	 *   name CALLER NAME             a grant, with any port
	 *   domain CALLER DOMAIN         a wildcard
	 *   address CALLER ADDRESS:PORT  an address grant, with port 0 for all
	 *   api CALLER NAME:PORT
	 *   sink NAME ADDRESS            a name that is granted with a port
	 *   held ADDRESS                 its address, which no other name may get
	 *   private RANGE
	 */
	struct words sink_policy;
	struct words resolvers;

	struct desired_upstream upstream;

	bool has_vpn;
	const char *sealed_vpn; /* NULL unless the tunnel should be up */
	struct wg_quick vpn;
	struct words routes; /* -4 or -6, a tab, rule or route, a tab, what follows ip's "add" */
};

struct project_range {
	uid_t uid;
	id_t first;
	bool is_in_force;
};

/* While a desired state is being built. */
struct builder {
	struct context *cx; /* the desired state's */
	struct desired_state *out;
	const struct desired_state *earlier;
	const struct machine *machine;
	struct ranges private;
	int64_t now;
	struct project_range *ranges;
	size_t range_count;
	bool has_read_hosts;
	struct words listed_hosts; /* NAME ADDRESS */
};

/* Where the state cannot be read, it cuts every project off, and says why in `trouble`. */
CHECKED int desired_state_build(struct context *cx, const struct slot *slot,
				struct engine_users users, const struct machine *machine,
				const struct desired_state *earlier, struct desired_state *out);
/* The member with that tag, or 0. */
uid_t desired_state_member(const struct desired_state *desired_state, uint32_t tag);
CHECKED int add_element(struct builder *builder, const char *set, const char *template, ...)
	PRINTF(3, 4);
/* Whether a sorted list has the line. */
bool lines_have(struct words lines, const char *line);
/* Adds the lines of one sorted list that another lacks. */
CHECKED int lines_missing(struct context *cx, struct words from, struct words other,
			  struct words *out);

/* desired_grants.c */
/* Returns 1 if the proxy goes on carrying connections from the project's earlier allowlist. */
CHECKED int is_widened(struct builder *builder, const struct project *project);
CHECKED int add_grants(struct builder *builder, const struct project *project);

/* desired_hosts.c */
/* Adds the public IPv4 addresses that /etc/hosts has for the name. */
CHECKED int listed_addresses(struct builder *builder, const char *name, struct words *out);

/* desired_machine.c */
CHECKED int add_machine(struct builder *builder);
/* Adds the route of the sink addresses, as a line of `routes`. */
CHECKED int sink_route(struct context *cx, const struct slot *slot, struct words *out);
/* Adds the routing rules that mirrored networking needs, as lines of `routes`. */
CHECKED int mirrored_routes(struct context *cx, const struct slot *slot, struct words *out);

/* desired_ranges.c */
/* Does nothing if `first` is 0. */
CHECKED int note_range(struct builder *builder, uid_t uid, id_t first);
/* Once the projects' elements are there: gives each range all that its project's uid has. */
CHECKED int add_ranges(struct builder *builder);

/* desired_vpn.c */
CHECKED int add_vpn_uids(struct builder *builder, uid_t first, uid_t last);
CHECKED int add_vpn(struct builder *builder, const struct state *state);
/* Once all the members are known. */
CHECKED int add_vpn_users(struct builder *builder);
CHECKED int add_bypass(struct builder *builder, struct destination pinhole);
