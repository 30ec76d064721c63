/* useradm enter */
#include <security/pam_appl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "lib/base/locations.h"
#include "lib/store/state.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"
#include "useradm/git/git.h"
#include "useradm/session/session.h"
#include "useradm/session/terminal.h"
#include "useradm/session/visit.h"
#include "useradm/tools/tools.h"

/* The gate's lines are printable already. Nothing in our PAM service asks a question. */
static int converse(int count, const struct pam_message **messages, struct pam_response **responses,
		    void *spoke)
{
	for (int i = 0; i < count; i++) {
		if (messages[i]->msg_style != PAM_ERROR_MSG &&
		    messages[i]->msg_style != PAM_TEXT_INFO)
			return PAM_CONV_ERR;
		(void)fprintf(stderr, "%s\n", messages[i]->msg);
		*(bool *)spoke = true;
	}
	*responses = calloc((size_t)count, sizeof(**responses));
	return *responses ? PAM_SUCCESS : PAM_BUF_ERR;
}

static int run(struct context *cx, struct launch *launch)
{
	struct words command = launch->errand->command;

	/* Had an edit to PAM's files left the gate out, there would be no private view. */
	if (!pam_getenv(launch->pam, "USERADM_PATH"))
		return fail(cx, EPERM,
			    "the PAM service 'useradm' did not run pam_useradm.so; remove "
			    "/etc/pam.d/useradm");
	/* Only now, as the gate may have started netd. */
	if (launch->errand->adopts_orphans && prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) < 0)
		return fail_errno(cx, "cannot keep track of the command's processes");
	NEED(launch->shell = account_shell(cx, launch->project));
	launch->argv = command;
	launch->program = command.count ? command.items[0] : launch->shell;
	if (command.count == 0)
		TRY(words_add(cx, &launch->argv, format(cx, "-%s", basename(launch->shell))));

	int status = terminal_find() < 0 ? run_direct(cx, launch) : run_relayed(cx, launch);

	TRY(status);
	if (streams_finish(cx, launch->streams) == 0)
		return status;
	warn("%s", cx->error);
	return status ? status : EXIT_FAILURE;
}

/* PAM loads every module of the service "other" too, though it runs none. Our directory has none.
 */
const char *pam_directory(void)
{
	bool is_replaced = access("/etc/pam.d/useradm", F_OK) == 0 || errno != ENOENT;

	return is_replaced ? NULL : OUR_PAM_DIR;
}

/* A search by name reads the whole state. The owner of the usual home is a guess at the uid, which
 * counts only if the state gives that uid this name. */
static int load_policy(struct context *cx, const char *name, struct policy *out)
{
	const char *home = format(cx, HOME_DIR "/" USER_PREFIX "%s", name);
	struct stat status;

	NEED(home);
	if (is_project_name(name) && lstat(home, &status) == 0 &&
	    policy_load(cx, (struct lookup){.uid = status.st_uid}, out) == 0 &&
	    same(out->project.name, name))
		return 0;
	return policy_load(cx, (struct lookup){.name = name}, out);
}

int session_enter(struct context *cx, const char *name, const struct errand *errand)
{
	bool gate_spoke = false;
	struct pam_conv conversation = {converse, &gate_spoke};
	pam_handle_t *pam = NULL;
	__attribute__((cleanup(streams_close))) struct streams streams = NO_STREAMS;
	SCOPED_VISIT visit = NO_VISIT;
	struct policy policy;
	int result = EXIT_CANNOT_ENTER;

	TRY(load_policy(cx, name, &policy));
	/* So that the session's first `git status` need not ask for the owner's patterns. */
	TRY(checkout_refresh(cx, &policy.project));
	if (mirrors_drop_expired(cx, &policy.project) < 0)
		warn("%s", cx->error);
	tools_prepare(&policy, NULL);
	account_remember(&policy.project);
	TRY(streams_open(cx, policy.project.uid, &streams));
	if (errand->companion)
		TRY(visit_begin(cx, policy.project.uid, errand->companion, &visit));

	int status = pam_start_confdir("useradm", policy.project.user, &conversation,
				       pam_directory(), &pam);

	if (status == PAM_SUCCESS)
		status = pam_set_item(pam, PAM_RUSER, invoking_user());
	if (status == PAM_SUCCESS)
		status = pam_acct_mgmt(pam, 0);
	if (status == PAM_SUCCESS &&
	    variables_load_machine(cx, policy.project.user, &conversation, pam) < 0) {
		(void)pam_end(pam, PAM_ABORT);
		return -EIO;
	}
	if (status == PAM_SUCCESS)
		status = pam_open_session(pam, 0);
	visit_end(&visit);
	if (status == PAM_SUCCESS) {
		result = run(cx, &(struct launch){.project = &policy.project,
						  .run = become_and_run,
						  .errand = errand,
						  .pam = pam,
						  .streams = &streams});
		/* The command has run; nothing here may replace its exit status. */
		status = pam_close_session(pam, 0);
	} else if (!gate_spoke) {
		result = fail(cx, EPERM,
			      "PAM gave no session for %s (%s); if pam_useradm.so is missing, "
			      "reinstall the package",
			      policy.project.user, pam_strerror(pam, status));
	}
	if (pam)
		(void)pam_end(pam, status);
	return result;
}

int verb_enter(struct invocation *in)
{
	return session_enter(in->cx, operand(in, 0), &(struct errand){.command = in->command});
}
