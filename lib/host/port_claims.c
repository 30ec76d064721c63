#include "lib/host/port_claims.h"

#include "lib/base/clock.h"
#include "lib/store/upstream_proxy.h"

int port_claims_add(struct context *cx, struct port_claims *claims, struct port_claim claim)
{
	NEED(claims->items = grow(cx, claims->items, claims->count, sizeof(claim)));
	claims->items[claims->count++] = claim;
	return 0;
}

static int add_grant(struct context *cx, const struct project *project, struct grant *grant,
		     struct port_claims *out)
{
	struct words hosts = grant->hosts.count ? grant->hosts : (struct words){&grant->value, 1};
	struct port_claim claim = {.uid = project->uid,
				   .expires_at = grant->expires_at,
				   .project = project->name,
				   .grant = grant};
	struct port_map map;

	/* A value that was edited into nonsense claims nothing, and must not stop the others. */
	if (grant->kind == KIND_PORT && port_map_parse(cx, grant->value, &map) == 0) {
		claim.port = map.machine;
		claim.leads_to = map.project;
		return port_claims_add(cx, out, claim);
	}
	for (size_t i = 0; (grant->kind == KIND_NET || grant->kind == KIND_API) && i < hosts.count;
	     i++) {
		struct destination host;
		int result = destination_parse(cx, hosts.items[i], &host);

		if (result == -ENOMEM)
			return result;
		if (result < 0 || host.place != PLACE_LOCALHOST)
			continue;
		claim.port = host.port;
		TRY(port_claims_add(cx, out, claim));
	}
	return 0;
}

int port_claims_of(struct context *cx, const struct state *state, struct port_claims *out)
{
	struct destination proxy;

	*out = (struct port_claims){0};
	for (size_t i = 0; i < state->count; i++) {
		const struct project *project = &state->projects[i];

		for (size_t j = 0; project->phase == PHASE_READY && j < project->grant_count; j++)
			if (!has_expired(project->grants[j].expires_at, clock_now()))
				TRY(add_grant(cx, project, &project->grants[j], out));
	}
	if (!state->upstream.url)
		return 0;
	TRY(upstream_parse(cx, state->upstream.url, &proxy));
	if (proxy.place != PLACE_LOCALHOST)
		return 0;
	return port_claims_add(cx, out, (struct port_claim){.port = proxy.port});
}

static bool may_claim(struct content line, const void *unused)
{
	static const char *const signs[] = {"localhost:", "\"port\""};

	(void)unused;
	for (size_t i = 0; i < COUNT(signs); i++)
		if (memmem(line.bytes, line.length, signs[i], strlen(signs[i])))
			return true;
	return false;
}

int port_claims_load(struct context *cx, struct port_claims *out)
{
	struct state state;

	TRY(state_load_some(cx, (struct line_filter){.wants = may_claim}, &state));
	return port_claims_of(cx, &state, out);
}

const struct port_claim *port_claims_rival(struct port_claims claims, unsigned port, uid_t uid)
{
	for (size_t i = 0; i < claims.count; i++)
		if (claims.items[i].port == port &&
		    !(claims.items[i].leads_to && claims.items[i].uid == uid))
			return &claims.items[i];
	return NULL;
}

const char *port_claim_text(struct context *cx, const struct port_claim *claim)
{
	if (!claim->grant)
		return "it is the company proxy's";
	return format(cx, "%s's grant %s %s names it", claim->project,
		      kind_names[claim->grant->kind], claim->grant->value);
}
