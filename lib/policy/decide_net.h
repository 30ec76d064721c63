/* The verdict on a connection. */
#pragma once

#include "lib/model/verdict.h"
#include "lib/syntax/destination.h"

/* Why a name is out of reach although it is allowed. */
#define RESOLVES_PRIVATE "%s resolves to %s, which is not on the internet"
#define RESOLVES_HERE "%s resolves to this machine, which an allowlist reaches only as localhost"

/* What the verdict on an address depends on, besides the project. */
struct surroundings {
	struct ranges private;
	struct ranges resolvers;
	int64_t now;
};

bool destination_covers(struct destination grant, struct destination wanted);
/* Whether the mode `open` covers it, which it does not on a private localhost. */
bool destination_is_open(const struct project *project, struct destination wanted);
/* It says what the rules and the proxy do; it is not they. */
CHECKED int decide_destination(struct context *cx, const struct project *project,
			       struct destination wanted, const struct surroundings *surroundings,
			       struct verdict *out);
/* Refuses, and offers the grant that would allow it. */
CHECKED int refuse_destination(struct context *cx, const struct project *project,
			       struct destination wanted, struct verdict *out);
