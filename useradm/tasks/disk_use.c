#include "useradm/tasks/disk_use.h"

#include <dirent.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "useradm/accounts/disk.h"
#include "useradm/util/fsuid.h"

#define KEPT_NAME "disk-use"

enum { MAX_DEPTH = 200, SLOW_MS = 500, KEPT_SECONDS = MINUTE, BLOCK = 512 };

struct count {
	int64_t deadline;
	dev_t device;
	struct disk_use use;
};

/* Takes over the descriptor. Follows no link, and enters no other file system. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH. */
static void add_directory(struct count *count, int dir, int depth)
{
	DIR *stream = dir >= 0 && depth < MAX_DEPTH ? fdopendir(dir) : NULL;

	if (!stream) {
		count->use.is_complete = false;
		close_fd(&dir);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(stream));) {
		const char *name = entry->d_name;
		struct stat status;

		if (clock_milliseconds() > count->deadline) {
			count->use.is_complete = false;
			break;
		}
		if (same(name, ".") || same(name, "..") ||
		    fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    (S_ISDIR(status.st_mode) && status.st_dev != count->device))
			continue;
		/* Each name of a file bears its share. */
		count->use.bytes +=
			status.st_blocks * BLOCK /
			(S_ISDIR(status.st_mode) || !status.st_nlink ? 1
								     : (int64_t)status.st_nlink);
		if (S_ISDIR(status.st_mode))
			add_directory(count, openat(dir, name, DIRECTORY_FLAGS), depth + 1);
	}
	(void)closedir(stream);
}

/* Root opens the top, whose place only root controls. All beneath is read with the project's
 * rights, unless it has a range: no one id can read what all of those own. */
static int add_tree(struct context *cx, const struct project *project, const char *path,
		    struct count *count)
{
	NEED(path);

	SCOPED_FD dir = open(path, DIRECTORY_FLAGS);
	SCOPED_FSUID held = {0};
	struct stat status;

	if (dir < 0 || fstat(dir, &status) < 0)
		return 0;
	count->device = status.st_dev;
	if (!project_subids(project))
		TRY(fsuid_take(cx, fsuid_of_project(project), &held));
	add_directory(count, take_fd(&dir), 0);
	return 0;
}

static int keep(struct context *cx, uid_t uid, int64_t bytes)
{
	const char *text = format(cx, "%lld", (long long)bytes);
	SCOPED_FD dir = directory_for_uid(cx, RUN_DIR, uid);

	NEED(text);
	TRY(dir);
	/* A link is written whole, with no lock. */
	TRY(file_remove(cx, dir, KEPT_NAME));
	if (symlinkat(text, dir, KEPT_NAME) < 0 && errno != EEXIST)
		return fail_errno(cx, "cannot write in " RUN_DIR);
	return 0;
}

int disk_use_measure(struct context *cx, const struct project *project, int64_t deadline,
		     struct disk_use *out)
{
	const char *path = format(cx, RUN_DIR "/%u/" KEPT_NAME, project->uid);
	struct count count = {.deadline = deadline, .use.is_complete = true};
	int64_t began = clock_milliseconds();
	char kept[32] = "";
	struct disk_space own;
	struct stat status;

	NEED(path);
	if (disk_measure(cx, project->uid, &own)) {
		*out = (struct disk_use){.bytes = own.used, .is_complete = true};
		return 0;
	}
	if (lstat(path, &status) == 0 && llabs(clock_now() - status.st_mtime) < KEPT_SECONDS &&
	    readlink(path, kept, sizeof(kept) - 1) > 0 && parse_number(kept, &out->bytes)) {
		out->is_complete = true;
		return 0;
	}
	TRY(add_tree(cx, project, project->home, &count));
	TRY(add_tree(cx, project, format(cx, MARKER_DIR "/%u/private/tmp", project->uid), &count));
	TRY(add_tree(cx, project, format(cx, MARKER_DIR "/%u/private/var-tmp", project->uid),
		     &count));
	*out = count.use;
	if (out->is_complete && clock_milliseconds() - began > SLOW_MS)
		return keep(cx, project->uid, out->bytes);
	return 0;
}
