/* The command's dealings with private localhosts. */
#pragma once

#include "lib/host/localhost.h"

/* Fails, and says what is missing, if this machine cannot make one. */
CHECKED int localhost_check(struct context *cx);
/* Asks the daemon of each that exists, and starts one that has been killed. It goes on after a
 * failure. */
CHECKED int localhosts_ask(struct context *cx, enum localhost_question question);
/* The same for one project's, if it has one. */
CHECKED int localhost_ask_if_up(struct context *cx, uid_t uid, enum localhost_question question);
