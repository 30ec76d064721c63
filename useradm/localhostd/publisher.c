/* The way in: keeps a listener on the machine's localhost for each of the project's.
 *
 * The kernel tells nobody of a new listener, so each tick asks. Nothing that the project sends is
 * parsed here, and its port numbers are all that it chooses.
 */
#include <linux/netlink.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/publication.h"
#include "useradm/localhostd/entrance.h"
#include "useradm/localhostd/worker.h"

/* A project with very many listeners is asked less often: a tick is left out for each so many. */
enum { LISTENERS_IN_TICK = 1000 };

struct round {
	size_t counts[2]; /* published without a grant, by is_ephemeral() */
};

static uid_t project_uid;
static int inside_diag = -1;
static int machine_diag = -1;
static struct context claims_memory;
static struct port_claims all_claims;
static bool is_configured;
static size_t ticks_to_skip;
static LIST_HEAD(, entrance) entrances;
static int64_t free_from[PORT_COUNT];

/* As root. "PORT LEADS_TO EXPIRY" for each of its own `port` grants, and with a LEADS_TO of 0 once
 * for each port that it must keep off, however many projects name that. */
static int describe(struct context *cx, const struct project *project, const char **out)
{
	int64_t *reserved_until = allocate(cx, PORT_COUNT, sizeof(int64_t));
	struct text text = {.cx = cx};
	struct port_claims claims;

	NEED(reserved_until);
	TRY(port_claims_load(cx, &claims));
	text_add(&text, "claims");
	for (size_t i = 0; i < claims.count; i++) {
		const struct port_claim *claim = &claims.items[i];
		int64_t until = claim->expires_at ? claim->expires_at : INT64_MAX;

		if (claim->leads_to && claim->uid == project->uid)
			text_format(&text, " %u %u %lld", claim->port, claim->leads_to,
				    (long long)claim->expires_at);
		else if (until > reserved_until[claim->port])
			reserved_until[claim->port] = until;
	}
	for (unsigned port = FIRST_UNPRIVILEGED_PORT; port < PORT_COUNT; port++)
		if (reserved_until[port])
			text_format(&text, " %u 0 %lld", port,
				    reserved_until[port] == INT64_MAX
					    ? 0
					    : (long long)reserved_until[port]);
	NEED(*out = text_end(&text));
	return 0;
}

static struct entrance *find_entrance(unsigned port)
{
	struct entrance *entrance = LIST_FIRST(&entrances);

	while (entrance && entrance->map.machine != port)
		entrance = LIST_NEXT(entrance, link);
	return entrance;
}

static void lead(struct round *round, struct entrance *entrance,
		 const struct publication *publication)
{
	round->counts[is_ephemeral(publication->map.machine)] += !publication->is_granted;
	entrance->is_wanted = true;
	entrance->map = publication->map;
	entrance->reaches_ipv4 = listeners_at_localhost(publication->listeners, AF_INET) != NULL;
	entrance->reaches_ipv6 = listeners_at_localhost(publication->listeners, AF_INET6) != NULL;
}

static void close_unwanted(void)
{
	for (struct entrance *entrance = LIST_FIRST(&entrances), *next; entrance; entrance = next) {
		next = LIST_NEXT(entrance, link);
		if (entrance->is_wanted) {
			entrance->is_wanted = false;
			continue;
		}
		LIST_REMOVE(entrance, link);
		entrance_close(entrance);
	}
}

/* `machine` spares us a trial bind, which could itself get in the way of the port's holder. */
static struct entrance *open_if_free(const struct publication *publication,
				     struct listeners machine)
{
	unsigned port = publication->map.machine;

	if (listeners_at_localhost(listeners_on(machine, port), AF_UNSPEC)) {
		free_from[port] = clock_milliseconds() + RESTART_GRACE_MS;
		return NULL;
	}
	if (!publication->is_granted && clock_milliseconds() < free_from[port])
		return NULL;
	return entrance_open(port);
}

static bool has_room(const struct round *round, const struct publication *publication)
{
	unsigned port = publication->map.machine;

	return publication->obstacle == OBSTACLE_NONE &&
	       (publication->is_granted ||
		round->counts[is_ephemeral(port)] < most_ports_like(port));
}

/* What is published stays so, and only then do others get the room that is left. */
static int publish(struct context *cx, struct publications wanted)
{
	struct round round = {0};
	struct listeners machine = {0};
	bool has_read_machine = false;

	for (size_t i = 0; i < wanted.count; i++) {
		const struct publication *each = &wanted.items[i];
		struct entrance *entrance =
			has_room(&round, each) ? find_entrance(each->map.machine) : NULL;

		if (entrance)
			lead(&round, entrance, each);
	}
	for (size_t i = 0; i < wanted.count; i++) {
		const struct publication *each = &wanted.items[i];

		if (!has_room(&round, each) || find_entrance(each->map.machine))
			continue;
		if (!has_read_machine)
			TRY(listeners_read(cx, machine_diag, IPPROTO_TCP, &machine));
		has_read_machine = true;

		struct entrance *entrance = open_if_free(each, machine);

		if (entrance) {
			LIST_INSERT_HEAD(&entrances, entrance, link);
			lead(&round, entrance, each);
		}
	}
	return 0;
}

static int survey(struct context *cx)
{
	struct listeners found = {0};
	struct port_claims claims = {0};
	struct publications wanted;

	TRY(listeners_read(cx, inside_diag, IPPROTO_TCP, &found));
	ticks_to_skip = found.count / LISTENERS_IN_TICK;
	for (size_t i = 0; found.count && i < all_claims.count; i++)
		if (!has_expired(all_claims.items[i].expires_at, clock_now()))
			TRY(port_claims_add(cx, &claims, all_claims.items[i]));
	TRY(publications_list(cx, project_uid, found, claims, &wanted));
	return publish(cx, wanted);
}

/* After a failure, localhostd starts another worker. */
static void update(void)
{
	SCOPED_CONTEXT cx = {0};

	if (survey(&cx) < 0)
		_exit(EXIT_FAILURE);
	close_unwanted();
}

static void configure(const char *text)
{
	char *rest = strchrnul(text, ' ');

	context_free(&claims_memory);
	all_claims = (struct port_claims){0};
	while (*rest == ' ') {
		struct port_claim claim = {.port = (unsigned)strtoul(rest, &rest, 10)};

		claim.leads_to = (unsigned)strtoul(rest, &rest, 10);
		claim.uid = project_uid;
		claim.expires_at = strtoll(rest, &rest, 10);
		if (port_claims_add(&claims_memory, &all_claims, claim) < 0)
			_exit(EXIT_FAILURE);
	}
	is_configured = true;
	update();
}

static void tick(void)
{
	for (struct entrance *each = LIST_FIRST(&entrances); each; each = LIST_NEXT(each, link))
		entrance_tick(each);
	if (ticks_to_skip)
		ticks_to_skip--;
	else if (is_configured)
		update();
}

static int start(struct context *cx, const struct namespace *namespace)
{
	project_uid = namespace->uid;
	TRY(machine_diag = listeners_open(cx));
	inside_diag = inside_socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	return inside_diag < 0 ? fail_errno(cx, "cannot list the project's listeners") : 0;
}

const struct worker_kind publisher_worker = {
	.name = "publisher",
	.uses_inside_socket = true,
	.describe = describe,
	.start = start,
	.configure = configure,
	.tick = tick,
};
