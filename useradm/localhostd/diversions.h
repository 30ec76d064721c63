/* Which places on a private loopback are the machine's. */
#pragma once

#include "lib/model/project.h"

/* Gives the commands that fill the sets of localhost.nft, and when a grant among them expires, or
 * 0. Whether the project gets through is still up to the machine's rules. */
CHECKED int diversions_script(struct context *cx, const struct project *project, const char **out,
			      int64_t *expires_at);
