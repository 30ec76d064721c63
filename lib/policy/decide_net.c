#include "lib/policy/decide_net.h"

#include "lib/policy/draft.h"

static bool is_beneath(const char *domain, const char *name)
{
	for (int depth = 0; depth < WILDCARD_DEPTH && (name = strchr(name, '.')); depth++)
		if (same(++name, domain))
			return true;
	return false;
}

bool destination_covers(struct destination grant, struct destination wanted)
{
	bool any_port = grant.place == PLACE_ADDRESS || is_web_port(wanted.port);

	if (grant.port ? grant.port != wanted.port : !any_port)
		return false;
	if (grant.place == PLACE_DOMAIN)
		return wanted.place == PLACE_NAME && is_beneath(grant.host, wanted.host);
	return same(grant.host, wanted.host);
}

static bool is_on_internet(struct destination wanted, const struct surroundings *surroundings)
{
	if (wanted.place == PLACE_NAME)
		return true;
	if (wanted.port == PORT_DNS && ranges_have(surroundings->resolvers, wanted.address))
		return true;
	return wanted.place == PLACE_ADDRESS && wanted.address.family == AF_INET &&
	       !ranges_have(surroundings->private, wanted.address);
}

bool destination_is_open(const struct project *project, struct destination wanted)
{
	bool stays_inside = project_is_private(project) && wanted.port != PORT_DNS &&
			    (wanted.place == PLACE_LOCALHOST || is_loopback(wanted.address));

	return project->network == NETWORK_OPEN && !stays_inside;
}

/* Why `allow` would refuse a grant for it, or NULL. */
static const char *why_not_grantable(struct destination wanted)
{
	if (is_cloud_metadata(wanted.address))
		return "in a cloud, it hands out the machine's credentials; ask an owner for what "
		       "you need from it";
	if (is_within("0.0.0.0/8", wanted.address) || is_within("::", wanted.address) ||
	    is_within("127.64.0.0/10", wanted.address) || is_within(SINK_RANGE, wanted.address) ||
	    is_within("127.128.0.0/9", wanted.address))
		return "that is no host's address; for this machine, use localhost";
	if (wanted.place == PLACE_NAME && wanted.port == PORT_DNS)
		return "a DNS server can be granted only by its address";
	return NULL;
}

static int refuse(struct context *cx, const struct project *project, struct destination wanted,
		  struct draft *draft)
{
	const char *text = destination_text(cx, wanted);
	const char *obstacle = why_not_grantable(wanted);
	bool is_local = wanted.place == PLACE_LOCALHOST || is_loopback(wanted.address);

	NEED(text);
	if (project->network == NETWORK_NONE)
		return draft_refuse(
			cx, draft, REASON_NETWORK, NULL,
			"%s may not reach %s, as its network is 'none'; an owner can run "
			"'sudo useradm set %s network allowlist'",
			project->name, text, project->name);
	if (obstacle)
		return draft_refuse(cx, draft, REASON_NO_GRANT, NULL, "%s may not reach %s: %s",
				    project->name, text, obstacle);
	TRY(draft_refuse(cx, draft, REASON_NO_GRANT, NULL, "%s may not reach %s%s", project->name,
			 text, is_local ? ", except by TCP to a listener of its own" : ""));
	if (is_local && !wanted.port)
		return 0;
	draft->remedy.kind = KIND_NET;
	return words_add(cx, &draft->remedy.values,
			 wanted.place == PLACE_NAME && is_web_port(wanted.port) ? wanted.host
										: text);
}

int refuse_destination(struct context *cx, const struct project *project, struct destination wanted,
		       struct verdict *out)
{
	struct draft draft = {0};

	TRY(refuse(cx, project, wanted, &draft));
	return verdict_from_draft(cx, project, &draft, out);
}

static int draft_destination(struct context *cx, const struct project *project,
			     struct destination wanted, const struct surroundings *surroundings,
			     struct draft *draft)
{
	struct destinations granted = {0};
	bool is_open = destination_is_open(project, wanted);
	bool is_granted = false;

	if (project->network == NETWORK_ALLOWLIST && wanted.port == PORT_DNS)
		return draft_refuse(
			cx, draft, REASON_NETWORK, NULL,
			"%s's queries are answered on this machine, as its network is 'allowlist'",
			project->name);
	if (project->network != NETWORK_NONE)
		TRY(destinations_granted(cx, project, surroundings->now, &granted));
	for (size_t i = 0; i < granted.count; i++)
		is_granted = is_granted || destination_covers(granted.items[i], wanted);
	if (is_granted && !is_open)
		draft_grant(draft, REASON_GRANTED);
	else if (is_open ||
		 (is_internet_mode(project->network) && is_on_internet(wanted, surroundings)))
		draft_grant(draft, REASON_NETWORK);
	else
		return refuse(cx, project, wanted, draft);
	return 0;
}

int decide_destination(struct context *cx, const struct project *project, struct destination wanted,
		       const struct surroundings *surroundings, struct verdict *out)
{
	struct draft draft = {0};

	*out = (struct verdict){0};

	int stopped = verdict_if_stopped(cx, project, surroundings->now, out);

	if (stopped)
		return stopped < 0 ? stopped : 0;
	TRY(draft_destination(cx, project, wanted, surroundings, &draft));
	return verdict_from_draft(cx, project, &draft, out);
}
