/* What `start` says of a command that was probably meant otherwise. */
#pragma once

#include "lib/model/project.h"

/* Other verbs take the project first, so people type it here too. Always fails. */
CHECKED int refuse_project_name(struct context *cx, struct words command);
/* A path is run as it is, and a session does not have the home of `user`, the owner. */
CHECKED int explain_path(struct context *cx, const struct project *project, const char *user,
			 const char *path);
/* Names the setting, if the command or a new project's compose file needs it. */
void suggest_containers(const struct project *project, const char *command, bool is_first);
