/* Which project `start` is about. */
#pragma once

#include "lib/store/state.h"

struct choice {
	const char *name;
	const char *top;	       /* of the checkout */
	const struct project *project; /* NULL if it has yet to be made */
};

/* Finds the owner's project for the checkout that holds a directory, or else a free name for one.
 * `wanted` is --name, or NULL. */
CHECKED int choose_project(struct context *cx, const struct state *state, const char *owner,
			   const char *directory, const char *wanted, struct choice *out);
