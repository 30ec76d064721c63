/* useradm allow */
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/check/evaluate.h"
#include "useradm/cli/output.h"
#include "useradm/grants/grants.h"
#include "useradm/grants/port.h"
#include "useradm/grants/slips.h"
#include "useradm/grants/tidy.h"
#include "useradm/transaction/change.h"
#include "useradm/util/quantity.h"

static int check_options_apply(const struct invocation *in, enum kind kind)
{
	for (size_t i = 0; i < kind_option_count; i++)
		if (has_option(in, kind_options[i].option) && !kind_takes(kind, &kind_options[i]))
			return fail_usage(in->cx, "%s means nothing for a grant of kind %s",
					  kind_options[i].name, kind_names[kind]);
	return 0;
}

static int read_options(const struct invocation *in, struct grant *grant)
{
	const char *auth_name = option_value(in, OPTION_AUTH);
	int auth = auth_name ? name_index(auth_names, AUTH_COUNT, auth_name) : AUTH_NONE;
	struct target target = {.name = "root"};

	TRY(check_options_apply(in, grant->kind));
	if (auth < 0)
		return fail_usage(in->cx, "--auth is none, password or approve, not '%.40s'",
				  auth_name);
	if (has_option(in, OPTION_AS))
		TRY(target_find(in->cx, option_value(in, OPTION_AS), &target));
	if (has_option(in, OPTION_FOR)) {
		TRY(parse_lifetime(in->cx, option_value(in, OPTION_FOR), &grant->expires_at));
		grant->expires_at += clock_now();
	}
	grant->auth = (enum auth)auth;
	grant->target = target.name;
	grant->program = option_value(in, OPTION_PROGRAM);
	grant->header = option_value(in, OPTION_HEADER);
	grant->takes_input = has_option(in, OPTION_STDIN);
	grant->secrets = in->options[OPTION_SECRET];
	return 0;
}

/* What follows the = is not repeated, in case it is the secret itself. */
int grant_check_secrets(struct context *cx, const struct project *project, struct words mappings)
{
	for (size_t i = 0; i < mappings.count; i++) {
		const char *key = strchrnul(mappings.items[i], '=');
		const char *variable =
			copy_bytes(cx, mappings.items[i], (size_t)(key - mappings.items[i]));

		NEED(variable);
		if (!*key || !is_variable_name(variable))
			return fail_usage(cx, "--secret takes ENV=KEY: a variable's name, and the "
					      "name of a secret");
		if (!words_value(project->secrets, key + 1))
			return fail(cx, ENOENT,
				    "--secret %s= names no secret of %s; make it first with "
				    "'useradm secret set %s KEY'",
				    variable, project->name, project->name);
	}
	return 0;
}

/* `run /bin/ls docs` would otherwise grant two programs, and not the command that was meant. */
static int check_quoting(struct context *cx, struct words values)
{
	for (size_t i = 1; i < values.count; i++) {
		if (values.items[i][0] == '/' || strchr(values.items[i], ' '))
			continue;

		const char *whole = joined(cx, values, " ");

		NEED(whole && (whole = quoted(cx, whole)));
		return fail_usage(
			cx, "a command and its arguments are one value, so quote them: %s", whole);
	}
	return 0;
}

int allow_read(const struct invocation *in, struct grant *terms, struct words *values)
{
	TRY(parse_kind(in->cx, operand(in, 1), &terms->kind));
	TRY(read_options(in, terms));
	TRY(tidy_split_all(in->cx, terms->kind, words_from(in->operands, 2), values));
	if (terms->kind == KIND_PORT)
		return ports_check_pair(in->cx, *values);
	return rules_of(terms->kind)->is_command_line ? check_quoting(in->cx, *values) : 0;
}

int allow_tidy(struct context *cx, struct origin origin, struct grant *terms, struct words values,
	       bool *drops_path)
{
	for (size_t i = 0; i < values.count; i++) {
		int result = tidy_value(cx, origin, terms->kind, &values.items[i]);

		/* The value is not repeated, as a URL may hold a password. */
		if (result < 0)
			return fail(cx, EINVAL, "cannot allow that %s grant: %s",
				    kind_names[terms->kind], cx->error);
		*drops_path = *drops_path || result;
	}
	return terms->program ? tidy_path(cx, origin, &terms->program) : 0;
}

void explain_allow(void)
{
	say("Kinds, each with a sample value:");
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		say("  %-7s  %s", kind_names[kind], rules_of(kind)->sample);
	say("A word of a run pattern is a literal, {a|b}, {int}, {int:1-9}, {word}, {ref},");
	say("{text} or {path:/dir}; [word] is optional, and word... repeats.");
}

static int allow(struct invocation *in, const void *unused)
{
	SCOPED_CHANGE change = NO_CHANGE;
	struct grant terms = {0};
	struct words values = {0};
	struct words shared = {0};
	struct words stored = {0};
	const char *caveat = "";
	bool drops_path = false;

	(void)unused;
	TRY(allow_read(in, &terms, &values));

	const struct kind_rules *rules = rules_of(terms.kind);

	TRY(change_begin(in, operand(in, 0), &change));
	TRY(grant_check_secrets(in->cx, change.project, terms.secrets));
	TRY(allow_tidy(in->cx, origin_of_command(change.project), &terms, values, &drops_path));
	TRY(state_shared(in->cx, &change.state, &shared));

	struct grant *grants = allocate(in->cx, values.count, sizeof(*grants));

	NEED(grants);
	for (size_t i = 0; i < values.count; i++) {
		struct grant grant = terms;

		grant.value = values.items[i];
		TRY(grant_store(in->cx, shared, change.project, &grant,
				has_option(in, OPTION_UNSAFE)));
		TRY(words_add(in->cx, &stored, grant_describe(in->cx, &grant)));
		grants[i] = grant;
		if (!*caveat && rules->caveat)
			caveat = rules->caveat(change.project, &grant);
	}

	TRY(ports_check_clashes(in->cx, &change.state,
				&(struct project){.name = change.project->name,
						  .uid = change.project->uid,
						  .grants = grants,
						  .grant_count = values.count},
				NULL));

	const char *list = joined(in->cx, stored, ", ");
	int changed = list ? change_commit(&change) : -ENOMEM;

	TRY(changed);
	TRY(change_report(&change, changed,
			  format(in->cx, "%s %s: %s%s", change.project->name,
				 changed ? "now has" : "already has", list, caveat)));
	if (drops_path)
		warn(WHOLE_HOST);
	if (warn_of_slips(in, terms.kind, values) < 0)
		warn("cannot look for slips: %s", in->cx->error);
	if (rules->warn && rules->warn(in->cx, change.project, grants, values.count) < 0)
		warn("cannot tell whether that is enough: %s", in->cx->error);
	return 0;
}

int verb_allow(struct invocation *in)
{
	return change_retrying(allow, in, NULL);
}
