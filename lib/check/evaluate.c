#include "lib/check/evaluate.h"

#include "lib/base/text.h"
#include "lib/check/apt.h"
#include "lib/check/installed.h"

/* More than an owner can be expected to read before approving. */
enum { MAX_APPROVABLE_SIZE = 4 * KIB };

/* By its name, as the machine may have the program in another directory. */
static bool is_shielded(const struct command *command)
{
	for (size_t i = 0; i < command->guards.count; i++) {
		struct words programs = command->guards.items[i].shielded;

		for (size_t j = 0; j < programs.count; j++)
			if (same(basename(programs.items[j]), basename(command->request.name)))
				return true;
	}
	return false;
}

static int decide_one(struct context *cx, const struct project *project,
		      const struct command *command, struct verdict *out)
{
	const struct request *request = &command->request;

	if (command->is_relative) {
		TRY(verdict_deny(cx, out, REASON_PROGRAM,
				 "sudo takes no relative path such as '%.200s'; give a bare name "
				 "or a full path",
				 request->name));
		out->argument = request->name;
		return 0;
	}
	TRY(decide_command(cx, project, command->guards, request, out));
	out->plan.is_shielded = out->plan.kind == KIND_RUN && is_shielded(command);
	if (out->reason == REASON_NO_GRANT || out->reason == REASON_ARGUMENT)
		return refuse_env_assignments(cx, request, out);
	return 0;
}

/* The decide stage. It looks at nothing but its arguments. */
static int decide(struct context *cx, const struct project *project, const struct parsed *parsed,
		  struct verdict *out)
{
	const struct command *whole = &parsed->whole;
	struct words argv = parsed->question.argv;

	*out = (struct verdict){0};

	int refused = refuse_size(cx, argv, out);

	if (refused == 0)
		refused = refuse_assignments(cx, parsed->question.assignments, out);
	if (refused)
		return refused < 0 ? refused : 0;
	if (is_shadow_call(argv) && !is_word(whole->request.name))
		return verdict_deny(cx, out, REASON_PROGRAM, "'%.80s' is no name for a shadow",
				    whole->request.name);
	if (is_shadow_call(argv))
		return decide_shadow(cx, project, whole->guards, &whole->request, out);
	TRY(decide_one(cx, project, whole, out));

	/* Unless a grant names env itself, `env VAR=x CMD` is decided, and run, as CMD. */
	if (!parsed->env_length || verdict_allows(out) || out->reason == REASON_APPROVAL)
		return 0;
	refused =
		refuse_assignments(cx, (struct words){argv.items + 1, parsed->env_length - 1}, out);
	if (refused)
		return refused < 0 ? refused : 0;
	return decide_one(cx, project, &parsed->inner, out);
}

static int refuse_objection(struct context *cx, const char *project, const struct findings *found,
			    struct verdict *verdict)
{
	const char *program = verdict->plan.argv.items[0];
	const char *why = found->why ? found->why : "";

	switch (found->objection) {
	case OBJECTION_ABSENT:
		TRY(verdict_deny(cx, verdict, REASON_PROGRAM, "%.200s: command not found",
				 program));
		verdict->argument = program;
		return 0;
	case OBJECTION_OWN_UNIT:
		return verdict_deny(cx, verdict, REASON_UNSAFE,
				    "useradm's own units are never granted");
	case OBJECTION_INIT_SCRIPT:
		return verdict_deny(cx, verdict, REASON_UNSAFE,
				    "%s may not run that init script as root: %s. Ask an owner to "
				    "change that, or to run the command",
				    project, why);
	default:
		break;
	}
	if (verdict->remedy.values.count == 0)
		return refuse_as_unsafe(cx, project, why, verdict);
	verdict_withdraw(verdict);
	verdict->rating = "unsafe";
	return verdict_add(cx, verdict, ": %s", why);
}

static void set_argv(struct parsed *parsed, struct words argv)
{
	parsed->question.argv = parsed->whole.request.argv = argv;
	parsed->inner.request.argv = words_from(argv, parsed->env_length);
}

/* A package that is installed needs no grant, and is kept from apt, which would upgrade it. */
static int decide_without_installed(struct context *cx, const struct project *project,
				    struct parsed *parsed, struct verdict *verdict)
{
	struct words typed = parsed->question.argv;
	struct words installed = {0};
	struct words versions = {0};
	struct words argv = {0};
	bool is_past_verb = false;

	TRY(installed_operands(cx, verdict, &installed, &versions));
	if (installed.count == 0)
		return 0;
	if (installed.count == apt_operands(&verdict->plan).count) {
		const char *list = joined(cx, versions, ", ");

		NEED(list);
		return verdict_say_only(
			cx,
			format(cx,
			       "already installed: %s. apt was not run; an upgrade needs a grant",
			       list),
			verdict);
	}
	for (size_t i = 0; i < typed.count; i++) {
		if (!is_past_verb || !words_have(installed, typed.items[i]))
			TRY(words_add(cx, &argv, typed.items[i]));
		is_past_verb = is_past_verb || same(typed.items[i], "install");
	}
	set_argv(parsed, argv);
	return decide(cx, project, parsed, verdict);
}

/* Decides on the command as if it named the packages that apt would really install. What runs stays
 * as it was typed, as an alias may select a version. */
static int decide_real_packages(struct context *cx, const struct project *project,
				struct parsed *parsed, const struct findings *found,
				struct verdict *verdict)
{
	struct words typed = verdict->plan.argv;
	struct words argv = {0};

	for (size_t i = 0; i < parsed->question.argv.count; i++)
		if (i <= parsed->env_length ||
		    !words_have(found->aliases, parsed->question.argv.items[i]))
			TRY(words_add(cx, &argv, parsed->question.argv.items[i]));
	TRY(words_extend(cx, &argv, found->others));
	set_argv(parsed, argv);
	TRY(decide(cx, project, parsed, verdict));

	const char *real = joined(cx, found->others, "', '");
	const char *alias = joined(cx, found->aliases, "', '");
	/* An alias or a package could be spelled like an option's value. */
	int is_named = apt_plan_names(cx, &verdict->plan, found->others);

	TRY(is_named);
	NEED(real && alias);
	if (!is_named)
		return verdict_deny(cx, verdict, REASON_NO_GRANT,
				    "apt would install '%s'; ask for it by that name", real);
	verdict->plan.argv = typed;
	if (verdict_allows(verdict))
		return 0;
	if (found->aliases.count)
		return verdict_add(cx, verdict, " (apt takes '%s' to mean '%s')", alias, real);
	return verdict_add(cx, verdict, " (apt would install '%s')", real);
}

int evaluate_parsed(struct context *cx, const struct policy *policy, struct parsed *parsed,
		    verifier *verify, struct verdict *out)
{
	const struct question *question = &parsed->question;
	const struct project *project = &policy->project;
	struct words typed = question->argv;
	struct findings found = {0};

	TRY(decide(cx, project, parsed, out));
	TRY(decide_without_installed(cx, project, parsed, out));
	if (!verdict_allows(out) && !out->approvable)
		return 0;
	TRY(words_extend(cx, &out->plan.watched, question->watched));

	/* apt's answer counts only once its locks are free. */
	bool is_early = question->will_wait && verdict_allows(out) && out->plan.locks.count;
	struct inquiry inquiry = {out->plan, out->remedy.values.count > 0,
				  question->asks_apt && !is_early, verdict_allows(out)};

	TRY(verify(cx, policy, &inquiry, &found));
	if (found.objection != OBJECTION_NONE)
		return refuse_objection(cx, project->name, &found, out);
	if (found.argv.count)
		out->plan.argv = found.argv;
	if (found.others.count)
		TRY(decide_real_packages(cx, project, parsed, &found, out));
	else
		parsed->question.argv = typed;
	if (words_size(question->argv) > MAX_APPROVABLE_SIZE)
		out->approvable = false;
	return 0;
}

int evaluate(struct context *cx, const struct policy *policy, struct question *question,
	     struct verdict *out)
{
	struct parsed parsed;

	TRY(question_parse(cx, policy, *question, &parsed));
	TRY(evaluate_parsed(cx, policy, &parsed, verify_plan, out));
	question->argv = parsed.question.argv;
	return 0;
}
