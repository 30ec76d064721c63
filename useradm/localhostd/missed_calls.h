/* Calls to a port that is closed on the project's own localhost. If a person's server has that port
 * on the machine's, the call may have been meant for it, and the log offers the grant. */
#pragma once

#include <sys/types.h>

/* Reads the ports that the gateway has reported, and writes no more than `most` records. Returns
 * how many it wrote. A call that cannot be logged is lost; nobody waits for it. */
int missed_calls_log(uid_t uid, int reports, int most);
