/* Which listeners of a private localhost belong on the machine's. The publisher acts on this, and
 * `ps` explains by it. */
#pragma once

#include "lib/host/listeners.h"
#include "lib/host/port_claims.h"

enum {
	/* What a project publishes without a grant. Ports that the kernel picks are counted apart,
	 * so that a test run does not crowd out the dev server. */
	MOST_CHOSEN_PORTS = 128,
	MOST_EPHEMERAL_PORTS = 32,
	FIRST_EPHEMERAL_PORT = 32768,
	/* How long a port is left free after its last holder, which may only be restarting. */
	RESTART_GRACE_MS = 3000,
};

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_NO_LISTENER, /* for a `port` grant */
	OBSTACLE_ADDRESS,     /* it listens at neither 127.0.0.1 nor ::1 */
	OBSTACLE_LOW_PORT,
	OBSTACLE_CLAIMED,
};

struct publication {
	struct port_map map;
	bool is_granted;
	struct listeners listeners;
	enum obstacle obstacle;
	const struct port_claim *claim; /* for OBSTACLE_CLAIMED */
};

struct publications {
	struct publication *items;
	size_t count;
};

/* One for each `port` grant, and then one for each port that is listened on, in rising order. Of
 * those without an obstacle, no two have the same port on the machine. */
CHECKED int publications_list(struct context *cx, uid_t uid, struct listeners inside,
			      struct port_claims claims, struct publications *out);

static inline bool is_ephemeral(unsigned port)
{
	return port >= FIRST_EPHEMERAL_PORT;
}

static inline size_t most_ports_like(unsigned port)
{
	return is_ephemeral(port) ? MOST_EPHEMERAL_PORTS : MOST_CHOSEN_PORTS;
}
