#include "useradm/localhostd/diversions.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/check/surroundings.h"
#include "lib/syntax/destination.h"
#include "useradm/netd/addresses.h"

#define TABLE "inet useradm_localhost"

static void add(struct text *script, const char *address, unsigned port)
{
	if (address)
		text_format(script, "add element " TABLE " diverted%d { %s . %u }\n",
			    strchr(address, ':') ? 6 : 4, address, port);
	else
		script->failed = true;
}

static int add_resolvers(struct text *script)
{
	struct words resolvers = {0};

	TRY(resolvers_load(script->cx, &resolvers));
	/* With none listed, the C library asks this one. */
	if (!resolvers.count)
		add(script, "127.0.0.1", PORT_DNS);
	for (size_t i = 0; i < resolvers.count; i++) {
		struct range address;

		if (resolver_parse(resolvers.items[i], &address) && is_loopback(address))
			add(script, range_address(script->cx, address), PORT_DNS);
	}
	return 0;
}

/* Returns whether it names a place on the loopback. */
static bool add_grant(struct text *script, const struct grant *grant)
{
	struct destination granted;

	if (grant->hosts.count || destination_parse(script->cx, grant->value, &granted) < 0)
		return false;
	if (granted.place == PLACE_LOCALHOST) {
		add(script, "127.0.0.1", granted.port);
		add(script, "::1", granted.port);
		return true;
	}
	if (granted.place != PLACE_ADDRESS || !is_loopback(granted.address))
		return false;
	add(script, range_address(script->cx, granted.address), granted.port);
	return true;
}

int diversions_script(struct context *cx, const struct project *project, const char **out,
		      int64_t *expires_at)
{
	struct text script = {.cx = cx};

	*expires_at = 0;
	text_add(&script, "flush set " TABLE " diverted4\nflush set " TABLE " diverted6\n");
	/* API_ENDPOINT, which the machine's rules open only to those with an `api` grant. */
	add(&script, API_ADDRESS, API_PORT);
	TRY(add_resolvers(&script));
	for (size_t i = 0; project->network != NETWORK_NONE && i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (grant->kind != KIND_NET || has_expired(grant->expires_at, clock_now()) ||
		    !add_grant(&script, grant))
			continue;
		if (grant->expires_at && (!*expires_at || grant->expires_at < *expires_at))
			*expires_at = grant->expires_at;
	}
	NEED(*out = text_end(&script));
	return 0;
}
