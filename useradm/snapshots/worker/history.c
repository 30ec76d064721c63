#include "useradm/snapshots/worker/history.h"

#include <ftw.h>

#include "lib/base/clock.h"
#include "lib/os/tree.h"

#define HEX DIGITS "abcdef"

enum { OPEN_DIRECTORIES = 16 };

/* Such as MERGE_HEAD, and the state of a rebase: git's own walks pass over these. */
static bool may_name_objects(const char *path)
{
	if (strstr(path, "/logs/") || strstr(path, "/.git/modules/"))
		return false;
	return ends_with(path, "_HEAD") || ends_with(path, "/AUTO_MERGE") ||
	       ends_with(path, "/MERGE_AUTOSTASH") || strstr(path, "/rebase-") ||
	       strstr(path, "/sequencer/") ||
	       (strstr(path, "/worktrees/") && strstr(path, "/refs/"));
}

static int add_mentioned(const struct scan *scan, struct words *out)
{
	struct context *cx = scan->order->cx;
	const struct tree *main = scan->trees.items;

	for (size_t i = scan->git_first; i < scan->git_end; i++) {
		const struct entry *entry = &scan->listing.entries[i];
		const char *path = path_of(&scan->listing, entry);
		struct content content;

		if (entry->kind != ENTRY_FILE || !may_name_objects(path + strlen(main->path)) ||
		    file_read_at(cx, AT_FDCWD, path, MIB, &content) < 0)
			continue;
		for (const char *at = content.bytes; *(at += strcspn(at, HEX));
		     at += strspn(at, HEX))
			if (strspn(at, HEX) == main->digits)
				TRY(words_add(cx, out, copy_bytes(cx, at, main->digits)));
	}
	return 0;
}

/* Adds the first word of each line, after the prefix. */
static int add_ids(struct context *cx, const char *prefix, struct words lines, struct words *out)
{
	for (size_t i = 0; i < lines.count; i++)
		TRY(words_add(cx, out,
			      format(cx, "%s%.*s", prefix, (int)strcspn(lines.items[i], " "),
				     lines.items[i])));
	return 0;
}

static int add_head_trees(const struct scan *scan, struct words *out)
{
	for (size_t i = 0; i < scan->trees.count; i++)
		if (scan->trees.items[i].head)
			TRY(words_add(
				scan->order->cx, out,
				format(scan->order->cx, "%s^{tree}", scan->trees.items[i].head)));
	return 0;
}

int history_borrow(const struct scan *scan, struct history *history)
{
	struct context *cx = scan->order->cx;
	struct words lenders = {0};

	TRY(read_lines(cx, format(cx, "%s/shallow", scan->trees.items[0].common_dir),
		       &history->shallow));
	if (store_digits())
		TRY(words_add(cx, &lenders, STORE "/objects"));
	TRY(words_extend(cx, &lenders, WORDS(scan->trees.items[0].objects, SPARE_OBJECTS)));
	TRY(write_file(cx, SCRATCH_REPOSITORY "/objects/info/alternates", as_lines(cx, lenders)));
	if (history->shallow.count == 0)
		return 0;
	return write_file(cx, SCRATCH_REPOSITORY "/shallow", as_lines(cx, history->shallow));
}

int history_read(const struct scan *scan, struct history *out)
{
	struct context *cx = scan->order->cx;
	const struct tree *main = scan->trees.items;
	struct place_of_git theirs = tree_git(scan->order, main);
	struct words arguments = {0};
	struct words mentioned = {0};
	struct words found = {0};
	struct words all = {0};

	TRY(git_lines(cx, theirs, WORDS("for-each-ref", "--format=%(objectname) %(refname)"),
		      (struct words){0}, &out->refs));
	TRY(add_ids(cx, "", out->refs, &all));
	/* The stashes are the lines of a reflog. */
	TRY(git_lines(cx, theirs, WORDS("rev-list", "--no-walk", "--all", "--reflog"),
		      (struct words){0}, &all));
	TRY(words_extend(
		cx, &arguments,
		WORDS("rev-list", "--objects", "--no-object-names", "--indexed-objects", "--not")));
	TRY(add_head_trees(scan, &arguments));
	TRY(git_lines(cx, theirs, arguments, (struct words){0}, &all));
	TRY(add_mentioned(scan, &mentioned));
	TRY(git_existing(cx, theirs, mentioned, &found));
	TRY(add_ids(cx, "", found, &all));
	words_sort(all);
	for (size_t i = 0; i < all.count; i++)
		if (i == 0 || !same(all.items[i], all.items[i - 1]))
			TRY(words_add(cx, &out->objects, all.items[i]));
	return 0;
}

/* The store has all that its objects lead to, unless it is cut off where the project no longer is.
 */
static int add_known(const struct scan *scan, const struct history *history, const char *commit,
		     struct words *out)
{
	struct context *cx = scan->order->cx;
	struct words cut_off = {0};
	struct words names = {0};
	struct words known = {0};
	bool was_deepened = false;

	if (!store_digits())
		return 0;
	TRY(read_lines(cx, STORE "/shallow", &cut_off));
	for (size_t i = 0; i < cut_off.count && !was_deepened; i++)
		was_deepened = !words_have(history->shallow, cut_off.items[i]);
	TRY(words_add(cx, &names, commit));
	if (scan->order->last)
		TRY(words_add(cx, &names, format(cx, "%s^{tree}", scan->order->last)));
	if (!was_deepened) {
		TRY(words_extend(cx, &names, history->objects));
		TRY(add_head_trees(scan, &names));
	}
	TRY(git_existing(cx, IN_STORE, names, &known));
	return add_ids(cx, "^", known, out);
}

int history_pack(const struct scan *scan, const struct history *history, const char *commit)
{
	struct context *cx = scan->order->cx;
	struct words revisions = {0};

	TRY(words_add(cx, &revisions, commit));
	TRY(words_extend(cx, &revisions, history->objects));
	TRY(add_known(scan, history, commit, &revisions));

	struct content lines = as_lines(cx, revisions);

	NEED(lines.bytes);

	SCOPED_FD input = input_of(cx, lines);
	SCOPED_FD pack = open(SCRATCH "/pack", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	TRY(input);
	if (pack < 0)
		return fail_errno(cx, "cannot write the snapshot");
	/* Looking for new deltas is left to the store's compaction. */
	return git_stream(cx, IN_SCRATCH,
			  WORDS("pack-objects", "--quiet", "--revs", "--stdout", "--window=0",
				"--compression=1", "--delta-base-offset"),
			  input, pack);
}

/* Reads every object, since a file with the right name may hold anything. */
static int verify(struct context *cx, const char *directory, struct content objects)
{
	struct place_of_git place = IN_SCRATCH;

	place.objects = directory;
	return git_run(cx, place, WORDS("rev-list", "--verify-objects", "--quiet", "--stdin"),
		       objects, NULL);
}

static int copy_from_store(struct context *cx, const char *directory, struct content objects)
{
	static const char *const parts[] = {"", "/info", "/pack"};
	struct place_of_git place = IN_SCRATCH;

	for (size_t i = 0; i < COUNT(parts); i++) {
		const char *path = format(cx, "%s%s", directory, parts[i]);

		NEED(path);
		if (mkdir(path, 0777) < 0 && errno != EEXIST)
			return fail(cx, errno == ENOSPC ? ENOSPC : EBADMSG, "cannot make %s: %s",
				    path, strerror(errno));
	}
	if (objects.length == 0)
		return 0;

	SCOPED_FD input = input_of(cx, objects);
	SCOPED_FD pack = open(SCRATCH "/pack", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	TRY(input);
	if (pack < 0)
		return fail_errno(cx, "cannot write a pack");
	TRY(git_stream(cx, IN_SCRATCH,
		       WORDS("pack-objects", "--quiet", "--revs", "--stdout", "--window=0",
			     "--delta-base-offset"),
		       input, pack));
	if (lseek(pack, 0, SEEK_SET) < 0)
		return fail_errno(cx, "cannot rewind a pack");
	place.objects = directory;
	return git_stream(cx, place, WORDS("-c", "core.fsync=pack", "index-pack", "--stdin"), pack,
			  -1);
}

/* git makes these anew, and believes them meanwhile. One that cannot be deleted is left. */
static void delete_caches(struct context *cx, const char *directory)
{
	static const char *const names[] = {"info/commit-graph", "info/commit-graphs",
					    "pack/multi-pack-index"};

	for (size_t i = 0; i < COUNT(names); i++) {
		const char *path = format(cx, "%s/%s", directory, names[i]);
		SCOPED_FD parent = path ? open_parent(cx, path) : -1;

		if (parent >= 0 && tree_delete(cx, parent, basename(path)) < 0)
			note("%s", cx->error);
	}
}

/* We can read what the project has closed to itself or given to a subuid, and its own git cannot.
 */
static int open_to_owner(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)place;
	if (type == FTW_NS || type == FTW_SL)
		return 0;

	mode_t needed = S_ISDIR(status->st_mode) ? S_IRWXU : S_IRUSR;

	if ((stamp_of(status).subuid && lchown(path, getuid(), getgid()) < 0) ||
	    ((status->st_mode & needed) != needed &&
	     chmod(path, (status->st_mode & 07777) | needed) < 0))
		note("%s stays closed: %s", path, strerror(errno));
	return 0;
}

int history_restore(const struct order *order)
{
	struct context *cx = order->cx;
	const char *directory = format(cx, "%s/.git/objects", order->top);
	const char *aside = format(cx, "%s/.git/objects.damaged-%jd", order->top,
				   (intmax_t)clock_milliseconds());
	struct content objects;
	struct content shallow;
	struct stat status;

	NEED(directory && aside);
	TRY(git_stored(cx, order->target, "objects", &objects));
	TRY(git_stored(cx, order->target, "shallow", &shallow));
	if (shallow.length)
		TRY(write_file(cx, SCRATCH_REPOSITORY "/shallow", shallow));
	if (lstat(directory, &status) < 0)
		return copy_from_store(cx, directory, objects);
	/* What this cannot reach, the next step finds missing. */
	(void)nftw(directory, open_to_owner, OPEN_DIRECTORIES, FTW_PHYS);
	delete_caches(cx, directory);

	int result = verify(cx, directory, objects);

	if (result == -EBADMSG) {
		result = copy_from_store(cx, directory, objects);
		if (result == 0)
			result = verify(cx, directory, objects);
	}
	if (result != -EBADMSG)
		return result;
	/* git would go on reading the bad copies beside the good ones. */
	if (rename(directory, aside) < 0)
		return fail_errno(cx, "cannot move %s aside", directory);
	note("the repository's damaged objects are now in %s", aside);
	return copy_from_store(cx, directory, objects);
}
