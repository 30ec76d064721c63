#pragma once

#include "useradm/tasks/process_table.h"

/* Whether it is one of podman's background processes, or was started by one, outside any container.
 * The name decides, so a project with containers can have any process pass for one. */
bool is_podman_helper(struct process_table table, const struct process *process);
