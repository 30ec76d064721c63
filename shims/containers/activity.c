/* The session's /proc shows only the project's processes, those of its containers included. */
#include <signal.h>
#include <stdlib.h>

#include "lib/host/containers.h"
#include "shims/containers/service.h"

#define PAUSE_FILE "libpod/tmp/pause.pid"

/* The kernel keeps this much of a program's name. */
enum { NAME_LENGTH = 15 };

/* NULL if the process has ended. */
static const char *process_name(struct context *cx, pid_t pid)
{
	const char *path = format(cx, "/proc/%d/stat", pid);
	struct content status;

	if (!path || file_read_at(cx, AT_FDCWD, path, (size_t)4 * KIB, &status) < 0)
		return NULL;

	char *start = strchr(status.bytes, '(');
	char *end = strrchr(status.bytes, ')');

	if (!start || !end || starts_with(end, ") Z"))
		return NULL;
	*end = '\0';
	return start + 1;
}

pid_t pause_find(void)
{
	SCOPED_CONTEXT cx = {0};
	struct content text;
	int64_t pid = 0;

	if (file_read_at(&cx, AT_FDCWD, PAUSE_FILE, KIB, &text) < 0 ||
	    !parse_number(text.bytes, &pid))
		return 0;

	/* The file outlives a process that is killed, and its pid may be in use again. */
	const char *name = process_name(&cx, (pid_t)pid);

	return name && (same(name, "catatonit") || same(name, "podman pause")) ? (pid_t)pid : 0;
}

void pause_end(pid_t pause)
{
	(void)unlink(PAUSE_FILE);
	if (pause)
		(void)kill(pause, SIGKILL);
}

/* One that skipped PAM, or is in a session of the audit, can use neither us nor our podman. */
static bool shares_our_directory(struct context *cx, pid_t pid)
{
	const char *path = format(cx, "/proc/%d/root" USER_RUN_DIR, pid, getuid());
	struct stat ours;
	struct stat theirs;

	return path && stat(".", &ours) == 0 && stat(path, &theirs) == 0 &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

int activity_read(struct context *cx, struct activity *out)
{
	struct words entries = {0};

	*out = (struct activity){.pause = pause_find()};
	TRY(directory_list(cx, AT_FDCWD, "/proc", &entries));
	for (size_t i = 0; i < entries.count && !out->worker; i++) {
		int64_t pid = 0;

		if (!parse_number(entries.items[i], &pid) || pid == getpid() || pid == out->pause ||
		    !shares_our_directory(cx, (pid_t)pid))
			continue;

		const char *name = process_name(cx, (pid_t)pid);

		if (name && strncmp(name, CONTAINER_SERVICE_NAME, NAME_LENGTH) == 0)
			out->sibling = (pid_t)pid;
		else if (name)
			out->worker = (pid_t)pid;
	}
	return 0;
}
