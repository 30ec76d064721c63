/* Starting a Windows program, as the host user, with its {path} arguments in Windows' spelling. */
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "lib/host/windows_path.h"
#include "lib/os/copy.h"
#include "lib/os/run.h"
#include "lib/os/tree.h"
#include "lib/syntax/windows.h"
#include "shims/host/windows.h"

#define WSLPATH "/usr/bin/wslpath"

struct copies {
	char directory[sizeof("/tmp/useradm-XXXXXX")];
	bool exist;
};

/* Runs in a child, which holds none of the program's pipes and gets none of its signals. */
static _Noreturn void delete_after(struct context *cx, int program, const char *directory)
{
	struct pollfd ended = {.fd = STDIN_FILENO, .events = POLLIN};

	if (setsid() < 0 || dup2(program, STDIN_FILENO) < 0)
		_exit(1);

	/* The program is to have no child that it did not start. */
	pid_t pid = fork();

	if (pid != 0)
		_exit(pid < 0);
	closefrom(STDOUT_FILENO);
	_exit(TEMP_FAILURE_RETRY(poll(&ended, 1, -1)) < 0 || tree_delete_path(cx, directory) < 0);
}

/* We become the program, so that its signals and status are its own. Another process tidies up. */
static int make_directory(struct context *cx, struct copies *copies)
{
	SCOPED_FD self = (int)syscall(SYS_pidfd_open, getpid(), 0);

	if (self < 0 || !mkdtemp(copies->directory))
		return fail_errno(cx, "cannot make a folder for Windows");
	copies->exist = true;

	pid_t pid = fork();

	if (pid == 0)
		delete_after(cx, self, copies->directory);
	if (pid > 0 && job_wait(cx, pid) == 0)
		return 0;
	(void)rmdir(copies->directory);
	return fail(cx, EAGAIN, "cannot start the process that removes the copies for Windows");
}

/* The plugin may have passed a copy in memory, whose link reads "/memfd:NAME (deleted)". */
static const char *name_in_link(char *link)
{
	if (!starts_with(link, "/memfd:") || !ends_with(link, " (deleted)"))
		return basename(link);
	*strrchr(link, ' ') = '\0';
	return link + strlen("/memfd:");
}

/* A descriptor means nothing to Windows, so it gets a copy that the project cannot reach. */
static int copy_descriptor(struct context *cx, struct copies *copies, const char **path)
{
	char link[PATH_MAX] = "";

	if (readlink(*path, link, sizeof(link) - 1) < 0)
		return fail_errno(cx, "cannot copy a file for Windows");

	const char *name = name_in_link(link);
	/* Opened afresh, since root opened the descriptor, and the host user may have no right to
	 * it. */
	SCOPED_FD source = open(*path, O_RDONLY | O_CLOEXEC);

	if (source < 0)
		return fail_errno(cx, "the host user cannot read %s", name);
	if (!copies->exist)
		TRY(make_directory(cx, copies));

	/* A directory each, so that every copy keeps its name. */
	const char *directory = format(cx, "%s/%s", copies->directory, basename(*path));

	NEED(directory);
	NEED(*path = format(cx, "%s/%s", directory, name));

	SCOPED_FD copy = mkdir(directory, 0700) < 0
				 ? -1
				 : open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);

	return copy < 0 ? fail_errno(cx, "cannot copy %s for Windows", name)
			: file_copy(cx, source, copy, name);
}

static int by_wslpath(struct context *cx, const char **path)
{
	struct content output;
	int status = job_capture(
		cx, (struct job){.argv = WORDS(WSLPATH, "-w", *path), .input = JOB_NOTHING},
		&output);

	if (status)
		return status < 0 ? status : fail(cx, ENOENT, "Windows has no name for %s", *path);
	*path = first_line(output);
	return 0;
}

/* A path on a drive needs no helper. */
static int translate(struct context *cx, const char **path)
{
	const char *found = NULL;

	TRY(path_to_windows(cx, *path, &found));
	if (!found)
		return by_wslpath(cx, path);

	/* C: alone would mean the current directory on that drive. */
	char *spelled = format(cx, "%s%s", found, ends_with(found, ":") ? "/" : "");

	NEED(spelled);
	for (char *slash = spelled; (slash = strchr(slash, '/'));)
		*slash = '\\';
	*path = spelled;
	return 0;
}

static int translate_all(struct context *cx, const char *list, struct words argv,
			 struct copies *copies)
{
	struct words numbers = {0};

	TRY(words_split(cx, list, ":,", &numbers));
	for (size_t i = 0; i + 1 < numbers.count; i += 2) {
		size_t index = strtoul(numbers.items[i], NULL, 10);
		size_t offset = strtoul(numbers.items[i + 1], NULL, 10);

		if (index >= argv.count || offset > strlen(argv.items[index]))
			return fail(cx, EINVAL, "there is no such argument to translate");

		const char *path = argv.items[index] + offset;

		if (starts_with(path, "/dev/fd/"))
			TRY(copy_descriptor(cx, copies, &path));
		/* The plugin has evaluated the path as typed; this one is where its links led. */
		if (windows_path_objection(path))
			return fail(cx, EINVAL, "Windows would read %s as another path", path);
		TRY(translate(cx, &path));
		NEED(argv.items[index] =
			     format(cx, "%.*s%s", (int)offset, argv.items[index], path));
	}
	return 0;
}

int host_windows(struct context *cx, const char *paths, struct words argv)
{
	struct copies copies = {.directory = "/tmp/useradm-XXXXXX"};

	TRY(translate_all(cx, paths, argv, &copies));
	closefrom(STDERR_FILENO + 1);
	return job_become(cx, &(struct job){.argv = argv});
}
