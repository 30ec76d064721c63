#include "useradm/decider/calling_shell.h"

#include <linux/major.h>
#include <sys/sysmacros.h>

#include "lib/os/ancestor.h"
#include "lib/os/file.h"
#include "lib/syntax/apt_script.h"

#define SHELL_NAMES "sh ash bash dash fish ksh zsh"

/* The shell, its subshells, and wrappers such as timeout between it and sudo. */
enum { MOST_ANCESTORS = 6, LONGEST_TEXT = MIB };

/* Returns 1 if it has read /proc/PID/NAME, which must lead to a regular file. That is looked at
 * before it is opened, as opening a FIFO or a device could wait or have an effect. */
static int read_process(struct context *cx, pid_t pid, const char *name, struct content *out)
{
	const char *path = format(cx, "/proc/%d/%s", pid, name);
	struct stat status;

	NEED(path);

	SCOPED_FD place = open(path, O_PATH | O_CLOEXEC);

	if (place < 0 || fstat(place, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	NEED(path = format(cx, "/proc/self/fd/%d", place));

	SCOPED_FD file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int result = file < 0 ? -EACCES : file_read_fd(cx, file, name, LONGEST_TEXT, out);

	return result == -ENOMEM ? result : result == 0;
}

/* The script's name or the text of -c; NULL if the shell reads its input. */
static const char *first_operand(struct words argv, bool *is_text)
{
	for (size_t i = 1; i < argv.count; i++) {
		const char *word = argv.items[i];
		bool is_short = !starts_with(word, "--");

		if (word[0] != '-' && word[0] != '+')
			return word;
		if (is_short && strchr(word, 'c'))
			*is_text = true;
		if (is_short ? strpbrk(word, "oO") != NULL
			     : is_listed("--rcfile --init-file", word))
			i++;
	}
	return NULL;
}

/* By the shell's own descriptor, since its name means something else in our view and directory.
 * bash keeps it at 255, zsh at 11, and the others at 10. */
static int read_script(struct context *cx, pid_t pid, struct content *out)
{
	static const char *const descriptors[] = {"fd/255", "fd/10", "fd/11"};
	int found = 0;

	for (size_t i = 0; found == 0 && i < COUNT(descriptors); i++)
		found = read_process(cx, pid, descriptors[i], out);
	return found;
}

static int reads_terminal(struct context *cx, pid_t pid)
{
	const char *path = format(cx, "/proc/%d/fd/0", pid);
	struct stat status;

	NEED(path);
	return stat(path, &status) == 0 && S_ISCHR(status.st_mode) &&
	       major(status.st_rdev) != MEM_MAJOR;
}

static int read_shell(struct context *cx, pid_t pid, struct words argv, enum sequel *out)
{
	bool is_text = false;
	const char *operand = first_operand(argv, &is_text);
	struct content text = content_of(operand && is_text ? operand : "");
	int found = 0;

	if (!operand) {
		TRY(found = reads_terminal(cx, pid));
		if (found) {
			*out = SEQUEL_TERMINAL;
			return 0;
		}
		TRY(read_process(cx, pid, "fd/0", &text));
	} else if (!is_text) {
		TRY(read_script(cx, pid, &text));
	}
	TRY(found = script_installs_after_update(cx, text.bytes));
	if (found)
		*out = SEQUEL_INSTALL;
	return 0;
}

int calling_shell_sequel(struct context *cx, pid_t pid, enum sequel *out)
{
	struct words shell = {0};

	*out = SEQUEL_UNKNOWN;
	for (int depth = 0; depth < MOST_ANCESTORS && *out == SEQUEL_UNKNOWN; depth++) {
		struct words argv = {0};
		struct ancestor ancestor;
		int found = ancestor_read(cx, pid, &ancestor);

		if (found <= 0)
			return found;
		TRY(ancestor_add_words(cx, pid, "cmdline", &argv));
		/* A subshell has closed the script, so we go on to the shell that it is a copy of.
		 * What started that one has another text. */
		if (argv.count == 0 || (shell.count && !words_equal(argv, shell)))
			return 0;

		const char *name = basename(argv.items[0] + (argv.items[0][0] == '-'));

		if (is_listed(SHELL_NAMES, name)) {
			shell = argv;
			TRY(read_shell(cx, pid, argv, out));
		} else if (!is_listed(WRAPPER_NAMES, name)) {
			return 0;
		}
		pid = ancestor.parent;
	}
	return 0;
}
