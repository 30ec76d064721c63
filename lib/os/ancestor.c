#include "lib/os/ancestor.h"

#include <stdlib.h>

#include "lib/os/file.h"

#define NAME_FIELD "Name:\t"
#define PARENT_FIELD "\nPPid:\t"

static int read_file(struct context *cx, pid_t pid, const char *file, struct content *out)
{
	const char *path = format(cx, "/proc/%d/%s", pid, file);

	NEED(path);

	int result = file_read_at(cx, AT_FDCWD, path, (size_t)4 * MIB, out);

	return result == -ENOMEM ? result : result == 0;
}

int ancestor_read(struct context *cx, pid_t pid, struct ancestor *out)
{
	struct content status;
	int found = read_file(cx, pid, "status", &status);

	if (found <= 0)
		return found;

	/* The kernel escapes a line break in the name, so it cannot imitate a field. */
	const char *parent = strstr(status.bytes, PARENT_FIELD);

	if (!parent || !starts_with(status.bytes, NAME_FIELD))
		return 0;

	const char *name = status.bytes + strlen(NAME_FIELD);

	NEED(out->name = copy_bytes(cx, name, strcspn(name, "\n")));
	out->parent = (pid_t)strtol(parent + strlen(PARENT_FIELD), NULL, 10);
	return 1;
}

int ancestor_add_words(struct context *cx, pid_t pid, const char *file, struct words *out)
{
	struct content list;
	int found = read_file(cx, pid, file, &list);

	if (found <= 0)
		return found;
	for (size_t at = 0; at < list.length; at += strlen(list.bytes + at) + 1)
		TRY(words_add(cx, out, list.bytes + at));
	return 1;
}
