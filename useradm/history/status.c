/* useradm status: all that runs without privilege. It starts in status_root.c. */
#include "useradm/history/status.h"
#include "lib/os/sudo.h"

#include <sys/prctl.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/model/verdict.h"
#include "lib/os/file.h"
#include "lib/os/member.h"
#include "lib/store/approval.h"
#include "useradm/accounts/describe.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/grants/kinds.h"
#include "useradm/net/net.h"
#include "useradm/util/records.h"

enum { MOST_REFUSALS = 10 };

int status_check_caller(const struct invocation *in)
{
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return fail(in->cx, EPERM,
			    "sudo cannot work in this process, so no grant can: it has "
			    "no_new_privs set, usually by an "
			    "agent's own sandbox. Run the command outside that sandbox, or ask an "
			    "owner to turn it off");
	if (optional_operand(in, 0) || !uid_is_marked(getuid()))
		return fail(in->cx, EPERM,
			    "a project's user runs 'useradm status'; an owner runs 'sudo useradm "
			    "status NAME'");
	return 0;
}

int status_ask_through_sudo(const struct invocation *in)
{
	const char *argv[] = {classic_sudo(), "-n", COMMAND_FILE, "status", NULL, NULL};
	const char **option = &argv[COUNT(argv) - 2];

	TRY(status_check_caller(in));
	if (has_option(in, OPTION_RECENT))
		*option = "--recent";
	else if (has_option(in, OPTION_JSON))
		*option = "--json";
	execv(argv[0], (char *const *)argv);
	return fail_errno(in->cx, "cannot run %s", argv[0]);
}

/* The latest of the last day, oldest first, each only once. */
static int recent_refusals(struct context *cx, const struct log_files *files, json_t *refusals)
{
	const char *since = clock_text(cx, clock_now() - DAY);
	struct records records = {.cx = cx, .since = since};
	struct words lines = {0};
	const char *line = NULL;
	int found = 0;

	NEED(since);
	TRY(records_add_open(&records, files));
	while ((found = records_next(&records, &line)) > 0)
		TRY(words_add(cx, &lines, copy_bytes(cx, line, strlen(line))));
	TRY(found);
	for (size_t i = lines.count; i > 0 && json_array_size(refusals) < MOST_REFUSALS; i--) {
		json_auto_t *record = record_parse(lines.items[i - 1]);
		bool wanted = same(document_text(record, "decision"), "deny") &&
			      !json_object_get(record, "by");

		for (size_t j = 0; wanted && j < json_array_size(refusals); j++)
			wanted = !same(document_text(json_array_get(refusals, j), "detail"),
				       document_text(record, "detail"));
		if (wanted && json_array_insert(refusals, 0, record) < 0)
			return fail_memory(cx);
	}
	return 0;
}

static int open_requests(struct context *cx, const struct status_sources *sources, json_t *requests)
{
	static const char *const states[ANSWER_COUNT] = {"waiting", "approved", "approved",
							 "denied"};

	for (size_t i = 0; i < sources->request_ids.count; i++) {
		struct approval item = {0};
		int result = approval_parse(cx, sources->request_ids.items[i], sources->requests[i],
					    &item);

		/* Whoever next opens the queue as root removes the damaged and the expired. */
		if (result == -EBADMSG || result == -EINVAL)
			continue;
		TRY(result);
		if (is_settled(&item) || has_expired(item.expires_at, clock_now()))
			continue;

		json_t *request = approval_json(cx, sources->project.name, &item);

		TRY(document_append(cx, requests, request));
		TRY(document_set(cx, request, "state", json_string(states[item.answer])));
	}
	return 0;
}

static int print_grants(struct context *cx, const struct project *project)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		bool first = true;

		for (size_t i = 0; i < project->grant_count; i++) {
			const struct grant *grant = &project->grants[i];

			if (grant->kind != kind || has_expired(grant->expires_at, clock_now()))
				continue;

			const char *line = grant_describe(cx, grant);

			NEED(line);
			if (first)
				say("  %s", rules_of(kind)->heading);
			say("    %s", line + strlen(kind_names[kind]) + 1);
			first = false;
		}
	}
	return 0;
}

static const char *command_of(struct context *cx, json_t *record)
{
	struct words argv = {0};

	return document_words(cx, json_object_get(record, "argv"), "argv", &argv) < 0
		       ? NULL
		       : quoted_words(cx, argv);
}

/* An agent would ask again for a grant that the very line has given since. */
static int print_offer(struct context *cx, const struct project *project, const char *offer)
{
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];
		struct verdict verdict = {
			.remedy = {.kind = grant->kind, .target = grant->target, .expired = grant}};

		TRY(words_add(cx, &verdict.remedy.values, grant->value));

		const char *line = verdict_allow_line(cx, project->name, &verdict);

		NEED(line);
		if (same(line, offer) && !has_expired(grant->expires_at, clock_now())) {
			say("    That has been granted since.");
			return 0;
		}
	}
	say("    An owner can run: %s", offer);
	return 0;
}

static int print_history(struct context *cx, const struct project *project, json_t *refusals,
			 json_t *requests)
{
	for (size_t i = 0; i < json_array_size(refusals); i++) {
		json_t *record = json_array_get(refusals, i);
		const char *command = command_of(cx, record);

		NEED(command);
		if (i == 0)
			say("Refused in the last day:");
		say("  %s %s", document_text(record, "event"),
		    *command ? command : document_text(record, "service"));
		say("    %s.", document_text(record, "detail"));
		if (*document_text(record, "allow"))
			TRY(print_offer(cx, project, document_text(record, "allow")));
	}
	for (size_t i = 0; i < json_array_size(requests); i++) {
		json_t *request = json_array_get(requests, i);
		const char *command = command_of(cx, request);

		NEED(command);
		if (i == 0)
			say("Requests (once one is approved, run its command again, exactly as "
			    "before):");
		say("  %s  %-8s  %s%s", document_text(request, "id"),
		    document_text(request, "state"),
		    same(document_text(request, "kind"), kind_names[KIND_NET]) ? "" : "sudo ",
		    command);
	}
	return 0;
}

static void print_egress(json_t *egress)
{
	json_t *denied = json_object_get(egress, "denied");
	size_t count = json_array_size(denied);

	if (count == 0)
		return;
	say_blank();
	say("Connections refused in the last day (%lld packets blocked since the rules were "
	    "loaded):",
	    json_integer_value(json_object_get(egress, "blocked_packets")));
	for (size_t i = count > MOST_REFUSALS ? count - MOST_REFUSALS : 0; i < count; i++) {
		json_t *item = json_array_get(denied, i);

		say("  %s.", document_text(item, "detail"));
		if (*document_text(item, "allow"))
			say("    An owner can run: %s", document_text(item, "allow"));
	}
}

static int print_text(struct context *cx, const struct project *project, json_t *refusals,
		      json_t *requests)
{
	static const char *const reach[NETWORK_COUNT] = {
		[NETWORK_NONE] = "your own localhost ports, and nothing else",
		[NETWORK_ALLOWLIST] = "your own localhost ports and what is listed here; no proxy "
				      "setting is needed",
		[NETWORK_INTERNET] =
			"the IPv4 internet and your own localhost ports, but not the LAN",
		[NETWORK_LEARN] = "the IPv4 internet and your own localhost ports, but not the "
				  "LAN; the names that you reach are recorded",
		[NETWORK_OPEN] = "any host",
	};
	const char *owners = project->owners.count ? joined(cx, project->owners, " or ") : "root";

	NEED(owners);
	say("You are %s, the user of project %s (%s).", project->user, project->name,
	    project_condition(project));
	say("You may:");
	say("  Do as you like in %s and /tmp, without sudo.", project->home);
	say("  Reach %s.", reach[project->network]);
	TRY(print_grants(cx, project));
	say("sudo refuses all else. Do not work around a refusal: pass its lines on to %s, and "
	    "wait with 'useradm status --wait'.",
	    owners);
	if (json_array_size(refusals) || json_array_size(requests))
		say_blank();
	return print_history(cx, project, refusals, requests);
}

int status_print(struct context *cx, const struct status_sources *sources)
{
	json_auto_t *refusals = json_array();
	json_auto_t *requests = json_array();
	json_auto_t *egress = json_object();
	json_t *object = sources->description;

	TRY(recent_refusals(cx, &sources->refusals, refusals));
	TRY(open_requests(cx, sources, requests));
	TRY(egress_describe(cx, &sources->egress, clock_text(cx, clock_now() - DAY),
			    sources->blocked_counts, egress));
	TRY(egress_withdraw_stale_offers(cx, &sources->project, egress));
	if (!object) {
		TRY(print_text(cx, &sources->project, refusals, requests));
		print_egress(egress);
		return 0;
	}
	TRY(document_set(cx, object, "refusals", json_incref(refusals)));
	TRY(document_set(cx, object, "requests", json_incref(requests)));
	TRY(document_set(cx, object, "egress", json_incref(egress)));
	return say_json(cx, json_incref(object));
}
