/* Making the disk match a snapshot, as the project.
 *
 * A file is overwritten or deleted only if the snapshot just before holds it as it still is.
 * Anything else that is in the way is renamed. No link is followed.
 */
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/path.h"
#include "lib/os/tree.h"
#include "useradm/snapshots/worker/history.h"
#include "useradm/snapshots/worker/ignore.h"

#define STAGED_NAME ".useradm-undo"

enum { CHUNK = 64 * KIB };

struct restore {
	struct context *cx;
	const struct order *order;
	struct listing target;
	struct listing present;
	struct dialog blobs;
	size_t failures;
};

/* A lock file in .git would belong to a git that is long gone. */
static const struct entry *find_wanted(const struct restore *restore, const char *path)
{
	return is_in_git(path) && ends_with(path, ".lock") ? NULL
							   : listing_find(&restore->target, path);
}

/* Not by its time of change, which the removal of another hard link moves. */
static bool is_as_saved(const struct entry *entry, const struct stat *status)
{
	struct stamp now = stamp_of(status);

	return entry && is_saved(entry) && now.inode == entry->stamp.inode &&
	       now.size == entry->stamp.size && now.modified == entry->stamp.modified &&
	       (now.mode & S_IFMT) == (entry->stamp.mode & S_IFMT);
}

/* The number of the first entry of the present that does not lie beneath this one. */
static size_t end_of(const struct listing *listing, size_t number)
{
	const char *path = path_of(listing, &listing->entries[number]);
	size_t end = number + 1;

	while (end < listing->count && listing->entries[end].kind != ENTRY_TOP &&
	       path_within(path_of(listing, &listing->entries[end]), path))
		end++;
	return end;
}

/* One file that cannot be put back does not stop the others. */
static int tolerate(struct restore *restore, int result)
{
	/* On a drive, nobody but the host user's git changes anything that is named .git. */
	if (result == -EROFS && restore->order->is_shared)
		return 0;
	if (result >= 0 || result == -ENOSPC || result == -EDQUOT || result == -ENOMEM ||
	    result == -EAGAIN)
		return result;
	note("%s", restore->cx->error);
	restore->failures++;
	return 0;
}

/* A drive ignores case, so what the path leads to may have been saved under another spelling. */
static const struct entry *find_present(const struct restore *restore, const char *path,
					const struct stat *status)
{
	const struct entry *entry = listing_find(&restore->present, path);

	for (size_t i = 0; !entry && restore->order->is_shared && i < restore->present.count; i++)
		if (restore->present.entries[i].stamp.inode == status->st_ino &&
		    strcasecmp(path_of(&restore->present, &restore->present.entries[i]), path) == 0)
			entry = &restore->present.entries[i];
	return entry;
}

/* A directory that still holds something stays. */
static int delete_saved(struct restore *restore, const struct entry *entry)
{
	const char *path = path_of(&restore->present, entry);
	SCOPED_FD parent = open_parent(restore->cx, path);
	const char *name = basename(path);
	struct stat status;

	if (parent < 0 || entry->is_watched ||
	    fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	if (entry->kind == ENTRY_OBJECTS)
		return tree_delete(restore->cx, parent, name);
	if (is_directory(entry) ? !S_ISDIR(status.st_mode) : !is_as_saved(entry, &status))
		return 0;
	if (unlinkat(parent, name, is_directory(entry) ? AT_REMOVEDIR : 0) < 0 &&
	    errno != ENOTEMPTY && errno != EEXIST)
		return fail_errno(restore->cx, "cannot delete %s", path);
	return 0;
}

static int move_aside(struct context *cx, int parent, const char *path)
{
	for (unsigned number = 1;; number++) {
		const char *name = format(cx, "%.200s.before-undo-%u", basename(path), number);

		NEED(name);
		if (faccessat(parent, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			continue;
		if (renameat(parent, basename(path), parent, name) < 0)
			return fail_errno(cx, "cannot move %s aside", path);
		note("%s was in the way and is in no snapshot, so it is now named %s", path, name);
		return 0;
	}
}

static int clear(struct restore *restore, int parent, const char *path)
{
	struct stat status;

	if (fstatat(parent, basename(path), &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;

	const struct entry *entry = find_present(restore, path, &status);

	if (entry) {
		size_t first = (size_t)(entry - restore->present.entries);

		for (size_t i = end_of(&restore->present, first); i > first; i--)
			TRY(delete_saved(restore, &restore->present.entries[i - 1]));
	}
	if (fstatat(parent, basename(path), &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	return move_aside(restore->cx, parent, path);
}

static int make_directory(struct restore *restore, const char *path)
{
	SCOPED_FD parent = open_parent(restore->cx, path);
	const char *name = basename(path);
	struct stat status;

	TRY(parent);
	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		/* Its own mode is set at the end. If this fails, so will what has to be written. */
		if (S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU)
			(void)!fchmodat(parent, name, (status.st_mode & 07777) | S_IRWXU, 0);
		if (S_ISDIR(status.st_mode))
			return 0;
		TRY(clear(restore, parent, path));
	}
	return mkdirat(parent, name, 0700) < 0 ? fail_errno(restore->cx, "cannot make %s", path)
					       : 0;
}

static int make_parents(struct restore *restore, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		const char *parent = copy_bytes(restore->cx, path, (size_t)(slash - path));

		NEED(parent);
		TRY(make_directory(restore, parent));
	}
	return 0;
}

/* Copies a blob to `fd`, or if that is -1 into `link`. It is read to its end in any case. */
static int fetch_blob(struct restore *restore, const char *id, int fd, char link[PATH_MAX])
{
	struct context *cx = restore->cx;
	FILE *answers = restore->blobs.answers;
	char chunk[CHUNK];
	int64_t left = 0;
	int result = 0;

	if (fprintf(restore->blobs.questions, "%s\n", id) < 0 ||
	    fflush(restore->blobs.questions) != 0 || !fgets(chunk, sizeof(chunk), answers) ||
	    !parse_number(first_line(content_of(chunk)), &left) || (fd < 0 && left >= PATH_MAX))
		return fail(cx, EAGAIN, "the store does not give the blob %s", id);
	for (size_t size; left > 0; left -= (int64_t)size) {
		size = left < CHUNK ? (size_t)left : CHUNK;
		if (fread(fd < 0 ? link : chunk, 1, size, answers) != size)
			break;
		if (fd >= 0 && result == 0)
			result = file_write_all(cx, fd, "a file", (struct content){chunk, size});
	}
	if (left || fgetc(answers) != '\n')
		return fail(cx, EAGAIN, "the store gives only a part of the blob %s", id);
	return result;
}

/* Before the mode is set, since a change of owner clears the setuid bit. */
static bool set_owner(int parent, const char *name, const struct entry *entry)
{
	struct stamp wanted = entry->stamp;
	struct stat status;

	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	return owners_equal(stamp_of(&status), wanted) ||
	       fchownat(parent, name, wanted.subuid ? wanted.subuid : getuid(),
			wanted.subgid ? wanted.subgid : getgid(), AT_SYMLINK_NOFOLLOW) == 0;
}

static int stage(struct restore *restore, int parent, const char *name, const struct entry *entry)
{
	/* Older than every file, so that git trusts no time in it, and looks at the contents. */
	static const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
	const char *path = path_of(&restore->target, entry);
	mode_t mode = (mode_t)entry->stamp.mode;
	char link[PATH_MAX] = "";
	SCOPED_FD fd = -1;
	bool is_made = false;

	if (entry->kind == ENTRY_LINK) {
		TRY(fetch_blob(restore, entry->id, -1, link));
		is_made = symlinkat(link, parent, name) == 0 && set_owner(parent, name, entry);
	} else if (entry->kind == ENTRY_FIFO) {
		is_made = mkfifoat(parent, name, 0600) == 0 && set_owner(parent, name, entry) &&
			  fchmodat(parent, name, mode, 0) == 0;
	} else if ((fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >=
		   0) {
		TRY(fetch_blob(restore, entry->id, fd, link));
		/* A Windows drive may have no modes. */
		is_made = set_owner(parent, name, entry) &&
			  (fchmod(fd, mode) == 0 || errno == EPERM || errno == EOPNOTSUPP);
		if (is_made && is_in_git(path) && same(basename(path), "index"))
			is_made = futimens(fd, long_ago) == 0;
	}
	return is_made ? 0 : fail_errno(restore->cx, "cannot restore %s", path);
}

/* Such as the .git file of a work tree that the host user's git has just added again. */
static bool are_small_twins(int parent, const char *a, const char *b)
{
	SCOPED_CONTEXT cx = {0};
	struct content first;
	struct content second;

	return file_read_at(&cx, parent, a, CHUNK, &first) == 0 &&
	       file_read_at(&cx, parent, b, CHUNK, &second) == 0 && first.length == second.length &&
	       memcmp(first.bytes, second.bytes, first.length) == 0;
}

static int put_file(struct restore *restore, const struct entry *entry)
{
	const char *path = path_of(&restore->target, entry);
	const struct entry *old = listing_find(&restore->present, path);
	SCOPED_FD parent = open_parent(restore->cx, path);
	char staged[64];
	struct stat status;

	TRY(parent);

	bool exists = fstatat(parent, basename(path), &status, AT_SYMLINK_NOFOLLOW) == 0;
	bool is_replaceable = exists && is_as_saved(old, &status) && !is_directory(old);

	if (is_replaceable && old->kind == entry->kind && same(old->id, entry->id) &&
	    (status.st_mode & 07777) == entry->stamp.mode &&
	    owners_equal(stamp_of(&status), entry->stamp))
		return 0;
	/* A name that is taken is what a killed undo left, and is deleted as any other file. */
	for (unsigned number = 0;; number++) {
		(void)snprintf(staged, sizeof(staged), STAGED_NAME "-%u", number);
		if (faccessat(parent, staged, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
			break;
	}

	int result = stage(restore, parent, staged, entry);

	if (result == 0 && exists && !is_replaceable && S_ISREG(status.st_mode) &&
	    entry->kind == ENTRY_FILE && are_small_twins(parent, staged, basename(path)))
		return file_remove(restore->cx, parent, staged);
	if (result == 0 && exists && !is_replaceable)
		result = clear(restore, parent, path);
	if (result == 0 && renameat(parent, staged, parent, basename(path)) < 0)
		result = fail_errno(restore->cx, "cannot restore %s", path);
	if (result < 0)
		(void)unlinkat(parent, staged, 0);
	return result;
}

static int put_all(struct restore *restore)
{
	for (size_t i = 0; i < restore->target.count; i++) {
		const struct entry *entry = &restore->target.entries[i];
		const char *path = path_of(&restore->target, entry);

		if (entry->kind == ENTRY_TOP)
			TRY(tolerate(restore, make_parents(restore, path)));
		if (is_directory(entry))
			TRY(tolerate(restore, make_directory(restore, path)));
		else if (is_saved(entry) && find_wanted(restore, path))
			TRY(tolerate(restore, put_file(restore, entry)));
	}
	return 0;
}

static int put_objects(struct restore *restore)
{
	const char *path = format(restore->cx, "%s/.git/objects", restore->order->top);

	NEED(path);

	const struct entry *wanted = listing_find(&restore->target, path);
	const struct entry *old = listing_find(&restore->present, path);

	if (!wanted || wanted->kind != ENTRY_OBJECTS)
		return 0;
	/* They were saved as plain files, so they may be in any state. */
	if (old && is_saved(old)) {
		SCOPED_FD parent = open_parent(restore->cx, path);

		TRY(parent);
		TRY(clear(restore, parent, path));
	}
	return history_restore(restore->order);
}

static int delete_extra(struct restore *restore, size_t number, struct ignore *ignore);

static int delete_extra_within(struct restore *restore, size_t number, struct ignore *ignore)
{
	const struct entry *entry = &restore->present.entries[number];
	const char *path = path_of(&restore->present, entry);
	const char *patterns = format(restore->cx, "%s/.gitignore", path);
	const char *git = format(restore->cx, "%s/.git", path);
	SCOPED_IGNORE own = {restore->order, .top = path};

	NEED(patterns && git);

	const struct entry *wanted = listing_find(&restore->target, path);
	const struct entry *their_patterns = listing_find(&restore->target, patterns);
	const struct entry *new_patterns = listing_find(&restore->present, patterns);

	if (wanted && is_directory(wanted) && !is_in_git(path) &&
	    (wanted->kind == ENTRY_TOP || listing_find(&restore->target, git))) {
		own.git_dir = access(git, F_OK) == 0 ? git : NULL;
		ignore = &own;
	}
	/* Before git is asked about anything here: only the snapshot's own patterns count. */
	if (new_patterns && !their_patterns && !is_directory(new_patterns))
		TRY(tolerate(restore, delete_saved(restore, new_patterns)));
	if (is_in_git(path) || (their_patterns && their_patterns->kind == ENTRY_FIFO))
		ignore = NULL;
	for (size_t i = number + 1, end = end_of(&restore->present, number); i < end;
	     i = end_of(&restore->present, i))
		TRY(delete_extra(restore, i, ignore));
	return 0;
}

/* Deletes what the target lacks, unless the target passed over it, or would have. */
static int delete_extra(struct restore *restore, size_t number, struct ignore *ignore)
{
	const struct entry *entry = &restore->present.entries[number];
	const char *path = path_of(&restore->present, entry);
	const struct entry *wanted = find_wanted(restore, path);
	int is_ignored = 0;

	if ((!is_saved(entry) && entry->kind != ENTRY_OBJECTS) || (wanted && !is_directory(wanted)))
		return 0;
	if (!wanted && ignore && !entry->is_tracked && !is_in_git(path))
		TRY(is_ignored = ignore_matches(ignore, path));
	if (is_ignored)
		return 0;
	if (is_directory(entry))
		TRY(delete_extra_within(restore, number, ignore));
	return wanted ? 0 : tolerate(restore, delete_saved(restore, entry));
}

/* Backwards, since a work tree may lie in a directory of an earlier one. */
static int delete_all_extra(struct restore *restore)
{
	struct words tops = {0};

	for (size_t i = 0; i < restore->present.count; i = end_of(&restore->present, i))
		if (!restore->present.entries[i].is_watched)
			TRY(words_add(restore->cx, &tops,
				      path_of(&restore->present, &restore->present.entries[i])));
	for (size_t i = tops.count; i > 0; i--) {
		const struct entry *top = listing_find(&restore->present, tops.items[i - 1]);

		if (top)
			TRY(delete_extra(restore, (size_t)(top - restore->present.entries), NULL));
	}
	return 0;
}

static int set_mode(struct restore *restore, const struct entry *entry)
{
	const char *path = path_of(&restore->target, entry);
	SCOPED_FD parent = open_parent(restore->cx, path);
	SCOPED_FD directory = parent < 0 ? -1 : openat(parent, basename(path), DIRECTORY_FLAGS);
	struct stat status;

	if (directory < 0 || !set_owner(directory, ".", entry) || fstat(directory, &status) < 0 ||
	    ((status.st_mode & 07777) != entry->stamp.mode &&
	     fchmod(directory, (mode_t)entry->stamp.mode) < 0 && errno != EPERM &&
	     errno != EOPNOTSUPP))
		return fail_errno(restore->cx, "cannot set the mode of %s", path);
	return 0;
}

/* Nothing of the present is saved, so all of it is kept. */
static int move_trees_aside(struct restore *restore)
{
	for (size_t i = 0; i < restore->target.count; i++) {
		const char *path = path_of(&restore->target, &restore->target.entries[i]);

		if (restore->target.entries[i].kind != ENTRY_TOP)
			continue;

		SCOPED_FD parent = open_parent(restore->cx, path);

		if (parent >= 0)
			TRY(clear(restore, parent, path));
	}
	return 0;
}

int step_restore(const struct order *order)
{
	struct context *cx = order->cx;
	struct restore restore = {.cx = cx, .order = order};
	int has_present = order->is_forced ? 1 : cache_load(cx, order->last, &restore.present);

	TRY(has_present);
	if (!has_present || !order->target)
		return fail(cx, EINVAL, "the store lacks the list of the present files");
	TRY(listing_index(cx, &restore.present));
	TRY(layout_load(cx, order->target, &restore.target));
	TRY(repository_create(cx, SCRATCH_REPOSITORY, store_digits()));
	TRY(write_file(cx, SCRATCH_REPOSITORY "/objects/info/alternates",
		       content_of(STORE "/objects\n")));
	if (order->is_forced)
		TRY(move_trees_aside(&restore));

	int result = dialog_open(cx, IN_STORE, WORDS("cat-file", "--batch=%(objectsize)"),
				 &restore.blobs);

	if (result == 0)
		result = put_all(&restore);
	dialog_abandon(&restore.blobs);
	TRY(result);

	TRY(put_objects(&restore));
	TRY(delete_all_extra(&restore));
	for (size_t i = restore.target.count; i > 0; i--)
		if (is_directory(&restore.target.entries[i - 1]))
			TRY(tolerate(&restore, set_mode(&restore, &restore.target.entries[i - 1])));
	if (restore.failures)
		return fail(cx, EIO, "%zu files could not be put back", restore.failures);
	return WORKER_DONE;
}
