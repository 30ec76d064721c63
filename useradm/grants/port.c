/* `port` grants. */
#include "useradm/grants/port.h"

#include <netinet/in.h>

#include "lib/base/clock.h"
#include "lib/host/listeners.h"
#include "lib/host/localhost.h"
#include "lib/host/port_claims.h"
#include "lib/os/file.h"
#include "useradm/cli/output.h"
#include "useradm/grants/grants.h"

static int normalize(struct context *cx, const struct policy *policy, const char *typed,
		     const char **out)
{
	struct port_map map;

	(void)policy;
	TRY(port_map_parse(cx, typed, &map));
	NEED(*out = format(cx, "%u:%u", map.machine, map.project));
	return 0;
}

static int validate(struct context *cx, const struct policy *policy, struct grant *grant,
		    struct risks *out)
{
	const struct project *project = &policy->project;
	struct port_map map;

	out->depends_on_project = true;
	TRY(port_map_parse(cx, grant->value, &map));
	if (map.project == GATEWAY_PORT)
		return fail(cx, EINVAL, "port %d of a private localhost is useradm's own",
			    GATEWAY_PORT);
	if (project->name[0] == '@')
		return fail(cx, EINVAL, "a port of the machine leads to one project; name that");
	if (!project_is_private(project))
		return fail(cx, EINVAL,
			    "%s shares the machine's localhost, so its ports are there already; "
			    "first run 'sudo useradm set %s localhost private'",
			    project->name, project->name);
	return 0;
}

/* A port of the machine leads to one place. */
static bool replaces(const char *value, const char *old)
{
	return strncmp(value, old, strcspn(value, ":") + 1) == 0;
}

static bool had_grant(const struct project *before, const char *value)
{
	for (size_t i = 0; before && i < before->grant_count; i++)
		if (before->grants[i].kind == KIND_PORT && same(before->grants[i].value, value) &&
		    !has_expired(before->grants[i].expires_at, clock_now()))
			return true;
	return false;
}

int ports_check_clashes(struct context *cx, const struct state *state,
			const struct project *project, const struct project *before)
{
	struct port_claims claims = {0};

	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];
		struct port_map map;

		if (grant->kind != KIND_PORT || has_expired(grant->expires_at, clock_now()) ||
		    had_grant(before, grant->value))
			continue;
		TRY(port_map_parse(cx, grant->value, &map));
		if (!claims.count)
			TRY(port_claims_of(cx, state, &claims));

		const struct port_claim *rival =
			port_claims_rival(claims, map.machine, project->uid);
		const char *cause = rival ? port_claim_text(cx, rival) : "";

		NEED(cause);
		if (rival)
			return fail(cx, EADDRINUSE,
				    "cannot give %s the machine's port %u: %s; choose another "
				    "number%s",
				    project->name, map.machine, cause,
				    rival->grant ? ", or revoke that" : "");
	}
	return 0;
}

bool port_grant_is_void(const struct project *project, const struct grant *grant)
{
	return grant->kind == KIND_PORT && !project_is_private(project);
}

int ports_drop_void(struct context *cx, struct project *project, struct words *out)
{
	size_t kept = 0;

	for (size_t i = 0; i < project->grant_count; i++) {
		if (port_grant_is_void(project, &project->grants[i]))
			TRY(words_add(cx, out, project->grants[i].value));
		else
			project->grants[kept++] = project->grants[i];
	}
	project->grant_count = kept;
	return 0;
}

int ports_check_pair(struct context *cx, struct words values)
{
	if (values.count != 2 || !is_spelled(values.items[0], DIGITS, DIGITS) ||
	    !is_spelled(values.items[1], DIGITS, DIGITS))
		return 0;
	return fail_usage(cx, "for one grant write %.5s:%.5s, and for two %.5s:%.5s %.5s:%.5s",
			  values.items[0], values.items[1], values.items[0], values.items[0],
			  values.items[1], values.items[1]);
}

/* A port that another project has published without a grant is given up by itself. */
static int warn_of_holders(struct context *cx, const struct project *project, struct grant *grants,
			   size_t count)
{
	struct listeners machine = {0};
	SCOPED_FD diag = listeners_open(cx);

	TRY(diag);
	TRY(listeners_read(cx, diag, IPPROTO_TCP, &machine));
	for (size_t i = 0; i < count; i++) {
		struct port_map map;

		TRY(port_map_parse(cx, grants[i].value, &map));

		const struct listener *holder =
			listeners_at_localhost(listeners_on(machine, map.machine), AF_UNSPEC);

		if (holder && holder->uid != project->uid)
			warn("the machine's port %u is in use; it leads to %s once it is free",
			     map.machine, project->name);
	}
	return 0;
}

const struct kind_rules port_rules = {
	.sample = "8080:3000 (the machine's port, then the project's)",
	.heading = "Have an owner's browser reach your ports (THEIR PORT:YOURS):",
	.options = "",
	.normalize = normalize,
	.validate = validate,
	.replaces = replaces,
	.warn = warn_of_holders,
};
