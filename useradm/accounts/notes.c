#include "useradm/accounts/notes.h"
#include "lib/os/file.h"

#include <stdio.h>

#include "useradm/cli/output.h"
#include "useradm/util/fsuid.h"

#define BEGIN \
	"<!-- BEGIN useradm: add-project rewrites this block; write your own notes outside it " \
	"-->\n"
#define END "<!-- END useradm -->\n"
#define TEMPORARY ".useradm-draft"

static const char block[] = BEGIN
	"## Where you are\n\n"
	"You run as a project's own Unix user, set up by useradm. Your home and /tmp are yours. "
	"Root,\n"
	"the owner's files and credentials, other projects and parts of the network are out of "
	"reach\n"
	"on purpose.\n\n"
	"- Run `useradm status` to see what you may do, and what was refused lately.\n"
	"- Install toolchains in your home (`~/.local`). For a system package, run\n"
	"  `sudo apt-get install -y NAME`; if it is refused, the owner gets a request.\n"
	"- When something is refused, do not work around it. Show the person you work for the "
	"lines\n"
	"  that were printed. `useradm status --wait --timeout 10m` returns when they answer.\n"
	"  Exit status 0 means approved, so run the same command again; 1 means denied, and 2 no\n"
	"  answer yet.\n" END;

/* A block that has lost its end is left alone, since the rest of the file may be someone's notes.
 */
static const char *with_block(struct context *cx, const char *text)
{
	const char *begin = strstr(text, "<!-- BEGIN useradm");
	const char *end = begin ? strstr(begin, END) : NULL;

	if (end)
		return format(cx, "%.*s%s%s", (int)(begin - text), text, block, end + strlen(END));
	return begin ? text : format(cx, "%s%s%s", block, *text ? "\n" : "", text);
}

/* Returns 0 for a link, a pipe or anything else that is not plain text of the project's own. */
static int read_notes(struct context *cx, int directory, const char *name, struct content *out)
{
	SCOPED_FD fd =
		openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	*out = content_of("");
	if (fd < 0)
		return errno == ENOENT;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > MIB)
		return 0;
	TRY(file_read_fd(cx, fd, name, MIB, out));
	return strlen(out->bytes) == out->length;
}

static int write_notes(struct context *cx, int directory, const char *name, const char *text,
		       bool is_temporary)
{
	const char *target = is_temporary ? name : TEMPORARY;

	if (!is_temporary)
		TRY(file_remove(cx, directory, TEMPORARY));

	SCOPED_FD fd = openat(directory, target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_errno(cx, "cannot write %s in the home", name);
	TRY(file_write_all(cx, fd, name, content_of(text)));
	if (!is_temporary && (fsync(fd) < 0 || renameat(directory, TEMPORARY, directory, name) < 0))
		return fail_errno(cx, "cannot write %s in the home", name);
	return 1;
}

static int sync_file(struct context *cx, int home, const char *directory_name, const char *name,
		     bool is_temporary)
{
	if (mkdirat(home, directory_name, 0700) < 0 && errno != EEXIST && errno != EACCES)
		return fail_errno(cx, "cannot make %s in the home", directory_name);

	SCOPED_FD directory = openat(home, directory_name, DIRECTORY_FLAGS);
	struct content old;
	int is_plain = directory < 0 || faccessat(directory, ".", W_OK, AT_EACCESS) < 0
			       ? 0
			       : read_notes(cx, directory, name, &old);

	if (is_plain <= 0)
		return is_plain;

	const char *text = with_block(cx, old.bytes);

	NEED(text);
	if (same(text, old.bytes))
		return 0;
	return write_notes(cx, directory, name, text, is_temporary);
}

static int sync_both(struct context *cx, int home, const struct project *project, bool is_temporary)
{
	SCOPED_FSUID fsuid = {0};

	TRY(fsuid_take(cx, fsuid_of_project(project), &fsuid));

	int claude = sync_file(cx, home, ".claude", "CLAUDE.md", is_temporary);

	TRY(claude);

	int codex = sync_file(cx, home, ".codex", "AGENTS.md", is_temporary);

	return codex < 0 ? codex : claude || codex;
}

/* What a project does to its home must not stop the command, which may be one that restricts it. */
int notes_sync(struct context *cx, int home, const struct project *project, bool is_temporary)
{
	int result = sync_both(cx, home, project, is_temporary);

	if (result >= 0 || is_temporary)
		return result;
	warn("the notes for agents in %s were not renewed: %s", project->home, cx->error);
	return 0;
}
