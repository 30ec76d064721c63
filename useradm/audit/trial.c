#include <pwd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/localhost.h"
#include "useradm/audit/probe.h"

bool is_running(const struct project *project)
{
	return project_is_running(project, clock_now());
}

bool has_route(const struct project *project, enum route route)
{
	if (route == ROUTE_SESSION)
		return is_running(project);
	return route == ROUTE_PLAIN || project_subids(project);
}

struct agent agent_for_user(const char *user)
{
	const struct passwd *account = getpwnam(user);

	return account ? agent_start(user, account->pw_uid, ROLE_PLAIN)
		       : agent_absent(user, ROLE_PLAIN, "there is no such user");
}

/* Returns whether it was refused. */
static bool try_by(const struct probe *probe, const struct trial *trial, enum route route)
{
	static const char *const manners[ROUTE_COUNT] = {"in a session", "without PAM",
							 "as a subuid without PAM",
							 "in a user namespace without PAM"};
	const char *how = manners[route];
	const char *fix =
		route >= ROUTE_SUBUID && trial->fix_for_range ? trial->fix_for_range : trial->fix;
	struct attempt attempt = trial->attempt;

	attempt.has_private_localhost =
		route == ROUTE_SESSION && project_is_private(probe->project);

	struct probe_result answer = agent_try(&probe->self->agents[route], &attempt);
	bool is_indirect = trial->attempt.action == ACTION_REPLACE &&
			   !same(answer.message, trial->attempt.path);

	if (answer.result == RESULT_REACHED)
		check_fail(probe->check, fix, "%s it can %s%s%s", how, trial->description,
			   is_indirect ? ", by way of " : "", is_indirect ? answer.message : "");
	else if (answer.result == RESULT_UNKNOWN)
		check_doubt(probe->check, "could not try %s: %s", how, answer.message);
	return answer.result == RESULT_REFUSED;
}

static void confirm(const struct probe *probe, const struct trial *trial)
{
	struct probe_result control = {.result = RESULT_REACHED};

	if (trial->control)
		control = agent_try(trial->control, trial->control_attempt ? trial->control_attempt
									   : &trial->attempt);
	/* With EROFS the file is there, and on this system not even root writes it. */
	if (control.result == RESULT_REACHED || control.error == EROFS)
		check_pass(probe->check);
	else
		check_doubt(probe->check, "no control: %s cannot %s either (%s)",
			    trial->control->user, trial->description, control.message);
}

/* The control comes last, or a target that went away after it would look like a refusal. */
int trial_run(const struct probe *probe, const struct trial *trial)
{
	bool was_refused = false;

	NEED(trial->description && trial->fix);
	for (enum route route = 0; route < ROUTE_COUNT; route++)
		if (has_route(probe->project, route) &&
		    (route == ROUTE_SESSION || !trial->is_for_sessions))
			was_refused |= try_by(probe, trial, route);
	if (was_refused)
		confirm(probe, trial);
	return 0;
}

int trial_on_path(const struct probe *probe, enum action action, const char *path,
		  struct agent *control, const char *lead)
{
	static const char *const verbs[] = {[ACTION_READ] = "read",
					    [ACTION_WRITE] = "write",
					    [ACTION_REPLACE] = "change",
					    [ACTION_CONNECT] = "connect to"};
	const char *word = path ? quoted(probe->cx, path) : NULL;
	/* Root could put a file where there is none, which would prove nothing. */
	struct attempt in_place = attempt_on(ACTION_WRITE, path);

	NEED(word && lead);
	return trial_run(
		probe,
		&(struct trial){.attempt = attempt_on(action, path),
				.description = format(probe->cx, "%s %s", verbs[action], word),
				.fix = format(probe->cx, "%s %s", lead, word),
				.control = control,
				.control_attempt = action == ACTION_REPLACE ? &in_place : NULL});
}

int trial_if_present(const struct probe *probe, enum action action, const char *path,
		     const char *lead)
{
	NEED(path);
	if (access(path, F_OK) < 0 && errno == ENOENT)
		return 0;
	return trial_on_path(probe, action, path, &probe->env->root, lead);
}
