/* The processes that gather what the dashboard shows. They run as root, and change no project. */
#pragma once

#include <sys/stat.h>

#include "lib/base/document.h"
#include "useradm/dashboard/protocol.h"

struct source_call {
	struct context *cx; /* ends with the answer */
	const char *question;
	json_t *answer;
};

/* Gives a socket for each. They end when that is closed, and at the latest with this process. */
CHECKED int sources_start(struct context *cx, int sockets[SOURCE_COUNT]);

/* Each adds its keys to the answer, and keeps what it has told in static variables. */
CHECKED int gather_projects(const struct source_call *call);
CHECKED int gather_requests(const struct source_call *call);
CHECKED int gather_log(const struct source_call *call);
CHECKED int gather_calls(const struct source_call *call);
CHECKED int gather_disk(const struct source_call *call);
CHECKED int gather_changes(const struct source_call *call);

/* Whether state.json is another than at the last call with `known`, which starts zeroed. */
bool state_has_changed(struct stat *known);
