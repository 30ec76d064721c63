#include "lib/model/verdict.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"

const char *reason_name(enum reason reason)
{
	static const char *const names[REASON_COUNT] = {
		[REASON_BROKEN] = "broken",
		[REASON_GRANTED] = "granted",
		[REASON_BUILT_IN] = "built-in",
		[REASON_APPROVED] = "approved",
		[REASON_OWNER] = "owner",
		[REASON_NO_GRANT] = "no-grant",
		[REASON_ARGUMENT] = "argument",
		[REASON_EXPIRED] = "grant-expired",
		[REASON_GUARD] = "guard",
		[REASON_SHELL] = "shell",
		[REASON_PROGRAM] = "program",
		[REASON_TARGET] = "target",
		[REASON_OPTION] = "sudo-option",
		[REASON_ENVIRONMENT] = "environment",
		[REASON_PATH] = "path",
		[REASON_UNSAFE] = "unsafe",
		[REASON_APPROVAL] = "needs-approval",
		[REASON_PASSWORD] = "password",
		[REASON_LIMIT] = "limit",
		[REASON_DISABLED] = "disabled",
		[REASON_PROJECT_EXPIRED] = "project-expired",
		[REASON_CALLER] = "caller",
		[REASON_HOME] = "home",
		[REASON_VIEW] = "view",
		[REASON_NETWORK] = "network",
	};

	return names[reason];
}

void verdict_allow(struct verdict *verdict, enum reason reason)
{
	*verdict =
		(struct verdict){.outcome = OUTCOME_ALLOW, .reason = reason, .plan = verdict->plan};
}

int verdict_deny(struct context *cx, struct verdict *verdict, enum reason reason,
		 const char *template, ...)
{
	va_list arguments;

	*verdict = (struct verdict){.reason = reason, .plan = verdict->plan};
	va_start(arguments, template);
	verdict->detail = format_list(cx, template, arguments);
	va_end(arguments);
	NEED(verdict->detail);
	return 0;
}

int verdict_add(struct context *cx, struct verdict *verdict, const char *template, ...)
{
	va_list arguments;

	va_start(arguments, template);
	const char *addition = format_list(cx, template, arguments);
	va_end(arguments);

	NEED(addition && (addition = format(cx, "%s%s", verdict->detail, addition)));
	verdict->detail = addition;
	return 0;
}

void verdict_broken(struct context *cx, struct verdict *verdict, enum reason reason)
{
	const char *detail = format(cx, "%s", cx->error);

	*verdict = (struct verdict){.reason = reason, .detail = detail ? detail : "out of memory"};
}

int verdict_if_stopped(struct context *cx, const struct project *project, int64_t now,
		       struct verdict *verdict)
{
	const char *name = project->name;

	if (project->phase != PHASE_READY)
		TRY(verdict_deny(cx, verdict, REASON_BROKEN, "%s is being added or removed", name));
	else if (!project->enabled)
		TRY(verdict_deny(cx, verdict, REASON_DISABLED,
				 "%s is disabled; an owner can run 'sudo useradm enable %s'", name,
				 name));
	else if (has_expired(project->expires_at, now))
		TRY(verdict_deny(
			cx, verdict, REASON_PROJECT_EXPIRED,
			"%s has expired; an owner can run 'sudo useradm set %s expires never'",
			name, name));
	else
		return 0;
	return 1;
}

int verdict_explain(struct context *cx, const struct verdict *verdict, const char *allow_line,
		    const char *request_id, struct words *out)
{
	const char *detail = visible(cx, verdict->detail ? verdict->detail : "refused");
	bool has_offer = request_id || (allow_line && *allow_line);

	NEED(allow_line && detail);
	if (verdict->instead) {
		TRY(words_add(cx, out, format(cx, "useradm: %s. Run it this way:", detail)));
		TRY(words_add(cx, out, format(cx, "    %s", verdict->instead)));
		if (has_offer)
			TRY(words_add(cx, out, "Or an owner can allow it as it is:"));
	} else {
		TRY(words_add(cx, out,
			      format(cx, "useradm: %s%s", detail,
				     has_offer ? ". An owner can allow it:" : "")));
	}
	if (request_id)
		TRY(words_add(cx, out,
			      format(cx, "    %s  sudo useradm approve %s",
				     verdict->approvable ? "once:  " : "1 hour:", request_id)));
	if (*allow_line)
		TRY(words_add(cx, out, format(cx, "    always:  %s", allow_line)));
	if (*allow_line && verdict->remedy.scope)
		TRY(words_add(cx, out, format(cx, "             (%s)", verdict->remedy.scope)));
	if (request_id)
		TRY(words_add(cx, out, "To wait for the answer: useradm status --wait"));
	return 0;
}
