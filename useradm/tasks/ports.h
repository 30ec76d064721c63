/* The TCP ports that projects listen on. */
#pragma once

#include "lib/host/listeners.h"
#include "lib/host/port_claims.h"

struct port_survey {
	struct listeners machine;
	struct words private_uids; /* those that have a namespace */
	struct port_claims claims;
	unsigned *last_offered; /* so that no number is suggested for two projects */
};

CHECKED int ports_read(struct context *cx, struct port_survey *out);
/* Gives a project's listeners, and tells `object` where they are reached. */
CHECKED int ports_describe(struct context *cx, const struct port_survey *survey, uid_t uid,
			   json_t *object, struct listeners *out);
/* Those of the listeners whose socket a process has open. */
CHECKED int ports_of_process(struct context *cx, struct listeners all, pid_t pid,
			     struct listeners *out);
