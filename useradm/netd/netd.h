/* netd holds the rules, the engines and the tunnel to what the state says.
 *
 * This directory runs as root and unseals keys, so it parses nothing that a project wrote: that is
 * for parser/, a program of its own.
 */
#pragma once

#include <stdio.h>

#include "useradm/netd/engines.h"
#include "useradm/netd/rules.h"
#include "useradm/netd/tunnel.h"

#define REMEMBER(place, text) (void)snprintf(place, sizeof(place), "%s", text)

struct netd {
	struct context *cx; /* lasts as long as the process */
	int listener;
	struct engine_users users;
	struct rules rules;
	struct mnl_socket *links; /* tells of changes to devices and addresses */
	struct engine engines[ENGINE_SLOTS];
	struct tunnel tunnel;
	struct parser_process parser;
	/* Set while the last netd's parser has a log group that we need. */
	struct mnl_socket *unbound_packets;
	bool has_slots_to_clear;

	/* The desired state lives in one of these while the next is built in the other. */
	struct context contexts[2];
	struct desired_state desired_state;
	struct digest inputs;
	struct digest machine;
	bool is_going_down;
	char failure[sizeof(struct context)];
	char trouble[sizeof(struct context)];
	char lasting_trouble[sizeof(struct context)]; /* trouble that lasts */
};

/* open.c */
void netd_open(struct netd *netd);

/* takeover.c */
CHECKED int netd_take_slot(struct netd *netd);
/* Tries again what the last netd's parser stood in the way of. */
void netd_finish_takeover(struct netd *netd);

/* sync.c */
/* Costs a few stat() calls when nothing has changed. */
void netd_sync(struct netd *netd, bool retries);
/* Takes the proxy away from the widened projects that no longer use it. */
void netd_release_drained(struct netd *netd);

/* serve.c: returns when told to end. */
CHECKED int netd_serve(struct netd *netd);
