#pragma once

#include "lib/base/words.h"

/* The domains that the resolver may add to a name, for is_public_name(). */
CHECKED int local_domains_load(struct context *cx, struct words *out);
