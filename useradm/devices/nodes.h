/* A project's own nodes for the devices that it is granted, as lib/host/device_nodes.h has them. */
#pragma once

#include "lib/model/project.h"

/* For an entry: makes the nodes, and gives each one's path and then the path that it is to cover.
 * `notes` gets a sentence for each device that is there and is left out. */
CHECKED int nodes_prepare(struct context *cx, uid_t uid, struct words *out, struct words *notes);
/* After a change of the project: opens and closes the nodes that its sessions already have. */
CHECKED int nodes_sync(struct context *cx, const struct project *project);
