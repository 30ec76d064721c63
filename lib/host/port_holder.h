/* Whose a port of this machine is, so that no hint offers one project another's server. */
#pragma once

#include "lib/model/verdict.h"
#include "lib/syntax/destination.h"

/* Returns 1 if the destination is on this machine, and another project's socket waits there. */
CHECKED int port_is_another_projects(struct context *cx, uid_t uid, struct destination wanted);
/* Gives the uid of the private project that has this port of the machine's localhost, or 0. */
CHECKED int port_publisher(struct context *cx, unsigned port, uid_t *out);
/* Refuses, and offers no grant. */
CHECKED int refuse_others_port(struct context *cx, const struct project *project,
			       struct destination wanted, struct verdict *out);
/* Both of those. Returns 1 if it has refused. */
CHECKED int refuse_if_others_port(struct context *cx, const struct project *project,
				  struct destination wanted, struct verdict *out);
