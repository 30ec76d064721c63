/* Options have exact names only. They may stand anywhere before "--", or before the command of
 * `start`. */
#include <stdio.h>

#include <stdlib.h>

#include "lib/base/nearest.h"
#include "useradm/cli/cli.h"

static const struct {
	const char *name;
	const char *value; /* NULL for a flag */
	const char *help;
	const char *letter;
	bool repeats;
} options[OPTION_COUNT] = {
	[OPTION_HELP] = {"--help", .help = "show this", .letter = "-h"},
	[OPTION_VERSION] = {"--version", .help = "show the version"},
	[OPTION_JSON] = {"--json", .help = "print JSON"},
	[OPTION_OWNER] = {"--owner", "USER", .help = "who may enter; default: whoever ran sudo",
			  .repeats = true},
	[OPTION_NETWORK] = {"--network", "MODE",
			    .help = "internet (default), learn, allowlist, none or open"},
	[OPTION_UID] = {"--uid", "N", .help = "use this uid, not the next free one"},
	[OPTION_REMOTE] = {"--remote", "URL",
			   .help = "clone it; fetch and push use the owner's credentials"},
	[OPTION_HOST_CHECKOUT] = {"--host-checkout", "DIR",
				  .help = "share the owner's work tree, which is less safe"},
	[OPTION_FROM] = {"--from", "DIR", .help = "copy that checkout or directory as it is now"},
	[OPTION_INCLUDE] = {"--include", "PATH", .help = "copy this too, though git ignores it",
			    .repeats = true},
	[OPTION_SET] = {"--set", "KEY=VALUE", .help = "give it a setting, as 'set' does",
			.repeats = true},
	[OPTION_PROGRAM] = {"--program", "PATH", .help = "the program of a shadow or a tool"},
	[OPTION_HEADER] = {"--header", "NAME",
			   .help = "what carries an API's key, if not authorization"},
	[OPTION_FORCE] = {"--force",
			  .help = "go on although a project has processes, or cannot be saved"},
	[OPTION_PURGE] = {"--purge", .help = "keep nothing"},
	[OPTION_PRUNE] = {"--prune", .help = "remove what the profile does not have"},
	[OPTION_AUTH] = {"--auth", "HOW", .help = "none (default), password or approve"},
	[OPTION_FOR] = {"--for", "TIME", .help = "expire after, say, 90m, 2h or 7d"},
	[OPTION_AS] = {"--as", "USER", .help = "the user to run as, if not root"},
	[OPTION_SECRET] = {"--secret", "ENV=KEY", .help = "give the command a secret in a variable",
			   .repeats = true},
	[OPTION_STDIN] = {"--stdin", .help = "let the command read the project's input"},
	[OPTION_UNSAFE] = {"--unsafe", .help = "accept the hole that a refusal named"},
	[OPTION_ALL] = {"--all", .help = "every project; for a secret, each of yours that has it"},
	[OPTION_ROTATE] = {"--rotate", .help = "replace the password, and lift a lock-out"},
	[OPTION_FOLLOW] = {"--follow", .help = "go on printing as more comes", .letter = "-f"},
	[OPTION_ALWAYS] = {"--always", .help = "store a grant for it"},
	[OPTION_DENIED] = {"--denied", .help = "refusals only"},
	[OPTION_DRY_RUN] = {"--dry-run", .help = "print the plan, and change nothing"},
	[OPTION_SINCE] = {"--since", "WHEN",
			  .help = "log: 2h or '2031-01-31 09:00'; diff, take: a snapshot, or copy"},
	[OPTION_RADIUS] = {"--radius", .help = "list what a compromise would reach"},
	[OPTION_RATINGS] = {"--ratings", .help = "only look for unsafe grants"},
	[OPTION_DRIFT] = {"--drift", .help = "compare the machine with the baseline"},
	[OPTION_ACCEPT] = {"--accept", .help = "store the machine as it is as the baseline"},
	[OPTION_PERIMETER] = {"--perimeter", .help = "test the firewall outside, as root"},
	[OPTION_TARGET] = {"--target", "IP:PORT", .help = "also try this host", .repeats = true},
	[OPTION_RECORD] = {"--record", .help = "keep the result for 'list', as the timer does"},
	[OPTION_NAME] = {"--name", "NAME", .help = "the project's name, if not the directory's"},
	[OPTION_TASK] = {"--task", "TASK", .help = "work in a work tree and branch of that name"},
	[OPTION_DETACH] = {"--detach", .help = "leave it running, and return at once",
			   .letter = "-d"},
	[OPTION_GRACE] = {"--grace", "TIME", .help = "wait that long, say 30s, before SIGKILL"},
	[OPTION_STAT] = {"--stat", .help = "only the warnings, branches and files"},
	[OPTION_FULL] = {"--full", .help = "also show binary data and very long changes"},
	[OPTION_OUTPUT] = {"--output", "FILE", .help = "write a bundle or a patch of that name"},
	[OPTION_WAIT] = {"--wait", .help = "return when an owner answers a request"},
	[OPTION_TIMEOUT] = {"--timeout", "DURATION", .help = "stop waiting after, say, 90s or 10m"},
	[OPTION_RECENT] = {"--recent", .help = "only the requests and latest refusals, as JSON"},
	[OPTION_HOOK] = {"--hook", .help = "act as a hook of Claude Code or Codex"},
	[OPTION_INTERFACE] = {"--interface", "NAME",
			      .help = "the router's interface towards this machine"},
};

static int find_option(const char *typed, size_t length)
{
	for (int i = 0; i < OPTION_COUNT; i++)
		if ((strlen(options[i].name) == length && starts_with(typed, options[i].name)) ||
		    (options[i].letter && same(typed, options[i].letter)))
			return i;
	return -1;
}

bool takes_next_word(const char *word)
{
	int found = find_option(word, strlen(word));

	return found >= 0 && options[found].value;
}

static int refuse_option(struct context *cx, const char *typed)
{
	const char *names[OPTION_COUNT];

	NEED(typed);
	for (int i = 0; i < OPTION_COUNT; i++)
		names[i] = options[i].name;
	return fail_usage(
		cx, "there is no option '%.80s'%s", typed,
		nearest_or(cx, (struct words){names, starts_with(typed, "--") ? OPTION_COUNT : 0},
			   typed,
			   "see --help (a command of your own goes after '--', or in quotes)"));
}

static int read_option(struct invocation *in, size_t *at)
{
	const char *typed = in->typed.items[*at];
	const char *equals = strchrnul(typed, '=');
	const char *value = *equals ? equals + 1 : NULL;
	int found = find_option(typed, (size_t)(equals - typed));

	if (found < 0)
		return refuse_option(in->cx, copy_bytes(in->cx, typed, (size_t)(equals - typed)));
	if (value && !options[found].value)
		return fail_usage(in->cx, "%s takes no value", options[found].name);
	if (!value && options[found].value && !(value = in->typed.items[++*at]))
		return fail_usage(in->cx, "%s needs a value: %s", typed, options[found].value);
	if (value && in->options[found].count && !options[found].repeats)
		return fail_usage(in->cx, "%s may be given only once", options[found].name);
	if (!value)
		return words_add(in->cx, &in->options[found], "");

	size_t more =
		continuation_length(in, (enum option)found, value, words_from(in->typed, *at + 1));

	for (; more > 0; more--)
		NEED(value = format(in->cx, "%s %s", value, in->typed.items[++*at]));
	return words_add(in->cx, &in->options[found], value);
}

int arguments_parse(struct words typed, struct invocation *in)
{
	in->typed = typed;
	for (size_t at = 0; at < typed.count; at++) {
		const char *word = typed.items[at];

		if (same(word, "--"))
			return words_extend(in->cx, &in->command, words_from(typed, at + 1));
		if (word[0] == '-' && word[1] && !strchr(DIGITS, word[1]))
			TRY(read_option(in, &at));
		else if (!in->verb)
			in->verb = word;
		else if (same(in->verb, "start"))
			return words_extend(in->cx, &in->command, words_from(typed, at));
		else
			TRY(words_add(in->cx, &in->operands, word));
	}
	return 0;
}

int arguments_fit(const struct verb *verb, struct invocation *in)
{
	for (int i = 0; i < OPTION_COUNT; i++)
		if (in->options[i].count && !is_listed(verb->options, options[i].name))
			return fail_usage(in->cx, "%s has no option %s; see 'useradm %s --help'",
					  verb->name, options[i].name, verb->name);
	if (!verb->takes_command)
		TRY(words_extend(in->cx, &in->operands, in->command));
	if (in->operands.count > verb->max_operands)
		return fail_usage(in->cx, "'%.80s' is one word too many; usage: useradm %s %s",
				  in->operands.items[verb->max_operands], verb->name,
				  verb->synopsis);
	if (in->operands.count == 0 && verb->min_operands && starts_with(verb->synopsis, "NAME") &&
	    !same(verb->name, "add-project"))
		return fail_usage(
			in->cx, "name a project, or '.' for this checkout's; usage: useradm %s %s",
			verb->name, verb->synopsis);
	if (in->operands.count < verb->min_operands)
		return fail_usage(in->cx, "something is missing; usage: useradm %s %s", verb->name,
				  verb->synopsis);
	return 0;
}

int options_repeat(const struct invocation *in, const char *names, struct words *out)
{
	for (int i = 0; i < OPTION_COUNT; i++) {
		for (size_t j = 0; is_listed(names, options[i].name) && j < in->options[i].count;
		     j++) {
			TRY(words_add(in->cx, out, options[i].name));
			if (options[i].value)
				TRY(words_add(in->cx, out, in->options[i].items[j]));
		}
	}
	return 0;
}

void help_options(const char *names)
{
	for (int i = 0; i < OPTION_COUNT; i++) {
		char form[40];

		if (!is_listed(names, options[i].name))
			continue;
		(void)snprintf(form, sizeof(form), "%s%s%s %s",
			       options[i].letter ? options[i].letter : "",
			       options[i].letter ? ", " : "", options[i].name,
			       options[i].value ? options[i].value : "");
		printf("  %-20s %s\n", form, options[i].help);
	}
}

const char *invoking_user(void)
{
	const char *name = getenv("SUDO_USER");

	return name && *name ? name : "root";
}
