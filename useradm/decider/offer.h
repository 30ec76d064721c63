/* What the request for a refused command says of itself. */
#pragma once

#include "lib/check/parse.h"
#include "lib/model/decision.h"
#include "useradm/util/config.h"

/* Sets the offer's kind and value, and makes a request of a refused fetch from origin's host. */
CHECKED int offer_describe(struct context *cx, const struct project *project,
			   const struct config *config, const struct parsed *parsed,
			   struct decision *decision);
