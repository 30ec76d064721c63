/* useradm net audit: where projects went, and where they could not. */
#include "lib/base/clock.h"
#include "lib/host/port_holder.h"
#include "lib/store/state.h"
#include "useradm/cli/output.h"
#include "useradm/net/destinations.h"
#include "useradm/net/net.h"
#include "useradm/util/quantity.h"

#define JSON_OPENING "{\"projects\":["

static int withdraw_stale_offer(struct context *cx, const struct project *project, json_t *refusal)
{
	SCOPED_CONTEXT scratch = {0};
	struct destination wanted;
	struct verdict verdict;

	if (!*document_text(refusal, "allow") ||
	    destination_parse(&scratch, document_text(refusal, "destination"), &wanted) < 0)
		return 0;

	int is_theirs = refuse_if_others_port(&scratch, project, wanted, &verdict);

	if (is_theirs <= 0)
		return is_theirs < 0 ? fail(cx, -is_theirs, "%s", scratch.error) : 0;
	TRY(document_set(cx, refusal, "detail", json_string(verdict.detail)));
	return document_set(cx, refusal, "allow", json_null());
}

int egress_withdraw_stale_offers(struct context *cx, const struct project *project, json_t *object)
{
	json_t *denied = json_object_get(object, "denied");

	for (size_t i = 0; i < json_array_size(denied); i++)
		TRY(withdraw_stale_offer(cx, project, json_array_get(denied, i)));
	return 0;
}

int egress_describe(struct context *cx, const struct egress_logs *logs, const char *since,
		    json_t *counts, json_t *object)
{
	const char *uid = format(cx, "%u", logs->uid);

	NEED(uid && since);
	TRY(document_set(cx, object, "blocked_packets",
			 counts ? json_integer(json_integer_value(json_object_get(counts, uid)))
				: json_null()));
	TRY(document_set(cx, object, "denied", json_array()));
	TRY(document_set(cx, object, "allowed", json_array()));
	TRY(destinations_summarise(cx, &logs->blocked, since, json_object_get(object, "denied")));
	return destinations_summarise(cx, &logs->reached, since,
				      json_object_get(object, "allowed"));
}

static int add_rows(struct context *cx, json_t *object, const char *key, struct words *cells)
{
	json_t *list = json_object_get(object, key);

	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *item = json_array_get(list, i);
		const char *allow_line = document_text(item, "allow");
		const char *detail = document_text(item, "detail");
		/* A line for another destination than the row's needs its reason. */
		bool is_surprising = *allow_line && strstr(detail, " resolves to ");
		const char *row[] = {
			format(cx, "  %s", key), document_text(item, "destination"),
			format(cx, "%lldx", json_integer_value(json_object_get(item, "records"))),
			format(cx, "%.19sZ", document_text(item, "last")),
			*allow_line && !is_surprising ? allow_line : detail};

		TRY(words_extend(cx, cells, (struct words){row, COUNT(row)}));
		if (is_surprising)
			TRY(words_extend(cx, cells, WORDS("", "", "", "", allow_line)));
	}
	return 0;
}

static int print_project(struct context *cx, json_t *object)
{
	json_t *packets = json_object_get(object, "blocked_packets");
	struct words cells = {0};

	TRY(add_rows(cx, object, "allowed", &cells));
	TRY(add_rows(cx, object, "denied", &cells));
	if (json_is_integer(packets))
		say("%s (%s): %lld packets blocked since the rules were loaded",
		    document_text(object, "name"), document_text(object, "network"),
		    json_integer_value(packets));
	else
		say("%s (%s): no count of packets, as the network layer is not up",
		    document_text(object, "name"), document_text(object, "network"));
	if (cells.count)
		say_table(cells, 5);
	return 0;
}

/* Prints one project, so that only that one is in memory. `lead` goes before its JSON. */
static int audit_project(struct context *cx, const struct invocation *in,
			 const struct project *project, const char *since, json_t *counts,
			 const char *lead)
{
	json_auto_t *object = json_pack("{ss ss}", "name", project->name, "network",
					network_names[project->network]);
	SCOPED_EGRESS_LOGS logs = {0};

	TRY(egress_open(cx, project->uid, &logs));
	TRY(egress_describe(cx, &logs, since, counts, object));
	TRY(egress_withdraw_stale_offers(cx, project, object));
	if (has_option(in, OPTION_JSON))
		return say_json_part(cx, lead, object);
	TRY(print_project(cx, object));
	return network_warn_of_presets(project);
}

int net_audit(struct invocation *in)
{
	const char *name = optional_operand(in, 1);
	bool as_json = has_option(in, OPTION_JSON);
	struct context *cx = in->cx;
	json_t *counts = egress_counts(cx);
	struct policy policy;
	struct state state = {.projects = &policy.project, .count = 1};
	int64_t since = 0;

	if (has_option(in, OPTION_SINCE))
		TRY(parse_moment(cx, option_value(in, OPTION_SINCE), -1, &since));
	TRY(name ? policy_load(cx, (struct lookup){.name = name}, &policy)
		 : state_load(cx, &state));
	for (size_t i = 0; i < state.count; i++) {
		SCOPED_CONTEXT one = {0};
		int result = audit_project(&one, in, &state.projects[i], clock_text(&one, since),
					   counts, i ? "," : JSON_OPENING);

		/* So that the error begins a line. */
		if (result < 0 && as_json && i > 0)
			say_blank();
		if (result < 0)
			return fail(cx, -result, "%s", one.error);
	}
	if (as_json)
		say("%s]}", state.count ? "" : JSON_OPENING);
	return 0;
}
