/* Telling the names of the internet from those of a machine or a LAN, without asking a resolver. */
#pragma once

#include "lib/base/words.h"

/* `name` is a destination's host. `local_domains` are the machine's search domains. */
bool is_public_name(const char *name, struct words local_domains);
/* Adds the domains on the `search` and `domain` lines of a resolv.conf. */
CHECKED int search_domains_parse(struct context *cx, const char *text, struct words *out);
