/* The ways in which scripts and agents habitually call sudo. */
#include "lib/base/locations.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/check/guard_stock.h"
#include "useradm/advice/advice.h"

/* The first use with that role, if the program does nothing else that needs root. */
static const struct use *find_use(const struct usage *usage, unsigned role)
{
	const struct use *found = NULL;

	for (size_t i = 0; i < usage->count; i++) {
		if (usage->uses[i].roles & (ARG_USER | ARG_DIRECTORY))
			return NULL;
		if (!found && (usage->uses[i].roles & role) && usage->uses[i].words.count)
			found = &usage->uses[i];
	}
	return found;
}

/* "a && b" as "sudo a && sudo b". Only advice: nothing here is ever run. */
static int direct_form(const struct adviser *adviser, const char *script, const char **out)
{
	struct text line = {.cx = adviser->cx};
	struct words words = {0};
	bool at_start = true;

	if (!is_spelled(script, ALNUM " /", ALNUM " \t&;_-+./:,@=~"))
		return 0;
	TRY(words_split(adviser->cx, script, " \t", &words));
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		text_add(&line, i ? " " : "");
		/* A granted command runs in /, wherever its caller is. */
		if (at_start && same(word, "cd"))
			return 0;
		/* No program does what these do. */
		if (at_start && !is_listed("export umask set", word)) {
			text_add(&line, sudo_words(adviser));
			text_add(&line, " ");
		}
		text_add(&line, word);
		at_start = ends_with(word, "&&") || ends_with(word, ";");
		if (strcspn(word, "&;") + 2 < strlen(word))
			return 0;
	}
	NEED(*out = text_end(&line));
	return 0;
}

static int advise_on_shell(const struct adviser *adviser, const char *script,
			   struct verdict *verdict)
{
	const char *shell = adviser->typed.items[0];
	const char *advice = adviser->rating.place_advice;

	TRY(verdict_deny(adviser->cx, verdict, REASON_SHELL,
			 "%s may not run the shell '%s' as %s; give each command to sudo by itself",
			 adviser->policy->project.name, shell, adviser->question.target));
	verdict->argument = shell;
	TRY(direct_form(adviser, script, &verdict->instead));
	if (advice && !verdict->instead)
		TRY(verdict_add(adviser->cx, verdict, "; %s", advice));
	else if (!verdict->instead)
		TRY(verdict_add(
			adviser->cx, verdict,
			", or ask an owner to review it, and to do it outside the project"));
	return 1;
}

/* The guards that every project has, with or without a grant. */
static int load_own_guards(struct context *cx, struct guards *out)
{
	NEED(out->items = allocate(cx, KIND_COUNT, sizeof(*out->items)));
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		if (kind_has_own_guard(kind))
			TRY(stock_guard_load(cx, kind_names[kind], &out->items[out->count++]));
	return 0;
}

static bool needs_own_sudo(struct guards guards, const char *name)
{
	const char *program = NULL;

	for (size_t i = 0; i < guards.count; i++)
		if (guard_command_for(&guards.items[i], name, &program))
			return true;
	return is_listed("sh bash dash", name);
}

/* Behind a wrapper, an approval would get round a guard. The wrapper needs no root. */
static int advise_on_wrapper(const struct adviser *adviser, struct line command,
			     struct verdict *verdict)
{
	struct context *cx = adviser->cx;
	struct words typed = adviser->typed;
	struct guards guards = {0};

	TRY(load_own_guards(cx, &guards));
	for (size_t i = typed.count - command.count; i < typed.count; i++) {
		if (!needs_own_sudo(guards, basename(typed.items[i])))
			continue;

		const char *outer = quoted_words(cx, (struct words){typed.items, i});
		const char *inner = quoted_words(cx, words_from(typed, i));
		const char *sudo = sudo_words(adviser);

		NEED(outer && inner && sudo);
		TRY(verdict_deny(cx, verdict, REASON_SHELL, "%s may not run '%s' by way of '%s'",
				 adviser->policy->project.name, typed.items[i], typed.items[0]));
		verdict->argument = typed.items[0];
		NEED(verdict->instead = format(cx, "%s %s %s", outer, sudo, inner));
		return 1;
	}
	return 0;
}

int advise_on_wrapper_or_shell(const struct adviser *adviser, struct verdict *verdict)
{
	const struct usage *usage = &adviser->rating.usage;
	const struct use *script = find_use(usage, ARG_SHELL);
	const struct use *command = find_use(usage, ARG_COMMAND);
	const char *rating = verdict->rating;
	int advised = 0;

	if (is_shadow_call(adviser->question.argv) || verdict->remedy.expired)
		return 0;
	if (path_same_program(adviser->argv.items[0], COMMAND_FILE)) {
		bool is_status = adviser->argv.count > 1 && same(adviser->argv.items[1], "status");

		TRY(verdict_deny(
			adviser->cx, verdict, REASON_CALLER, "%s may not run useradm as root; %s",
			adviser->policy->project.name,
			is_status ? "run 'useradm status' without sudo or a name"
				  : "an owner runs that in their own terminal, outside the "
				    "project"));
		advised = 1;
	} else if (script && (usage->form->input == INPUT_CODE || !script->option)) {
		advised = advise_on_shell(adviser, script->words.items[0].text, verdict);
	} else if (command && !command->option && !usage->form->unsafe) {
		advised = advise_on_wrapper(adviser, command->words, verdict);
	}
	verdict->rating = rating;
	return advised;
}
