/* The socket on which the API endpoint listens. It outlasts each instance of HAProxy, since one
 * that closed a socket of its own would reset the callers that it had not yet accepted. */
#pragma once

#include "lib/base/context.h"

/* The descriptor is only lent. */
CHECKED int endpoint_socket_get(struct context *cx, const char *address);
/* From then on, callers are refused. */
void endpoint_socket_close(void);
