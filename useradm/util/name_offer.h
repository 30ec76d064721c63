/* The grant that a request for a host's name offers. */
#pragma once

#include "lib/model/verdict.h"

/* Decides on the connection. A refusal's remedy is a preset, if one covers the name. */
CHECKED int name_offer(struct context *cx, const struct project *project, struct destination wanted,
		       struct verdict *out);
