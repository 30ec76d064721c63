/* Asking the decider about a command. */
#include "lib/base/locations.h"
#include "sudo_plugin/call.h"

static int add_settings(struct context *cx, const char *key, struct words values,
			struct words *argv)
{
	/* An assignment's value may be a secret, and does not matter. */
	for (size_t i = 0; i < values.count; i++) {
		const char *value = values.items[i];
		int length = (int)(same(key, "assign") ? strcspn(value, "=") + 1 : strlen(value));

		TRY(words_add(cx, argv, format(cx, "%s=%.*s", key, length, value)));
	}
	return 0;
}

/* A bridge starts as root, so it must be our own host side, which becomes the host user. */
static bool is_own_bridge(const struct plan *plan)
{
	return plan->host_user && plan->argv.count > 2 && same(plan->argv.items[0], HOST_FILE) &&
	       same(plan->argv.items[2], plan->host_user);
}

/* The decider is trusted, and this is no second decision. It only keeps one that has been led
 * astray from giving anything to a project that has no grant for that user, and no repository. */
static bool is_plausible(const struct call *call, const struct verdict *verdict)
{
	const struct project *project = &call->policy.project;
	const char *host_user = project_host_user(project);
	const struct plan *plan = &verdict->plan;
	bool is_shadow = is_shadow_call(call->typed);
	struct request request = {plan->argv, .program = plan->argv.items[0],
				  .target = call->target.name};

	if (is_shadow != (plan->host_user != NULL) ||
	    (is_shadow && (!host_user || !same(plan->host_user, host_user))))
		return false;
	if (plan->is_bridge && !is_own_bridge(plan))
		return false;
	if (plan->is_bridge && (project->remote || project->checkout || project->source))
		return true;
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];
		bool is_for_sudo = kind_is_command(grant->kind) && grant->kind != KIND_SHADOW &&
				   grant->kind != KIND_PUSH && same(grant->target, request.target);
		enum kind as_host_user = plan->is_bridge ? KIND_REPO : KIND_SHADOW;

		if ((is_shadow ? grant->kind == as_host_user : is_for_sudo) &&
		    !has_expired(grant->expires_at, clock_now()))
			return true;
	}
	/* echo stands in for an apt that has nothing to do. */
	return !verdict_allows(verdict) ||
	       (!plan->environment.count &&
		(built_in_program(&request) || same(request.program, ECHO_FILE)));
}

int decider_ask(struct call *call, struct words watched, bool will_wait)
{
	const char *cwd = words_value(call->user_info, "cwd");
	const char *parent = words_value(call->user_info, "ppid");
	const struct verdict *verdict = &call->verdict;
	struct context *cx = call->cx;
	struct words arguments = {0};
	struct decision decision;
	struct content output;

	TRY(words_add(cx, &arguments, format(cx, "as=%s", call->target.name)));
	TRY(words_add(cx, &arguments, format(cx, "cwd=%s", cwd ? cwd : "")));
	TRY(words_add(cx, &arguments, format(cx, "ppid=%s", parent ? parent : "0")));
	TRY(words_add(cx, &arguments, will_wait ? "wait=yes" : "wait=no"));
	TRY(add_settings(cx, "assign", call->assignments, &arguments));
	TRY(add_settings(cx, "watch", watched, &arguments));
	TRY(words_add(cx, &arguments, "--"));
	TRY(words_extend(cx, &arguments, call->typed));
	TRY(decider_run(cx, call->uid, arguments, call->directory, &output));
	TRY(decision_read(cx, output, &decision));
	call->verdict = decision.verdict;
	call->offer = decision.offer;
	call->argv = decision.argv;
	if ((verdict_allows(verdict) || verdict->approvable) && !is_plausible(call, verdict))
		return fail(cx, EPROTO, "the grants have just changed; run the command again");
	return 0;
}

int decider_report(struct call *call, const char *subject, int input, const char **out)
{
	struct words lines;

	TRY(decider_list(call->cx, call->uid, subject, input, &lines));
	NEED(*out = joined(call->cx, lines, "\n"));
	return 0;
}
