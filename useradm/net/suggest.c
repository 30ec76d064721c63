/* useradm suggest: the `allow` lines for the names that a project reached or was refused.
 *
 * The project chose those names. So each is parsed anew before it is printed, and none is looked
 * up, which would carry it off the machine. Root only opens the files.
 */
#include <netdb.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/check/surroundings.h"
#include "lib/host/local_domains.h"
#include "lib/model/grant_value.h"
#include "lib/policy/decide_net.h"
#include "lib/store/learned.h"
#include "lib/store/state.h"
#include "lib/syntax/public_name.h"
#include "useradm/cli/output.h"
#include "useradm/net/destinations.h"
#include "useradm/net/net.h"
#include "useradm/util/presets.h"
#include "useradm/util/unprivileged.h"

enum { MOST_UNCOVERED_SHOWN = 20 };

struct survey {
	struct context *cx;
	struct destinations granted;
	struct ranges private;
	struct words local_domains;
	json_t *hosts; /* from /etc/hosts: for each name its address, and the other way round */

	json_t *grants;	   /* by value */
	json_t *uncovered; /* by destination and reason */
	json_int_t lost;
};

static const char *const route_reasons[LEARNED_ROUTE_COUNT] = {
	[LEARNED_UDP] = "by UDP, which needs a grant of the address",
	[LEARNED_LAN] = "on the LAN, where an allowlist needs both the name and the address",
	[LEARNED_NAMELESS] = "without naming the host in HTTP or TLS, which needs a grant of the "
			     "address",
};

static bool any_covers(struct destinations granted, struct destination wanted)
{
	for (size_t i = 0; i < granted.count; i++)
		if (destination_covers(granted.items[i], wanted))
			return true;
	return false;
}

/* Takes over `item`, and adds to the count of the first that had that key. */
static int tally(struct context *cx, json_t *items, const char *key, json_t *item, json_int_t count)
{
	json_t *earlier = key ? json_object_get(items, key) : NULL;

	TRY(document_keep(cx, item));
	NEED(key);
	if (!earlier)
		TRY(document_set(cx, items, key, json_incref(earlier = item)));
	count += json_integer_value(json_object_get(earlier, "count"));
	return document_set(cx, earlier, "count", json_integer(count));
}

static int add_uncovered(struct survey *survey, struct destination place, const char *reason,
			 json_int_t count)
{
	const char *text = destination_text(survey->cx, place);

	NEED(text);
	return tally(survey->cx, survey->uncovered, format(survey->cx, "%s %s", text, reason),
		     json_pack("{ss ss}", "destination", text, "reason", reason), count);
}

static int add_name(struct survey *survey, struct destination name, json_int_t count)
{
	struct context *cx = survey->cx;
	const char *value = NULL;
	SCOPED_CONTEXT scratch = {0};
	struct words preset_hosts;
	struct range address;

	if (!is_public_name(name.host, survey->local_domains) ||
	    (range_parse(document_text(survey->hosts, name.host), &address) &&
	     ranges_have(survey->private, address)))
		return add_uncovered(survey, name, "not a public name", count);
	if (preset_covering(&scratch, name, &value, &preset_hosts) < 0)
		return fail(cx, EBADMSG, "%s", scratch.error);
	if (!value)
		NEED(value = is_web_port(name.port) ? name.host : destination_text(cx, name));
	return tally(cx, survey->grants, value, json_pack("{ss ss}", "kind", "net", "value", value),
		     count);
}

/* `obstacle` is why a grant of the name would not do, or NULL. */
static int add_destination(struct survey *survey, const char *text, const char *obstacle,
			   json_int_t count)
{
	struct destination place;
	struct destination listed;

	/* The log also has such entries as "bound:dns_queries", "?:443" and "inbound:80". */
	if (destination_parse(survey->cx, text, &place) < 0 || place.place == PLACE_DOMAIN ||
	    place.place == PLACE_LOCALHOST || starts_with(text, "inbound:"))
		return 0;
	if (any_covers(survey->granted, place) && (place.place == PLACE_ADDRESS || !obstacle))
		return 0;
	if (place.place == PLACE_NAME)
		return obstacle ? add_uncovered(survey, place, obstacle, count)
				: add_name(survey, place, count);
	if (place.address.family != AF_INET || ranges_have(survey->private, place.address))
		return add_uncovered(survey, place, "not on the internet", count);
	/* A name in /etc/hosts takes no look-up. On the web's ports, the client would have said it.
	 */
	if (obstacle || !place.port || is_web_port(place.port) ||
	    destination_parse(survey->cx, document_text(survey->hosts, place.host), &listed) < 0 ||
	    listed.place != PLACE_NAME)
		return add_uncovered(survey, place, "an address without a name", count);
	listed.port = place.port;
	return any_covers(survey->granted, listed) ? 0 : add_name(survey, listed, count);
}

static int add_learned(struct survey *survey, char *record)
{
	for (char *line; (line = strsep(&record, "\n")) && record;) {
		const char *digits = strsep(&line, " ");
		int64_t count = 0;

		if (!line || !parse_number(digits, &count))
			continue;
		if (same(line, LEARNED_LOST))
			survey->lost = count;

		int route =
			name_index(learned_route_names, LEARNED_ROUTE_COUNT, strsep(&line, " "));
		struct destination place;

		if (route < 0 || !line || destination_parse(survey->cx, line, &place) < 0 ||
		    (route == LEARNED_LAN && any_covers(survey->granted, place)))
			continue;
		TRY(add_destination(survey, line, route_reasons[route], count));
	}
	return 0;
}

static int add_refused(struct survey *survey, const struct log_files *files)
{
	json_auto_t *refusals = json_array();

	TRY(destinations_summarise(survey->cx, files, "", refusals));
	for (size_t i = 0; i < json_array_size(refusals); i++) {
		const json_t *refusal = json_array_get(refusals, i);
		const char *detail = document_text(refusal, "detail");
		const char *obstacle = NULL;

		if (strstr(detail, " resolves to "))
			obstacle = "it resolves to the LAN or to this machine";
		else if (!*document_text(refusal, "allow"))
			obstacle = "refused for another reason than a missing grant";
		TRY(add_destination(survey, document_text(refusal, "destination"), obstacle,
				    json_integer_value(json_object_get(refusal, "records"))));
	}
	return 0;
}

/* The first line counts, as it does for a look-up. */
static int add_host(struct survey *survey, const char *key, const char *value)
{
	if (!is_word(key) || !is_word(value) || json_object_get(survey->hosts, key))
		return 0;
	return document_set(survey->cx, survey->hosts, key, json_string(value));
}

static int read_hosts(struct survey *survey)
{
	for (struct hostent *entry; (entry = gethostent());) {
		const char *address =
			range_address(survey->cx, range_of(entry->h_addrtype, *entry->h_addr_list));

		NEED(address);
		TRY(add_host(survey, address, entry->h_name));
		TRY(add_host(survey, to_lower(entry->h_name), address));
		for (char **alias = entry->h_aliases; *alias; alias++)
			TRY(add_host(survey, to_lower(*alias), address));
	}
	endhostent();
	return 0;
}

static int sorted_values(struct context *cx, json_t *object, json_t **out)
{
	struct words keys = {0};

	TRY(document_keep(cx, *out = json_array()));
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		TRY(words_add(cx, &keys, json_object_iter_key(at)));
	words_sort(keys);
	for (size_t i = 0; i < keys.count; i++)
		TRY(document_append(cx, *out, json_incref(json_object_get(object, keys.items[i]))));
	return 0;
}

static const char *connections(struct context *cx, const json_t *item)
{
	json_int_t count = json_integer_value(json_object_get(item, "count"));

	return format(cx, "%lld connection%s", count, count == 1 ? "" : "s");
}

/* A comment has a line of its own, and no character that a shell would act on: zsh does not know
 * comments at its prompt. */
static int print_grants(struct context *cx, const struct project *project, const json_t *grants)
{
	for (size_t i = 0; i < json_array_size(grants); i++) {
		const json_t *grant = json_array_get(grants, i);
		const char *count = connections(cx, grant);

		NEED(count);
		say("# %s: %s", document_text(grant, "value"), count);
		say("sudo useradm allow %s net %s", project->name, document_text(grant, "value"));
	}
	if (json_array_size(grants) == 0)
		say("# %s needs no further grant for the public names that it has %s.",
		    project->name,
		    project->network == NETWORK_LEARN ? "reached so far"
						      : "learned or been refused");
	if (project->network == NETWORK_LEARN)
		say("# To keep it to its grants: sudo useradm set %s network allowlist",
		    project->name);
	else if (project->network != NETWORK_ALLOWLIST)
		say("# To record the names that it reaches: sudo useradm set %s network learn",
		    project->name);
	return 0;
}

static int print_uncovered(const struct survey *survey, const struct project *project,
			   const json_t *uncovered)
{
	size_t count = json_array_size(uncovered);

	if (count)
		warn_plain("# Not covered:");
	for (size_t i = 0; i < count && i < MOST_UNCOVERED_SHOWN; i++) {
		const json_t *item = json_array_get(uncovered, i);
		const char *times = connections(survey->cx, item);

		NEED(times);
		warn_plain("#   %s, %s: %s", document_text(item, "destination"), times,
			   document_text(item, "reason"));
	}
	if (count > MOST_UNCOVERED_SHOWN)
		warn_plain("#   and %zu more, which --json lists", count - MOST_UNCOVERED_SHOWN);
	if (survey->lost)
		warn_plain("# The record is full, and lacks %lld connections to further "
			   "destinations. To begin anew, delete " LOG_DIR "/%u/" LOG_LEARNED,
			   survey->lost, project->uid);
	return 0;
}

static int suggest(const struct invocation *in, const struct project *project, char *learned,
		   const struct log_files *blocked)
{
	struct context *cx = in->cx;
	struct survey survey = {.cx = cx};
	json_t *grants = NULL;
	json_t *uncovered = NULL;

	TRY(document_keep(cx, survey.hosts = json_object()));
	TRY(document_keep(cx, survey.grants = json_object()));
	TRY(document_keep(cx, survey.uncovered = json_object()));
	TRY(destinations_granted(cx, project, clock_now(), &survey.granted));
	TRY(ranges_load_private(cx, &survey.private));
	TRY(local_domains_load(cx, &survey.local_domains));
	TRY(read_hosts(&survey));
	TRY(add_learned(&survey, learned));
	TRY(add_refused(&survey, blocked));
	TRY(sorted_values(cx, survey.grants, &grants));
	TRY(sorted_values(cx, survey.uncovered, &uncovered));
	if (has_option(in, OPTION_JSON))
		return say_json(cx, json_pack("{sO sO sI}", "grants", grants, "uncovered",
					      uncovered, "unrecorded", survey.lost));
	TRY(print_grants(cx, project, grants));
	return print_uncovered(&survey, project, uncovered);
}

int verb_suggest(struct invocation *in)
{
	struct context *cx = in->cx;
	SCOPED_EGRESS_LOGS logs = {0};
	struct content learned = {0};
	struct policy policy;

	TRY(policy_load(cx, (struct lookup){.name = operand(in, 0)}, &policy));

	const char *path = format(cx, LOG_DIR "/%u/" LOG_LEARNED, policy.project.uid);

	NEED(path);
	/* So that netd has recorded the connections of a build that has only just ended. */
	(void)egress_counts(cx);
	TRY(egress_open(cx, policy.project.uid, &logs));

	int result = file_read_trusted(cx, path, LEARNED_SIZE, &learned);

	if (result != -ENOENT)
		TRY(result);
	TRY(become_nobody(cx));
	return suggest(in, &policy.project, learned.bytes, &logs.blocked);
}
