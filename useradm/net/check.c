/* useradm check NAME net, and the same question about a new grant. */
#include <regex.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/check/surroundings.h"
#include "lib/host/nearby.h"
#include "lib/host/port_claims.h"
#include "lib/host/port_holder.h"
#include "useradm/cli/output.h"
#include "useradm/net/lookup.h"
#include "useradm/net/net.h"
#include "useradm/net/upstream.h"

struct checker {
	struct context *cx;
	const struct project *project;
	struct surroundings surroundings;
	struct ranges own;
	struct destination proxy; /* its port is 0 if there is no upstream proxy */
	struct ranges proxy_addresses;
};

static int checker_load(struct context *cx, const struct project *project, struct checker *out)
{
	struct words resolvers = {0};
	struct links links;
	struct state state;

	*out = (struct checker){.cx = cx, .project = project};
	TRY(surroundings_load(cx, &out->surroundings, &resolvers));
	TRY(links_read(cx, TUNNEL_DEVICE, &links));
	TRY(ranges_add_nearby(cx, &links, &out->surroundings.private));
	out->own = links.addresses;
	for (size_t i = 0; i < out->own.count; i++)
		TRY(ranges_add(cx, &out->surroundings.private, out->own.items[i]));
	TRY(state_load_machine_wide(cx, &state));
	if (!state.upstream.url)
		return 0;
	TRY(upstream_parse(cx, state.upstream.url, &out->proxy));
	return upstream_addresses(cx, &state.upstream, out->own, &out->proxy_addresses);
}

static int resolve(const struct checker *checker, struct words names, struct ranges **out)
{
	struct vantage vantage = {0};

	if (names.count)
		TRY(vantage_find(checker->cx, checker->project->network == NETWORK_ALLOWLIST,
				 &vantage));
	return names_resolve(checker->cx, &vantage, names, out);
}

static int refuse(const struct checker *checker, struct verdict *out, const char *detail)
{
	NEED(detail);
	*out = (struct verdict){0};
	return verdict_deny(checker->cx, out, REASON_NETWORK, "%s", detail);
}

static bool is_proxy(const struct checker *checker, struct destination wanted,
		     struct ranges addresses)
{
	struct range loopback;

	if (wanted.port != checker->proxy.port)
		return false;
	for (size_t i = 0; i < addresses.count; i++)
		if (ranges_have(checker->proxy_addresses, addresses.items[i]))
			return true;
	if (wanted.place == PLACE_LOCALHOST && range_parse("127.0.0.1", &loopback))
		return ranges_have(checker->proxy_addresses, loopback);
	return same(wanted.host, checker->proxy.host) ||
	       ranges_have(checker->proxy_addresses, wanted.address);
}

/* By the patterns that the engine reads. */
static int is_inside_name(struct context *cx, const char *name)
{
	struct content content;
	struct words lines = {0};
	bool matches = false;

	TRY(file_read_trusted(cx, NET_DATA_DIR "/upstream-inside", MIB, &content));
	TRY(words_split(cx, content.bytes, "\n", &lines));
	for (size_t i = 0; i < lines.count && !matches; i++) {
		regex_t pattern;

		if (lines.items[i][0] == '#')
			continue;
		if (regcomp(&pattern, lines.items[i], REG_EXTENDED | REG_NOSUB) != 0)
			return fail(cx, EBADMSG, "a pattern is damaged; reinstall the package");
		matches = regexec(&pattern, name, 0, NULL, 0) == 0;
		regfree(&pattern);
	}
	return matches;
}

/* Returns 1 if the port is another project's, or is kept for it by a `port` grant. */
static int is_others_port(const struct checker *checker, struct destination wanted)
{
	uid_t uid = checker->project->uid;
	struct port_claims claims = {0};

	if (wanted.place == PLACE_LOCALHOST)
		TRY(port_claims_load(checker->cx, &claims));
	for (size_t i = 0; i < claims.count; i++)
		if (claims.items[i].port == wanted.port && claims.items[i].leads_to &&
		    claims.items[i].uid != uid)
			return 1;
	return port_is_another_projects(checker->cx, uid, wanted);
}

/* Returns 1 if the port leads into a private localhost, and has then decided. A grant would only
 * take the number away from there. */
static int decide_if_published(const struct checker *checker, struct destination wanted,
			       struct verdict *out)
{
	struct context *cx = checker->cx;
	const struct project *project = checker->project;
	struct port_claims claims;
	uid_t publisher = 0;

	TRY(port_publisher(cx, wanted.port, &publisher));
	if (publisher && publisher != project->uid) {
		TRY(refuse_others_port(cx, project, wanted, out));
		return 1;
	}
	TRY(port_claims_load(cx, &claims));
	for (size_t i = 0; i < claims.count; i++) {
		const struct port_claim *claim = &claims.items[i];

		if (claim->port != wanted.port || claim->uid != project->uid || !claim->leads_to)
			continue;
		if (claim->leads_to != wanted.port) {
			TRY(refuse(
				checker, out,
				format(cx,
				       "the machine's port %u leads to %s's own server, which it "
				       "reaches at localhost:%u",
				       wanted.port, project->name, claim->leads_to)));
			return 1;
		}
		publisher = project->uid;
	}
	if (!publisher)
		return 0;
	*out = (struct verdict){0};
	verdict_allow(out, REASON_NETWORK);
	return 1;
}

/* As the rules do, which keep `internet` projects from the upstream proxy's port everywhere. */
static int decide(const struct checker *checker, struct destination wanted, struct verdict *out)
{
	struct context *cx = checker->cx;

	TRY(decide_destination(cx, checker->project, wanted, &checker->surroundings, out));

	if (wanted.place == PLACE_LOCALHOST && out->reason != REASON_GRANTED &&
	    project_is_running(checker->project, clock_now())) {
		int is_published = decide_if_published(checker, wanted, out);

		if (is_published)
			return is_published < 0 ? is_published : 0;
	}

	int is_theirs = out->remedy.values.count ? is_others_port(checker, wanted) : 0;

	TRY(is_theirs);
	if (is_theirs)
		return refuse_others_port(cx, checker->project, wanted, out);
	if (!is_internet_mode(checker->project->network) || wanted.place != PLACE_ADDRESS ||
	    !verdict_allows(out) || out->reason == REASON_GRANTED ||
	    wanted.port != checker->proxy.port || is_web_port(wanted.port))
		return 0;
	TRY(refuse_destination(cx, checker->project, wanted, out));
	return verdict_add(cx, out, ", as that port is the upstream proxy's");
}

/* Returns 1 if the address is open to the project; otherwise `out` says what would open it. */
static int check_address(const struct checker *checker, struct destination name,
			 struct range address, struct verdict *out)
{
	struct context *cx = checker->cx;
	struct destination place;

	TRY(destination_at(cx, address, name.port, &place));
	if (checker->project->network == NETWORK_ALLOWLIST) {
		if (is_loopback(address) || ranges_have(checker->own, address))
			return refuse(checker, out, format(cx, RESOLVES_HERE, name.host));
		if (!ranges_have(checker->surroundings.private, address))
			return 1;
	}
	TRY(decide(checker, place, out));
	if (verdict_allows(out))
		return 1;
	if (ranges_have(checker->surroundings.private, address))
		NEED(out->detail = format(cx, RESOLVES_PRIVATE, name.host, place.host));
	return 0;
}

/* A program tries one address after another, but the proxy takes any one of the IPv4 ones. */
static int check_addresses(const struct checker *checker, struct destination name,
			   struct ranges addresses, struct verdict *out)
{
	bool is_proxied = checker->project->network == NETWORK_ALLOWLIST;
	struct verdict refusal = {0};

	for (size_t i = 0; i < addresses.count; i++) {
		struct verdict verdict = {0};

		if (is_proxied && addresses.items[i].family != AF_INET)
			continue;

		int is_open = check_address(checker, name, addresses.items[i], &verdict);

		TRY(is_open);
		if (is_open && !is_proxied)
			return 0;
		if (!is_open && !refusal.detail)
			refusal = verdict;
		else if (!is_open && is_proxied && refusal.remedy.values.count)
			TRY(words_extend(checker->cx, &refusal.remedy.values,
					 verdict.remedy.values));
	}
	if (refusal.detail)
		*out = refusal;
	return 0;
}

/* As proxy.cfg does before it hands a name to the upstream proxy. */
static int check_for_upstream(const struct checker *checker, const char *name,
			      struct ranges addresses, struct verdict *out)
{
	struct context *cx = checker->cx;
	int is_inside = addresses.count ? 0 : is_inside_name(cx, name);

	TRY(is_inside);
	if (is_inside)
		return refuse(checker, out,
			      format(cx,
				     "%s does not resolve here, and is no name to ask the upstream "
				     "proxy for",
				     name));
	for (size_t i = 0; i < addresses.count; i++) {
		struct range address = addresses.items[i];

		if (address.family == AF_INET &&
		    ranges_have(checker->surroundings.private, address))
			return 0;
		if (address.family == AF_INET6 && !is_within("2000::/3", address) &&
		    !is_within("64:ff9b::/32", address))
			return refuse(checker, out,
				      format(cx,
					     "%s has an IPv6 address that is not on the internet",
					     name));
	}
	return 0;
}

/* Turns an allowing verdict into a refusal if the connection would fail all the same. `addresses`
 * are those of a name. */
static int find_obstacle(const struct checker *checker, struct destination wanted,
			 struct ranges addresses, struct verdict *out)
{
	const struct project *project = checker->project;

	if (project->network == NETWORK_OPEN || project->network == NETWORK_NONE)
		return 0;
	if (is_proxy(checker, wanted, addresses))
		return refuse(checker, out,
			      format(checker->cx,
				     "%s:%u is the upstream proxy, which no grant opens",
				     wanted.host, wanted.port));
	if (!verdict_allows(out))
		return 0;
	if (wanted.place == PLACE_NAME)
		TRY(check_addresses(checker, wanted, addresses, out));
	if (wanted.place != PLACE_NAME || project->network != NETWORK_ALLOWLIST ||
	    !verdict_allows(out))
		return 0;
	if (checker->proxy.port)
		return check_for_upstream(checker, wanted.host, addresses, out);
	if (addresses.count && addresses.items[0].family != AF_INET)
		return refuse(checker, out,
			      format(checker->cx, "%s has no IPv4 address", wanted.host));
	return 0;
}

static const char *condition(const struct checker *checker, struct destination wanted,
			     struct ranges addresses)
{
	enum network network = checker->project->network;

	if (wanted.place != PLACE_NAME || network == NETWORK_OPEN)
		return "";
	if (checker->proxy.port && is_internet_mode(network))
		return ", but only directly, and not through the upstream proxy";
	if (checker->proxy.port && addresses.count == 0)
		return ", if the upstream proxy permits it; only that can resolve the name, so "
		       "where it leads is not known here";
	if (checker->proxy.port && !ranges_have(checker->surroundings.private, addresses.items[0]))
		return ", if the upstream proxy permits it";
	return addresses.count ? ""
			       : ", if that resolves to a public or granted address; just now it "
				 "does not resolve";
}

int check_connection(struct context *cx, const struct project *project, const char *typed,
		     struct verdict *out)
{
	struct ranges *addresses = NULL;
	struct destination wanted;
	struct checker checker;
	struct words names = {0};

	if (destination_parse(cx, typed, &wanted) < 0)
		return fail_usage(cx, "cannot check '%.80s': %s", typed, cx->error);
	if (wanted.place == PLACE_DOMAIN)
		return fail_usage(cx, "a connection goes to one host, not to '%.80s'", typed);
	wanted.port = wanted.port ? wanted.port : PORT_HTTPS;

	const char *text = destination_text(cx, wanted);

	NEED(text);
	TRY(checker_load(cx, project, &checker));
	TRY(decide(&checker, wanted, out));
	/* As with the proxy, a name leaves the machine only if it is allowed. */
	if (verdict_allows(out) && wanted.place == PLACE_NAME && project->network != NETWORK_OPEN)
		TRY(words_add(cx, &names, wanted.host));
	TRY(resolve(&checker, names, &addresses));
	TRY(find_obstacle(&checker, wanted, *addresses, out));
	out->rating = is_cloud_metadata(wanted.address) ? "unsafe" : "reviewed";
	if (verdict_allows(out))
		NEED(out->detail = format(cx, "%s may reach %s%s", project->name, text,
					  condition(&checker, wanted, *addresses)));
	return 0;
}

/* A name without a port is tried on 443. If that fails, the line opens 80 as well. */
static int warn_of_obstacle(const struct checker *checker, struct destination granted,
			    struct ranges addresses)
{
	struct context *cx = checker->cx;
	struct destination wanted = granted;
	struct verdict plain = {0};
	struct verdict verdict = {0};

	wanted.port = granted.port ? granted.port : PORT_HTTPS;
	verdict_allow(&verdict, REASON_GRANTED);
	TRY(find_obstacle(checker, wanted, addresses, &verdict));
	if (verdict_allows(&verdict))
		return 0;
	if (!granted.port && verdict.remedy.values.count) {
		wanted.port = PORT_HTTP;
		verdict_allow(&plain, REASON_GRANTED);
		TRY(find_obstacle(checker, wanted, addresses, &plain));
		TRY(words_extend(cx, &verdict.remedy.values, plain.remedy.values));
	}

	const char *line = verdict_allow_line(cx, checker->project->name, &verdict);

	NEED(line);
	warn("%s cannot reach it%s: %s%s", checker->project->name, *line ? " yet" : "",
	     verdict.detail, *line ? ". To allow that address as well:" : "");
	if (*line)
		warn_plain("    %s", line);
	return 0;
}

static int warn_of_holder(const struct checker *checker, struct destination granted)
{
	int is_theirs = is_others_port(checker, granted);

	if (is_theirs > 0)
		warn("port %u is another project's. If that project's localhost is shared, %s now "
		     "reaches its server; if it is private, the port is no longer published",
		     granted.port, checker->project->name);
	return is_theirs;
}

int network_warn(struct context *cx, const struct project *project, struct grant *grants,
		 size_t count)
{
	const struct project added = {
		.name = project->name, .grants = grants, .grant_count = count};
	struct destinations granted = {0};
	struct ranges *addresses = NULL;
	struct words names = {0};
	struct checker checker;

	if (project->network == NETWORK_OPEN || project->network == NETWORK_NONE ||
	    !project_is_running(project, clock_now()))
		return 0;
	TRY(checker_load(cx, project, &checker));
	TRY(destinations_granted(cx, &added, clock_now(), &granted));
	for (size_t i = 0; i < granted.count; i++)
		if (granted.items[i].place == PLACE_NAME)
			TRY(words_add(cx, &names, granted.items[i].host));
	TRY(resolve(&checker, names, &addresses));
	for (size_t i = 0; i < granted.count; i++) {
		struct ranges found =
			granted.items[i].place == PLACE_NAME ? *addresses++ : (struct ranges){0};

		TRY(warn_of_holder(&checker, granted.items[i]));
		if (granted.items[i].place != PLACE_DOMAIN)
			TRY(warn_of_obstacle(&checker, granted.items[i], found));
	}
	return 0;
}
