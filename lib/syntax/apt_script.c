#include "lib/syntax/apt_script.h"

#define COMMAND_ENDS "\n;&|()`"
/* Quotes count as blanks, since agents wrap a whole line in eval '...'. */
#define BLANKS " \t\r'\"\\"
#define SHELL_WORDS "! { if then elif else while until do eval exec command"

/* Joins continued lines, and blanks out comments. */
static void clean_up(char *text)
{
	for (char *at = text; *at; at++) {
		if (starts_with(at, "\\\n"))
			memset(at, ' ', 2);
		else if (*at == '#' && (at == text || strchr(" \t\n;", at[-1])))
			memset(at, ' ', strcspn(at, "\n"));
	}
}

/* An option, an assignment, a variable or a number. */
static bool is_setting(const char *word)
{
	return strchr("-$" DIGITS, word[0]) || strchr(word, '=');
}

/* Sets apt's verb, or "". `is_run` is false if apt may be a mere argument, as of echo. */
static void read_command(struct words words, const char **verb, bool *is_run)
{
	size_t i = 0;

	*verb = "";
	*is_run = true;
	for (; i < words.count && !is_listed(APT_NAMES, basename(words.items[i])); i++)
		if (!is_setting(words.items[i]) &&
		    !is_listed("sudo xargs " WRAPPER_NAMES " " SHELL_WORDS,
			       basename(words.items[i])))
			*is_run = false;
	for (i++; i < words.count && !**verb; i++)
		if (!is_setting(words.items[i]) && !same(words.items[i - 1], "-t"))
			*verb = words.items[i];
}

int script_installs_after_update(struct context *cx, const char *text)
{
	char *rest = format(cx, "%s", text);
	bool has_update = false;

	NEED(rest);
	clean_up(rest);
	while (rest) {
		/* What follows is another branch of a `case`. */
		bool ends_branch = starts_with(rest + strcspn(rest, COMMAND_ENDS), ";;");
		const char *command = strsep(&rest, COMMAND_ENDS);
		struct words words = {0};
		const char *verb = NULL;
		bool is_run = false;

		if (strstr(command, "apt"))
			TRY(words_split(cx, command, BLANKS, &words));
		read_command(words, &verb, &is_run);
		if (has_update && is_run && same(verb, "install"))
			return 1;
		has_update = !ends_branch && (has_update || same(verb, "update"));
	}
	return 0;
}
