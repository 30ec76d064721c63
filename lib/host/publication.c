#include "lib/host/publication.h"

#include "lib/host/localhost.h"

static const struct port_claim *own_grant(struct port_claims claims, unsigned port, uid_t uid)
{
	for (size_t i = 0; i < claims.count; i++)
		if (claims.items[i].port == port && claims.items[i].leads_to &&
		    claims.items[i].uid == uid)
			return &claims.items[i];
	return NULL;
}

static enum obstacle obstacle_of(const struct publication *publication)
{
	if (publication->listeners.count == 0)
		return OBSTACLE_NO_LISTENER;
	if (!listeners_at_localhost(publication->listeners, AF_UNSPEC))
		return OBSTACLE_ADDRESS;
	if (publication->map.machine < FIRST_UNPRIVILEGED_PORT)
		return OBSTACLE_LOW_PORT;
	return publication->claim ? OBSTACLE_CLAIMED : OBSTACLE_NONE;
}

static int add(struct context *cx, struct publications *out, struct publication publication)
{
	publication.obstacle = obstacle_of(&publication);
	NEED(out->items = grow(cx, out->items, out->count, sizeof(publication)));
	out->items[out->count++] = publication;
	return 0;
}

int publications_list(struct context *cx, uid_t uid, struct listeners inside,
		      struct port_claims claims, struct publications *out)
{
	*out = (struct publications){0};
	for (size_t i = 0; i < claims.count; i++) {
		const struct port_claim *grant = &claims.items[i];

		if (grant->leads_to && grant->leads_to != GATEWAY_PORT &&
		    grant == own_grant(claims, grant->port, uid))
			TRY(add(cx, out,
				(struct publication){
					.map = {grant->port, grant->leads_to},
					.is_granted = true,
					.listeners = listeners_on(inside, grant->leads_to),
					.claim = port_claims_rival(claims, grant->port, uid)}));
	}
	for (size_t i = 0; i < inside.count; i++) {
		unsigned port = inside.items[i].port;

		if (port == GATEWAY_PORT || (i > 0 && inside.items[i - 1].port == port))
			continue;

		const struct port_claim *own = own_grant(claims, port, uid);

		if (!own || own->leads_to != port)
			TRY(add(cx, out,
				(struct publication){
					.map = {port, port},
					.listeners = listeners_on(inside, port),
					.claim =
						own ? own : port_claims_rival(claims, port, uid)}));
	}
	return 0;
}
