/* decide uid=UID as=USER cwd=DIR ppid=PID wait=yes|no [assign=NAME=]... [watch=WHAT]... --
 * COMMAND... decide uid=UID grants=|packages=CALL|policy=
 *
 * The sudo plugin runs this for all but the plainest commands, in the host's view, with the
 * caller's directory as its input. It prints one message: a struct decision.
 *
 * It gives up root at once, and keeps only the right to read. With that it loads the state and the
 * guards, and looks up the program. Then it forks. The child has the project's rights and no more:
 * it reads the command by the guards and the catalogue, decides, and words the refusal. So its
 * advice can tell the project nothing that files' permissions hide from it. The parent
 * verifies the plan that the child sends it.
 */
#include "lib/model/decision.h"
#include "lib/os/file.h"
#include "lib/os/walk.h"
#include "lib/store/state.h"
#include "useradm/advice/advice.h"
#include "useradm/decider/apt_update.h"
#include "useradm/decider/offer.h"
#include "useradm/decider/reports.h"
#include "useradm/decider/start.h"
#include "useradm/decider/verifier.h"
#include "useradm/util/config.h"

enum { ADVICE_TIMEOUT = 20 };

/* `settings` are the arguments before "--". */
static int read_question(struct context *cx, struct words settings, struct words command,
			 struct question *out)
{
	*out = (struct question){command, .target = words_value(settings, "as"), .asks_apt = true,
				 .will_wait = words_have(settings, "wait=yes")};
	for (size_t i = 0; i < settings.count; i++) {
		const char *setting = settings.items[i];

		if (starts_with(setting, "assign="))
			TRY(words_add(cx, &out->assignments, setting + strlen("assign=")));
		if (starts_with(setting, "watch="))
			TRY(words_add(cx, &out->watched, setting + strlen("watch=")));
	}
	return out->target && command.count ? 0
					    : fail(cx, EINVAL, "there is no command to decide on");
}

static bool has_unrated_shadow(const struct project *project)
{
	for (size_t i = 0; i < project->grant_count; i++)
		if (project->grants[i].kind == KIND_SHADOW && !project->grants[i].rated)
			return true;
	return false;
}

/* A shadow's plan has only files to verify, and the plugin does that before it runs any. So no
 * second process is needed, but for the arguments under a grant that 0.1.0 stored. What is not
 * allowed is looked at only to keep a hole from being offered.
 */
static int verify_shadow(struct context *cx, const struct policy *policy,
			 const struct inquiry *inquiry, struct findings *out)
{
	if (inquiry->plan.has_unrated_grant && has_unrated_shadow(&policy->project))
		return verify_remotely(cx, policy, inquiry, out);
	walk_is_callers = true;
	return inquiry->is_allowed ? 0 : verify_plan(cx, policy, inquiry, out);
}

/* `trouble` says why there can be no rating, or is NULL. */
static int word_refusal(struct adviser *adviser, const char *trouble, struct decision *out)
{
	struct verdict advised = out->verdict;
	struct context *cx = adviser->cx;

	alarm(ADVICE_TIMEOUT);
	walk_is_callers = true;
	if (!trouble && verdict_needs_advice(&advised) && advise(adviser, &advised) < 0)
		trouble = cx->error;
	/* Nobody is asked to agree to what has no rating. */
	if (trouble && verdict_needs_advice(&out->verdict)) {
		advised = out->verdict;
		verdict_withdraw(&advised);
		TRY(verdict_add(cx, &advised,
				" (no request was left, as it could not be rated: %s)", trouble));
	}
	out->offer.leaves_request = advised.approvable;
	/* An approval that was given already holds, whatever the advice. */
	advised.approvable = out->verdict.approvable;
	out->verdict = advised;
	NEED(out->offer.allow_line =
		     verdict_allow_line(cx, adviser->policy->project.name, &advised));
	return remedy_describe(cx, &advised.remedy, &out->offer.stores);
}

/* Returns 1 in the parent, which has nothing to print. */
static int answer(struct context *cx, struct words argv, struct decision *out)
{
	struct systemd *systemd = NULL;
	struct words settings = {argv.items, 0};
	struct request_files requests = {0};
	struct config config = {0};
	const char *trouble = NULL;
	struct policy policy;
	struct question question;
	struct parsed parsed;

	TRY(give_up_root(cx, argv, &systemd));
	while (settings.count < argv.count && !same(argv.items[settings.count], "--"))
		settings.count++;

	const char *call = words_value(settings, "packages");
	const char *cwd = words_value(settings, "cwd");

	if (call)
		return report_packages(cx, STDIN_FILENO, call, &out->report);
	TRY(policy_load(cx, (struct lookup){.uid = geteuid()}, &policy));
	if (words_value(settings, "policy"))
		return report_policy(cx, &policy, &out->report);
	if (settings.count == argv.count)
		return report_grants(cx, &policy.project, &out->report);
	TRY(read_question(cx, settings, words_from(argv, settings.count + 1), &question));
	TRY(question_parse(cx, &policy, question, &parsed));
	TRY(request_files_read(cx, policy.project.uid, &parsed, &requests));
	/* An admin's files may be root's alone. A mistake in them must stop no granted command. */
	if (config_load(cx, &config) < 0 || catalogue_read_local(cx) < 0)
		NEED(trouble = format(cx, "%s", cx->error));

	bool is_shadow = is_shadow_call(question.argv);
	bool needs_verifier = !is_shadow || has_unrated_shadow(&policy.project);
	int is_parent = needs_verifier ? verifier_start(cx, &policy, systemd) : give_up_reading(cx);

	if (is_parent)
		return is_parent;
	TRY(evaluate_parsed(cx, &policy, &parsed, is_shadow ? verify_shadow : verify_remotely,
			    &out->verdict));
	out->argv = parsed.question.argv;
	TRY(paths_as_words(cx, out->verdict.plan.paths, &out->paths));
	if (verdict_allows(&out->verdict))
		return 0;

	struct adviser adviser = {cx,
				  &policy,
				  parsed.question,
				  .cwd = cwd && cwd[0] == '/' ? cwd : NULL,
				  .directory = STDIN_FILENO,
				  .is_strict = config.is_strict,
				  .skips_units = true};

	TRY(word_refusal(&adviser, trouble, out));
	TRY(offer_describe(cx, &policy.project, &config, &parsed, out));

	/* `sudo -l` only asks, and is told the truth. */
	const char *caller = question.will_wait ? words_value(settings, "ppid") : NULL;

	return update_with_install(cx, &policy.project, requests, caller, out);
}

int main(int argc, char *argv[])
{
	/* Never freed: the child must not end the parent's connection to systemd. */
	static struct context cx;
	struct decision result = {0};
	struct content message;

	closefrom(STDERR_FILENO + 1);

	int outcome = answer(&cx, words_view(argc > 0 ? argv + 1 : NULL), &result);

	if (outcome > 0)
		return 0;
	if (outcome < 0)
		result = (struct decision){.error = cx.error[0] ? cx.error : "out of memory"};
	return message_write(&cx, decision_fields, &result, &message) < 0 ||
	       file_write_all(&cx, STDOUT_FILENO, "the answer", message) < 0;
}
