/* All the private localhosts that exist now. */
#pragma once

#include "lib/host/localhost.h"

/* Asks each one's daemon, and starts one that has been killed. It goes on after a failure. */
CHECKED int localhosts_ask(struct context *cx, enum localhost_question question);
/* The same for one project's, if it has one. */
CHECKED int localhost_ask_if_up(struct context *cx, uid_t uid, enum localhost_question question);
