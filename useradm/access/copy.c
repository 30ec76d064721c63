#include "useradm/access/copy.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "useradm/cli/output.h"
#include "useradm/util/range_access.h"

enum { MAX_DEPTH = 200, CHUNK = 1024 * MIB };

static int copy_any(struct copy *copy, struct dir_entry from, struct dir_entry to, int depth);

static int skip(struct copy *copy, struct dir_entry from, const char *why)
{
	warn("left out %s: %s", from.shown, why);
	copy->skipped++;
	return 0;
}

/* Only as much as it had when it was opened: its owner could keep it growing. Holes stay holes, or
 * a file that costs its owner nothing would fill the disk. */
static int copy_data(struct context *cx, int from, int to, off_t size, const char *shown)
{
	for (off_t at = 0; at < size;) {
		off_t data = lseek(from, at, SEEK_DATA);

		if (data >= size || (data < 0 && errno == ENXIO))
			return ftruncate(to, size) < 0 ? fail_errno(cx, "cannot write %s", shown)
						       : 0;
		at = MAX(at, data);

		off_t hole = lseek(from, at, SEEK_HOLE);
		off_t length = MIN((hole > at ? MIN(hole, size) : size) - at, CHUNK);
		ssize_t sent =
			lseek(to, at, SEEK_SET) < 0
				? -1
				: TEMP_FAILURE_RETRY(sendfile(to, from, &at, (size_t)length));

		if (sent <= 0)
			return sent < 0 ? fail_errno(cx, "cannot write %s", shown) : 0;
	}
	return 0;
}

/* The copy is open to nobody to whom the file that it replaces was closed. */
static mode_t mode_for(struct dir_entry to, mode_t source)
{
	struct stat old;
	bool replaces = fstatat(to.directory, to.name, &old, AT_SYMLINK_NOFOLLOW) == 0;

	return (source & 0755 & (replaces ? old.st_mode | 0700 : 0777)) | 0600;
}

/* By rename, which replaces a link that is in the way rather than writing through it. */
static int rename_into_place(struct copy *copy, const char *temporary, struct dir_entry to,
			     int result)
{
	if (result == 0 && renameat(to.directory, temporary, to.directory, to.name) < 0)
		result = fail_errno(copy->cx, "cannot write %s", to.shown);
	if (result < 0)
		(void)unlinkat(to.directory, temporary, 0);
	copy->copied += result == 0;
	return result;
}

static int copy_file(struct copy *copy, struct dir_entry from, struct dir_entry to,
		     const char *temporary)
{
	SCOPED_FD source = open_for(copy->cx, copy->reader, from.directory, from.name,
				    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (source < 0 || fstat(source, &status) < 0)
		return fail_errno(copy->cx, "cannot read %s", from.shown);
	if (!S_ISREG(status.st_mode))
		return skip(copy, from, "it is no longer a file");
	TRY(fsuid_take_for(copy->cx, copy->writer, to.directory));

	SCOPED_FD target =
		openat(to.directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (target < 0)
		return fail_errno(copy->cx, "cannot write %s", to.shown);

	int result = copy_data(copy->cx, source, target, status.st_size, to.shown);

	/* A Windows drive has no modes to set. */
	if (result == 0 && fchmod(target, mode_for(to, status.st_mode)) < 0 && errno != EPERM)
		result = fail_errno(copy->cx, "cannot write %s", to.shown);
	return rename_into_place(copy, temporary, to, result);
}

static int copy_link(struct copy *copy, struct dir_entry from, struct dir_entry to,
		     const char *temporary)
{
	char target[PATH_MAX] = "";

	if (!copy->keeps_links)
		return skip(copy, from, "it is a link");
	if (readlinkat(from.directory, from.name, target, sizeof(target) - 1) < 0)
		return fail_errno(copy->cx, "cannot read %s", from.shown);
	TRY(fsuid_take_for(copy->cx, copy->writer, to.directory));
	if (symlinkat(target, to.directory, temporary) < 0)
		return fail_errno(copy->cx, "cannot write %s", to.shown);
	return rename_into_place(copy, temporary, to, 0);
}

static int make_directory(struct copy *copy, struct dir_entry to, mode_t mode)
{
	TRY(fsuid_take_for(copy->cx, copy->writer, to.directory));
	if (mkdirat(to.directory, to.name, mode) < 0 && errno != EEXIST)
		return fail_errno(copy->cx, "cannot make %s", to.shown);

	SCOPED_FD directory =
		open_for(copy->cx, copy->writer, to.directory, to.name, DIRECTORY_FLAGS);

	if (directory < 0 && errno == ENOTDIR)
		return fail(copy->cx, ENOTDIR,
			    "%s is a link or a file, where a folder is to go; remove it first",
			    to.shown);
	if (directory < 0 || (!copy->top.st_ino && fstat(directory, &copy->top) < 0))
		return fail_errno(copy->cx, "cannot open %s", to.shown);
	return take_fd(&directory);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH
static int copy_directory(struct copy *copy, struct dir_entry from, struct dir_entry to,
			  mode_t mode, int depth)
{
	SCOPED_FD source =
		open_for(copy->cx, copy->reader, from.directory, from.name, DIRECTORY_FLAGS);
	struct words names = {0};

	if (source < 0)
		return fail_errno(copy->cx, "cannot read %s", from.shown);
	if (depth == MAX_DEPTH)
		return fail(copy->cx, ELOOP, "folders may be nested %d deep: %s", MAX_DEPTH,
			    from.shown);
	TRY(directory_list(copy->cx, source, ".", &names));

	SCOPED_FD target = make_directory(copy, to, (mode & 0755) | 0700);

	TRY(target);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		struct dir_entry inner_from = {source, name,
					       format(copy->cx, "%s/%s", from.shown, name)};
		struct dir_entry inner_to = {target, name,
					     format(copy->cx, "%s/%s", to.shown, name)};

		NEED(inner_from.shown && inner_to.shown);
		TRY(copy_any(copy, inner_from, inner_to, depth + 1));
	}
	return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH
static int copy_any(struct copy *copy, struct dir_entry from, struct dir_entry to, int depth)
{
	char temporary[32];
	struct stat status;

	(void)snprintf(temporary, sizeof(temporary), ".useradm-cp-%d", getpid());
	TRY(fsuid_take_for(copy->cx, copy->reader, from.directory));
	if (fstatat(from.directory, from.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(copy->cx, "cannot read %s", from.shown);
	if (status.st_dev == copy->top.st_dev && status.st_ino == copy->top.st_ino)
		return skip(copy, from, "it is the copy itself");
	if (S_ISDIR(status.st_mode))
		return copy_directory(copy, from, to, status.st_mode, depth);
	if (S_ISLNK(status.st_mode))
		return copy_link(copy, from, to, temporary);
	return S_ISREG(status.st_mode) ? copy_file(copy, from, to, temporary)
				       : skip(copy, from, "it is a socket, pipe or device");
}

int copy_entry(struct copy *copy, struct dir_entry from, struct dir_entry to)
{
	SCOPED_FSUID fsuid = {.group_count = 1};
	mode_t mask = umask(022);
	int result = copy_any(copy, from, to, 0);

	umask(mask);
	return result;
}
