/* What an installation has to itself in its network namespace.
 *
 * All of a user's WSL distributions share one namespace. Each netd takes a slot there, and holds it
 * by binding the slot's log group, which only root can and which ends with the process. A machine's
 * only installation has slot 0, whose names carry no number.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/context.h"

struct slot {
	int number;
	const char *table;
	const char *hold_table;
	const char *device;   /* the VPN's */
	const char *services; /* the address that the engines listen on */
	int sink_port;	      /* differs too, as the sink also listens on ::1 */
	int priority;	      /* of the output chain; the hold table's is the next */
	uint16_t log_group;
	uint16_t lock_group;
	int route_table;
	gid_t engine_id; /* the engines' gid; behind a VPN, it and the next are their uids */
	uint32_t own_mark;
	uint32_t stay_local_mark;
	uint32_t pending_mark; /* with a project's tag added, that project's mark */
};

CHECKED int slot_describe(struct context *cx, int number, struct slot *out);
