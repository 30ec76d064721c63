/* Where an owner reaches what a project listens on, or why they cannot: the keys "urls",
 * "published" and "unpublished". */
#pragma once

#include "lib/host/publication.h"

/* `inside` are the listeners of its private localhost, and `machine` everyone's on the machine's.
 */
CHECKED int urls_describe_private(struct context *cx, uid_t uid, struct listeners inside,
				  struct listeners machine, struct port_claims claims,
				  unsigned *last_offered, json_t *object);
CHECKED int urls_describe_shared(struct context *cx, struct listeners own, json_t *object);
