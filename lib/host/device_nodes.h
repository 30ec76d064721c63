/* Projects' own device nodes, in DEVICE_NODE_DIR/UID.
 *
 * Only root can enter that directory. The gate mounts a node over the machine's in a session's
 * view, so all of the session's users can open it, those in its containers too, and nobody else. A
 * node is root's, so its mode decides for open sessions as well. Its time of modification is its
 * expiry.
 */
#pragma once

#include "lib/base/context.h"
#include "lib/base/locations.h"

/* Opens a node until that time, or for good with 0. A time in the past, or -1, closes it. */
CHECKED int device_node_set(struct context *cx, int directory, const char *name,
			    int64_t expires_at);
/* Closes every project's nodes whose time is up. */
CHECKED int device_nodes_expire(struct context *cx);
