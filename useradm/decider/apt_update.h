/* `apt update` belongs to the install that follows it, and needs no approval of its own. */
#pragma once

#include "lib/check/parse.h"
#include "lib/model/decision.h"

/* A project's requests, not parsed yet. */
struct request_files {
	struct words ids;
	struct words texts;
};

/* Needs the right to read any file. Reads none unless the program is apt. */
CHECKED int request_files_read(struct context *cx, uid_t uid, const struct parsed *parsed,
			       struct request_files *out);
/* Of a refused update: joins it to the request for an install, or puts it off until there is one.
 * `caller` is the pid of sudo's parent, or NULL. */
CHECKED int update_with_install(struct context *cx, const struct project *project,
				struct request_files files, const char *caller,
				struct decision *decision);
