/* The path of one command, in four stages: parse, decide, verify, execute. Only the decision can
 * allow. Each later step can only refuse, and a failure anywhere is a refusal. */
#include <sodium.h>

#include "lib/base/text.h"
#include "lib/host/slice.h"
#include "lib/os/run.h"
#include "lib/os/vsock.h"
#include "lib/store/state.h"
#include "sudo_plugin/call.h"

int call_load(struct call *call)
{
	const struct project *project = &call->policy.project;

	TRY(policy_load_for_user(call->cx, call->user, call->uid, &call->policy));
	TRY(policy_unseal(call->cx, &call->policy, &call->key, &call->password));
	return verdict_if_stopped(call->cx, project, clock_now(), &call->verdict);
}

int call_evaluate(struct call *call, bool will_wait)
{
	struct verdict *verdict = &call->verdict;
	const char *why = NULL;

	*verdict = (struct verdict){0};
	call->offer = (struct offer){0};
	call->argv = call->typed;
	call->request_id = NULL;

	/* Parse: who calls, with which of sudo's options, and how much. */
	int refused = call_load(call);

	if (refused == 0)
		refused = refuse_options(call);
	if (refused == 0)
		refused = refuse_size(call->cx, call->typed, verdict);
	if (refused)
		return refused < 0 ? refused : 0;
	/* Before the decider inherits them. */
	if (call->limits.count == 0)
		TRY(limits_restore(call, &call->limits));

	TRY(call_decide(call, will_wait));
	if (!verdict_allows(verdict))
		return 0;

	/* Verify. Its {path} arguments follow last of all, so that they are not held while we wait.
	 */
	TRY(verify_files(call->cx, &call->policy, &verdict->plan, &why));
	if (!why)
		return 0;
	call->request_id = NULL;
	return refuse_as_unsafe(call->cx, call->policy.project.name, why, verdict);
}

static struct record record_of(const struct call *call, const char *event)
{
	const char *name = call->policy.project.name;
	bool is_shadow = is_shadow_call(call->argv);

	return (struct record){.uid = call->uid,
			       .project = name ? name : call->user,
			       .event = is_shadow && same(event, "sudo") ? "shadow" : event,
			       .allowed = verdict_allows(&call->verdict),
			       .is_probe = call->verdict.reason == REASON_BUILT_IN,
			       .argv = words_from(call->argv, is_shadow),
			       .target = call->target.name,
			       .call = call->id,
			       .request = call->request_id};
}

static int log_decision(struct call *call)
{
	struct record record = record_of(call, "sudo");

	record.reason = reason_name(call->verdict.reason);
	record.detail = call->verdict.detail;
	record.allow_line = call->offer.allow_line;
	/* `sudo env TOKEN=x cmd` must not put the token in the log. */
	if (call->verdict.reason == REASON_ENVIRONMENT)
		record.argv.count = 1;
	return log_write(call->cx, &record);
}

static void warn(const struct call *call)
{
	const char *text = visible(call->cx, call->cx->error);

	call->print(SUDO_CONV_ERROR_MSG, "useradm: %s\n", text ? text : "out of memory");
}

void call_fail(struct call *call, int result)
{
	enum reason reason = REASON_BROKEN;

	if (result == -EKEYREJECTED)
		reason = REASON_PASSWORD;
	if (result == -ERANGE)
		reason = REASON_LIMIT;
	verdict_broken(call->cx, &call->verdict, reason);
	call->offer = (struct offer){0};
	call->request_id = NULL;
}

void call_refuse(struct call *call)
{
	struct words lines = {0};
	const char *allow_line = call->offer.allow_line ? call->offer.allow_line : "";

	if (verdict_explain(call->cx, &call->verdict, allow_line, call->request_id, &lines) < 0)
		warn(call);

	bool is_logged = log_decision(call) == 0;

	(void)caller_rejoin(call);
	for (size_t i = 0; i < lines.count; i++)
		call->print(SUDO_CONV_ERROR_MSG, "%s\n", lines.items[i]);
	if (!is_logged)
		warn(call);
}

/* A prompt or a lock may take minutes, in which an owner can revoke; so evaluate again after. */
static int wait_for_needs(struct call *call)
{
	bool needs_password = call->verdict.plan.auth == AUTH_PASSWORD;

	if (!needs_password && call->verdict.plan.locks.count == 0)
		return 0;
	if (needs_password)
		TRY(password_demand(call));
	TRY(locks_await(call));
	TRY(call_evaluate(call, false));
	if (needs_password || !verdict_allows(&call->verdict) ||
	    call->verdict.plan.auth != AUTH_PASSWORD)
		return 0;
	/* The grant has just changed, or apt's real package has a stricter one. */
	close_fd(&call->turn);
	TRY(password_demand(call));
	TRY(locks_await(call));
	return call_evaluate(call, false);
}

static int execute(struct call *call, struct words descriptors, struct execution *out)
{
	const struct plan *plan = &call->verdict.plan;
	char random[8];

	TRY(slice_leave(call->cx, call->uid, 0));
	/* Any other command is the project's to steer, and keeps the session's filter. */
	if (VSOCK_CAN_RESTORE && call->session_view >= 0 && (plan->host_user || plan->is_bridge) &&
	    vsock_may_exist())
		TRY(vsock_restore(call));
	randombytes_buf(random, sizeof(random));
	NEED(call->id = to_hex(call->cx, random, sizeof(random)));
	if (plan->kind == KIND_APT &&
	    (call->packages_before = open(DPKG_STATUS, O_RDONLY | O_CLOEXEC)) < 0)
		return fail_errno(call->cx, "cannot open " DPKG_STATUS);
	TRY(execution_build(call, descriptors, out));
	if (call->verdict.reason == REASON_APPROVED)
		TRY(approval_spend(call));
	/* An agent's hook asks this after every command, and would fill the log. */
	if (call->verdict.reason == REASON_BUILT_IN && words_have(call->argv, "--recent"))
		return 0;
	return log_decision(call);
}

static int check(struct call *call, struct execution *out)
{
	struct words descriptors = {0};

	TRY(caller_leave(call));
	TRY(call_evaluate(call, true));
	if (verdict_allows(&call->verdict))
		TRY(wait_for_needs(call));
	TRY(bind_paths(call->cx, &call->policy, &call->target, &call->verdict, &descriptors));
	if (verdict_allows(&call->verdict))
		return execute(call, descriptors, out);
	close_fd(&call->turn);
	return call->offer.leaves_request ? approval_request(call) : 0;
}

bool call_check(struct call *call, struct execution *out)
{
	int result = check(call, out);

	if (result < 0)
		call_fail(call, result);
	call->running = result == 0 && verdict_allows(&call->verdict);
	if (call->running)
		return true;
	close_fd(&call->turn);
	call_refuse(call);
	return false;
}

/* Logs the packages that an apt call has brought in. */
static int record_packages(struct call *call)
{
	SCOPED_FD before = take_fd(&call->packages_before);
	const char *lines = "";

	if (before >= 0)
		TRY(decider_report(call, format(call->cx, "packages=%s", call->id), before,
				   &lines));
	return *lines ? log_append(call->cx, call->uid, LOG_INSTALLED, lines) : 0;
}

void call_finish(struct call *call, int wait_status, int error)
{
	int status = shell_status(wait_status);
	struct record record = record_of(call, "exit");

	/* First, so that no other project's packages are counted as ours. */
	bool is_recorded = record_packages(call) == 0;

	close_fd(&call->turn);
	if (!is_recorded)
		warn(call);
	if (error) {
		status = 1;
		errno = error;
		(void)fail_errno(call->cx, "cannot start the command");
		warn(call);
	}
	record.exit_status = &status;
	if (!record.is_probe && log_write(call->cx, &record) < 0)
		warn(call);
}
