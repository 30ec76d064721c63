/* netd's side of netd-parser: starting it, handing it what to read, and taking its reports. */
#pragma once

#include "useradm/netd/desired_state.h"
#include "useradm/netd/engine.h"
#include "useradm/netd/netlink.h"

struct parser_process {
	struct engine engine;
	int channel;		    /* or -1 */
	struct mnl_socket *packets; /* may be NULL; netd never reads from it */
	struct engine *sources;	    /* ENGINE_COUNT of them */
	const struct desired_state *desired_state;
};

/* Subscribes to the blocked packets that the rules pass up, which takes privilege. */
CHECKED int parser_subscribe(struct context *cx, struct parser_process *parser,
			     struct mnl_socket *socket, uint16_t group);
/* Starts it, unless it runs. */
CHECKED int parser_ensure(struct context *cx, struct parser_process *parser, struct account user);
void parser_stop(struct parser_process *parser);
/* Hands it the output of each engine that has started since the last call. */
void parser_attach(struct parser_process *parser);
/* Logs the reports that have arrived, and notices if it has ended or was stopped. */
void parser_read(struct parser_process *parser);
/* Logs all that has happened until now. */
void parser_flush(struct parser_process *parser);
