/* Turns the parser's reports into records in the projects' logs. */
#pragma once

#include "useradm/netd/desired_state.h"
#include "useradm/netd/report.h"

/* A report that is malformed, or whose record cannot be written, is lost; nobody waits for it. */
void net_log_write(const struct desired_state *desired_state, const struct report *report);
/* Counts a connection in the record of a project that is learning. */
void net_log_learn(const struct desired_state *desired_state, const struct report *report);
