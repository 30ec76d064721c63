/* The parser sends no wording, only numbers and a name. Each sentence, and above all the line that
 * an owner will paste, is composed here from a destination that has been checked anew. */
#include "useradm/netd/net_log.h"

#include <netinet/in.h>

#include "lib/base/clock.h"
#include "lib/host/port_holder.h"
#include "lib/os/subid.h"
#include "lib/policy/decide_net.h"
#include "lib/store/learned.h"
#include "lib/store/log.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/bounds.h"
#include "useradm/netd/conntrack.h"
#include "useradm/netd/refused_names.h"

struct entry {
	struct context *cx;
	const struct desired_state *desired_state;
	struct policy policy;
	struct verdict verdict;
	const char *destination;
};

static const char *const upstream_troubles[REPORT_TYPE_COUNT] = {
	[REPORT_UPSTREAM_ITSELF] = "that is the upstream proxy, which no grant opens; a project "
				   "needs no proxy setting, so unset https_proxy and the like",
	[REPORT_UPSTREAM_REFUSED] = "the upstream proxy refuses it",
	[REPORT_UPSTREAM_LOGIN] = "the upstream proxy wants other credentials; an owner can give "
				  "them with 'sudo useradm net upstream URL'",
	[REPORT_UPSTREAM_FAILED] = "the upstream proxy could not resolve or reach it",
	[REPORT_UPSTREAM_DOWN] = "the upstream proxy does not answer; an owner can run 'sudo "
				 "useradm net status'",
};

static int write_record(const struct entry *entry)
{
	const struct project *project = &entry->policy.project;

	return log_write(entry->cx,
			 &(struct record){.uid = project->uid,
					  .project = project->name,
					  .event = "net",
					  .allowed = verdict_allows(&entry->verdict),
					  .reason = reason_name(entry->verdict.reason),
					  .detail = entry->verdict.detail,
					  .destination = entry->destination,
					  .allow_line = verdict_allow_line(entry->cx, project->name,
									   &entry->verdict)});
}

static int parse_name(struct context *cx, const char *name, unsigned port, struct destination *out)
{
	const char *text = format(cx, "%s:%u", name, port);

	NEED(text);
	TRY(destination_parse(cx, text, out));
	return out->place == PLACE_DOMAIN ? -EINVAL : 0;
}

static int refuse_unnamed(struct entry *entry, unsigned port)
{
	NEED(entry->destination = format(entry->cx, "?:%u", port));
	return verdict_deny(entry->cx, &entry->verdict, REASON_NETWORK,
			    "a connection to port %u named no valid host; a bare address needs a "
			    "grant of its own",
			    port);
}

static struct range address_of(const struct report *report)
{
	return range_of(report->is_ipv6 ? AF_INET6 : AF_INET, report->address);
}

static int refuse_for_upstream(struct entry *entry, int type)
{
	return verdict_deny(entry->cx, &entry->verdict, REASON_NETWORK, "cannot reach %s: %s",
			    entry->destination, upstream_troubles[type]);
}

/* Names the grant that would allow it, if there is one. */
static int refuse(struct entry *entry, struct destination wanted)
{
	const char *as_proxy = format(entry->cx, PROXY_ENTRY, wanted.host, wanted.port);

	NEED(as_proxy);
	if (words_have(entry->desired_state->upstream.entries, as_proxy))
		return refuse_for_upstream(entry, REPORT_UPSTREAM_ITSELF);
	/* The record is written even if no request can be. */
	if (wanted.place == PLACE_NAME)
		(void)!refused_name_pass_on(entry->cx, entry->policy.project.uid,
					    entry->destination);

	int is_theirs =
		refuse_if_others_port(entry->cx, &entry->policy.project, wanted, &entry->verdict);

	if (is_theirs)
		return is_theirs;
	return refuse_destination(entry->cx, &entry->policy.project, wanted, &entry->verdict);
}

static int evaluate_connection(struct entry *entry, const struct report *report)
{
	struct context *cx = entry->cx;
	struct destination wanted;

	if (parse_name(cx, report->name, report->port, &wanted) < 0)
		return refuse_unnamed(entry, report->port);
	NEED(entry->destination = destination_text(cx, wanted));
	if (report->type == REPORT_ALLOWED || report->type == REPORT_CALLED) {
		bool is_by_mode = report->type == REPORT_ALLOWED &&
				  entry->policy.project.network == NETWORK_LEARN;

		verdict_allow(&entry->verdict, is_by_mode ? REASON_NETWORK : REASON_GRANTED);
		entry->verdict.detail =
			report->type == REPORT_CALLED ? "through the API endpoint" : NULL;
		return 0;
	}
	if (report->type == REPORT_DENIED)
		return refuse(entry, wanted);
	if (upstream_troubles[report->type])
		return refuse_for_upstream(entry, report->type);

	const char *address = range_address(cx, address_of(report));

	NEED(address);
	if (report->type != REPORT_PRIVATE ||
	    destination_at(cx, address_of(report), report->port, &wanted) < 0)
		return verdict_deny(cx, &entry->verdict, REASON_NETWORK,
				    "%s did not resolve to an IPv4 address", report->name);

	const char *as_own = format(cx, OWN_ADDRESS_ENTRY, address);

	NEED(as_own);
	if (is_loopback(wanted.address) || words_have(entry->desired_state->proxy_policy, as_own))
		return verdict_deny(cx, &entry->verdict, REASON_NETWORK, RESOLVES_HERE,
				    report->name);
	if (!report->is_ipv6)
		TRY(refuse(entry, wanted));
	entry->verdict.reason = REASON_NETWORK;
	NEED(entry->verdict.detail = format(cx, RESOLVES_PRIVATE, report->name, address));
	return 0;
}

/* We know the addresses that grants hold, and the parser knows the others from the sink. */
static const char *name_behind(struct context *cx, const struct desired_state *desired_state,
			       const struct report *report)
{
	const char *address = range_address(cx, address_of(report));
	const json_t *name = address ? json_object_get(desired_state->sink_names, address) : NULL;

	return name ? json_string_value(name) : report->name;
}

static int evaluate_packet(struct entry *entry, const struct report *report, const char *name)
{
	const struct project *project = &entry->policy.project;
	struct context *cx = entry->cx;
	bool is_inbound = report->type == REPORT_INBOUND;
	struct destination wanted;

	NEED(name);
	if (is_within(API_ADDRESS, address_of(report)) ||
	    is_within(SERVICE_RANGE, address_of(report)))
		return refuse_unnamed(entry, report->port);
	if (!is_within(SINK_RANGE, address_of(report)))
		TRY(destination_at(cx, address_of(report), report->port, &wanted));
	else if (parse_name(cx, name, report->port, &wanted) < 0)
		return refuse_unnamed(entry, report->port);
	NEED(entry->destination = is_inbound ? format(cx, "inbound:%u", report->port)
					     : destination_text(cx, wanted));
	if (is_inbound)
		return verdict_deny(cx, &entry->verdict, REASON_NETWORK,
				    "%s called %s's port %u, which only this machine may",
				    wanted.host, project->name, report->port);
	if (wanted.place == PLACE_NAME && report->protocol != IPPROTO_TCP)
		return verdict_deny(
			cx, &entry->verdict, REASON_NETWORK,
			"%s may reach %s by TCP at most; other protocols need an address grant",
			project->name, wanted.host);

	int stopped = verdict_if_stopped(cx, project, clock_now(), &entry->verdict);

	if (stopped)
		return stopped;
	TRY(refuse(entry, wanted));
	if (wanted.place != PLACE_LOCALHOST || report->protocol != IPPROTO_UDP ||
	    project_is_private(project) || !entry->verdict.remedy.values.count)
		return 0;
	return verdict_add(
		cx, &entry->verdict,
		"; it could send UDP to itself after 'sudo useradm set %s localhost private'",
		project->name);
}

static const char *describe_excess(struct context *cx, enum bound bound)
{
	struct share share = share_of(conntrack_size());

	switch (bound) {
	case BOUND_NEW_CONNECTIONS:
		return format(cx,
			      "opened connections faster than a project may: %u at once, then %u a "
			      "second. Reuse them, or slow down",
			      share.burst, share.rate);
	case BOUND_OPEN_CONNECTIONS:
		return format(cx, "has the %u open connections that a project may have. Close some",
			      share.burst);
	case BOUND_DNS_QUERIES:
		return format(cx,
			      "asked more of DNS than a project may: %u queries at once, then %u a "
			      "second, of up to 1500 bytes, and 8 TCP connections behind a VPN. "
			      "Keep the answers, or slow down",
			      share.burst, share.query_rate);
	case BOUND_PROXY_CONNECTIONS:
		return "has the 1024 connections through the proxy that a project may have. Close "
		       "some";
	default:
		return "has the 1024 connections to the API endpoint that a project may have. "
		       "Close "
		       "some";
	}
}

/* No grant lifts a bound, so there is no line to paste. */
static int evaluate_bound(struct entry *entry, unsigned bound)
{
	if (bound >= BOUND_COUNT)
		return -EINVAL;

	const char *excess = describe_excess(entry->cx, bound);

	NEED(excess);
	NEED(entry->destination = format(entry->cx, "bound:%s", bound_name(bound)));
	return verdict_deny(entry->cx, &entry->verdict, REASON_NETWORK, "%s %s",
			    entry->policy.project.name, excess);
}

static bool is_well_formed(const struct report *report)
{
	return report->type != REPORT_FLUSHED && report->type < REPORT_TYPE_COUNT &&
	       memchr(report->name, '\0', sizeof(report->name)) &&
	       strspn(report->name, NAME_LETTERS) == strlen(report->name);
}

/* What was learned comes with a whole uid for a tag. */
static uid_t project_of(const struct desired_state *desired_state, const struct report *report)
{
	uid_t owner = subid_owner(report->tag);
	uid_t uid = owner ? owner : report->tag;

	/* A project that the rules do not filter has bounds too, but is no member. */
	return report->type == REPORT_BOUND ? uid
					    : desired_state_member(desired_state, tag_of(uid));
}

void net_log_write(const struct desired_state *desired_state, const struct report *report)
{
	SCOPED_CONTEXT cx = {0};
	struct entry entry = {.cx = &cx, .desired_state = desired_state};
	struct lookup lookup = {.uid = project_of(desired_state, report)};
	int result = 0;

	if (!is_well_formed(report) || !lookup.uid || policy_load(&cx, lookup, &entry.policy) < 0)
		return;
	if (report->type == REPORT_BOUND)
		result = evaluate_bound(&entry, report->port);
	else if (report->type == REPORT_OUTBOUND || report->type == REPORT_INBOUND)
		result = evaluate_packet(&entry, report, name_behind(&cx, desired_state, report));
	else
		result = evaluate_connection(&entry, report);
	if (result >= 0)
		(void)!write_record(&entry);
}

void net_log_learn(const struct desired_state *desired_state, const struct report *report)
{
	SCOPED_CONTEXT cx = {0};
	uid_t uid = project_of(desired_state, report);
	struct destination reached;

	if (!is_well_formed(report) || !uid ||
	    parse_name(&cx, report->name, report->port, &reached) < 0)
		return;

	const char *text = destination_text(&cx, reached);

	if (text)
		(void)!learned_count(&cx, uid, report->type - REPORT_LEARNED_TCP, text,
				     reached.place == PLACE_NAME);
}
