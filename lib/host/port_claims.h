/* The ports of the machine's localhost that the state speaks for. */
#pragma once

#include "lib/store/state.h"
#include "lib/syntax/port_map.h"

/* Either a `port` grant, or a port where a project expects a server of the machine's: by a `net` or
 * `api` grant, or as the company proxy. */
struct port_claim {
	unsigned port;
	unsigned leads_to; /* the project's port, for a `port` grant; otherwise 0 */
	uid_t uid;	   /* 0 for the company proxy */
	int64_t expires_at;
	const char *project;
	const struct grant *grant;
};

struct port_claims {
	struct port_claim *items;
	size_t count;
};

/* Leaves out what has expired. */
CHECKED int port_claims_of(struct context *cx, const struct state *state, struct port_claims *out);
CHECKED int port_claims_load(struct context *cx, struct port_claims *out);
CHECKED int port_claims_add(struct context *cx, struct port_claims *claims,
			    struct port_claim claim);
/* The first claim that keeps a project from a port, or NULL. Its own `port` grant does not. */
const struct port_claim *port_claims_rival(struct port_claims claims, unsigned port, uid_t uid);
/* As in "api's grant net localhost:5432 names it". */
const char *port_claim_text(struct context *cx, const struct port_claim *claim);
