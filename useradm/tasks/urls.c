#include "useradm/tasks/urls.h"

#include <pwd.h>

#include "lib/os/subid.h"

struct report {
	struct context *cx;
	uid_t uid;
	struct listeners machine;
	struct port_claims claims;
	unsigned *last_offered;
	size_t counts[2]; /* published without a grant, by is_ephemeral() */
	json_t *urls;
	json_t *published;
	json_t *unpublished;
};

static const struct listener *holder_of(const struct report *report, unsigned port)
{
	return listeners_at_localhost(listeners_on(report->machine, port), AF_UNSPEC);
}

/* The publisher's sockets have the project's uid. */
static bool is_published(const struct report *report, const struct publication *publication)
{
	const struct listener *holder = holder_of(report, publication->map.machine);

	return publication->obstacle == OBSTACLE_NONE && holder && holder->uid == report->uid;
}

static int add_published(struct report *report, struct port_map map)
{
	struct context *cx = report->cx;
	const char *url = format(cx, "http://localhost:%u", map.machine);

	TRY(document_append(cx, report->urls, json_string(url)));
	return document_append(cx, report->published,
			       json_pack("{si si ss}", "port", map.project, "machine_port",
					 map.machine, "url", url));
}

static const char *holder_text(struct context *cx, const struct listener *holder)
{
	uid_t owner = subid_owner(holder->uid);
	const struct passwd *user = getpwuid(owner ? owner : holder->uid);

	if (!user)
		return format(cx, "uid %u has the machine's port %u", holder->uid, holder->port);
	return format(cx, "%s has the machine's port %u", user->pw_name, holder->port);
}

/* Gives the reason's name. */
static const char *explain(const struct report *report, const struct publication *publication,
			   const char **detail)
{
	struct context *cx = report->cx;
	unsigned port = publication->map.machine;
	const struct listener *holder = holder_of(report, port);

	switch (publication->obstacle) {
	case OBSTACLE_NO_LISTENER:
		*detail = format(cx, "nothing listens there for the machine's port %u", port);
		return "no-listener";
	case OBSTACLE_ADDRESS:
		*detail = "it listens at neither 127.0.0.1 nor ::1";
		return "address";
	case OBSTACLE_LOW_PORT:
		*detail = "it is below 1024";
		return "low-port";
	case OBSTACLE_CLAIMED:
		*detail = port_claim_text(cx, publication->claim);
		if (*detail)
			*detail =
				format(cx, "the machine's port %u is reserved: %s", port, *detail);
		return "reserved";
	default:
		break;
	}
	if (holder) {
		*detail = holder_text(cx, holder);
		return "in-use";
	}
	if (!publication->is_granted &&
	    report->counts[is_ephemeral(port)] >= most_ports_like(port)) {
		*detail = format(cx, "a project publishes at most %zu ports %s %d without a grant",
				 most_ports_like(port), is_ephemeral(port) ? "from" : "below",
				 FIRST_EPHEMERAL_PORT);
		return "limit";
	}
	*detail = format(cx, "the machine's port %u is in use, or was a moment ago", port);
	return "waiting";
}

/* A port of the machine that a grant could have, or 0 if a grant would not help. */
static unsigned offer_port(struct report *report, const struct publication *publication)
{
	enum { FIRST_OFFER = 8080, LAST_OFFER = 8179 };

	if (publication->obstacle == OBSTACLE_NO_LISTENER ||
	    publication->obstacle == OBSTACLE_ADDRESS)
		return 0;
	for (unsigned port = *report->last_offered ? *report->last_offered + 1 : FIRST_OFFER;
	     port <= LAST_OFFER; port++) {
		*report->last_offered = port;
		/* As no project's, since a grant of its own for that port would be replaced. */
		if (!holder_of(report, port) && !port_claims_rival(report->claims, port, 0))
			return port;
	}
	return 0;
}

static bool is_mapped(const struct report *report, struct publications all, unsigned port)
{
	for (size_t i = 0; i < all.count && all.items[i].is_granted; i++)
		if (all.items[i].map.project == port && is_published(report, &all.items[i]))
			return true;
	return false;
}

static int add_publications(struct report *report, struct publications all)
{
	for (size_t i = 0; i < all.count; i++) {
		if (!is_published(report, &all.items[i]))
			continue;
		report->counts[is_ephemeral(all.items[i].map.machine)] += !all.items[i].is_granted;
		TRY(add_published(report, all.items[i].map));
	}
	for (size_t i = 0; i < all.count; i++) {
		const struct publication *each = &all.items[i];
		const char *detail = NULL;

		if (is_published(report, each) ||
		    (!each->is_granted && is_mapped(report, all, each->map.project)))
			continue;

		const char *reason = explain(report, each, &detail);
		unsigned other = offer_port(report, each);

		TRY(document_append(report->cx, report->unpublished,
				    json_pack("{si si ss ss so?}", "port", each->map.project,
					      "machine_port", each->map.machine, "reason", reason,
					      "detail", detail, "other_port",
					      other ? json_integer(other) : NULL)));
	}
	return 0;
}

static int add_lists(struct report *report, json_t *object)
{
	TRY(document_set(report->cx, object, "urls", report->urls = json_array()));
	TRY(document_set(report->cx, object, "published", report->published = json_array()));
	return document_set(report->cx, object, "unpublished", report->unpublished = json_array());
}

int urls_describe_private(struct context *cx, uid_t uid, struct listeners inside,
			  struct listeners machine, struct port_claims claims,
			  unsigned *last_offered, json_t *object)
{
	struct report report = {cx, uid, .machine = machine, .claims = claims,
				.last_offered = last_offered};
	struct publications all;

	TRY(add_lists(&report, object));
	TRY(publications_list(cx, uid, inside, claims, &all));
	return add_publications(&report, all);
}

int urls_describe_shared(struct context *cx, struct listeners own, json_t *object)
{
	struct report report = {.cx = cx};

	TRY(add_lists(&report, object));
	for (size_t i = 0; i < own.count; i++) {
		unsigned port = own.items[i].port;

		if ((i == 0 || own.items[i - 1].port != port) &&
		    listeners_at_localhost(listeners_on(own, port), AF_UNSPEC))
			TRY(add_published(&report, (struct port_map){port, port}));
	}
	return 0;
}
