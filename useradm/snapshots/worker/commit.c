#include "useradm/snapshots/worker/commit.h"

#include <ctype.h>

#include "lib/base/path.h"
#include "useradm/snapshots/worker/builder.h"
#include "useradm/snapshots/worker/hash.h"
#include "useradm/snapshots/worker/import.h"
#include "useradm/snapshots/worker/staging.h"

#define GITLINK "160000"

struct draft {
	struct context *cx;
	const struct scan *scan;
	const struct dialog *import;
	struct builder builder;
	struct text name; /* reused */
};

static int add_blob(struct draft *draft, const char *name, struct content content)
{
	char *id = allocate(draft->cx, SHA256_DIGITS + 1, 1);

	NEED(id && content.bytes);
	if (content.length == 0)
		return 0;
	import_blob(draft->import, content);
	hash_object("blob", content, draft->builder.digits, id);
	return builder_add(&draft->builder, name, "100644", id);
}

static int add_named(struct draft *draft, const char *mode, const char *id)
{
	NEED(!draft->name.failed);

	const char *name = copy_bytes(draft->cx, draft->name.bytes, draft->name.length);

	draft->name.length = 0;
	return builder_add(&draft->builder, name, mode, id);
}

static int add_to_tree(struct draft *draft, int32_t tree, const char *path, const char *mode,
		       const char *id)
{
	char directory[32];

	(void)snprintf(directory, sizeof(directory), "trees/%d", tree);
	text_add(&draft->name, directory);
	text_add(&draft->name, path + strlen(draft->scan->trees.items[tree].path));
	return add_named(draft, mode, id);
}

static bool is_bare_directory(const struct listing *listing, const char *path)
{
	const struct entry *entry = listing_find(listing, path);

	if (!entry || entry->kind != ENTRY_DIRECTORY)
		return false;
	while (++entry < listing->entries + listing->count &&
	       path_within(path_of(listing, entry), path))
		if (has_blob(entry) && entry->tree >= 0)
			return false;
	return true;
}

/* With nothing else in the place of a directory above it. */
static bool is_absent(const char *path)
{
	SCOPED_CONTEXT cx = {0};
	SCOPED_FD parent = open_parent(&cx, path);

	if (parent < 0)
		return parent == -ENOENT;
	return faccessat(parent, basename(path), F_OK, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT;
}

/* The index stands in for what is absent on purpose: outside a sparse checkout, or a submodule that
 * was never cloned. */
static int add_absent(struct draft *draft, int32_t number)
{
	const struct tree *tree = &draft->scan->trees.items[number];
	struct staged_file file;

	for (size_t at = 0; staged_next(tree, &at, &file);) {
		bool is_gitlink = starts_with(file.info, GITLINK);
		bool is_skipped = toupper(file.tag) == 'S';

		if (!is_gitlink && !is_skipped)
			continue;

		const char *path = format(draft->cx, "%s/%s", tree->path, file.path);

		NEED(path);
		if ((is_skipped && is_absent(path)) ||
		    (is_gitlink && is_bare_directory(&draft->scan->listing, path)))
			TRY(add_to_tree(draft, number, path,
					copy_bytes(draft->cx, file.info, strlen(GITLINK)),
					file.info + strlen(GITLINK " ")));
	}
	return 0;
}

static int add_staging(struct draft *draft, size_t number)
{
	struct content parts[STAGING_PART_COUNT];

	TRY(staging_describe(draft->scan->order, &draft->scan->trees.items[number], parts));
	for (size_t i = 0; i < COUNT(parts); i++)
		TRY(add_blob(draft,
			     format(draft->cx, "staging/%zu/%s", number, staging_part_names[i]),
			     parts[i]));
	return 0;
}

static int add_work_trees(struct draft *draft)
{
	const struct scan *scan = draft->scan;
	const char *tasks = format(draft->cx, "%s/tasks/", scan->order->home);
	struct text list = {.cx = draft->cx};

	NEED(tasks);
	for (size_t i = 0; i < scan->trees.count; i++) {
		const struct tree *tree = &scan->trees.items[i];
		const struct entry *top = listing_find(&scan->listing, tree->path);
		bool is_ours = tree_is_of_main(&scan->trees, tree);
		bool is_task = i && starts_with(tree->path, tasks) &&
			       !strchr(tree->path + strlen(tasks), '/');

		if (!top || top->kind != ENTRY_TOP)
			continue;

		const char *const fields[] = {
			format(draft->cx, "%zu", i),
			tree->path,
			is_task ? basename(tree->path) : "",
			is_ours && tree->head ? tree->head : "",
			is_ours && tree->branch ? tree->branch : "",
		};

		for (size_t field = 0; field < COUNT(fields); field++) {
			text_add(&list, fields[field]);
			text_bytes(&list, "", 1);
		}
		if (is_ours)
			TRY(add_absent(draft, (int32_t)i));
		if (is_ours && scan->order->is_shared)
			TRY(add_staging(draft, i));
	}
	for (size_t i = 0; i < scan->gitlink_count; i++) {
		const struct gitlink *link = &scan->gitlinks[i];

		if (strlen(link->id) == scan->digits)
			TRY(add_to_tree(draft, link->tree, link->path, GITLINK, link->id));
	}
	return add_blob(draft, "work-trees", (struct content){text_end(&list), list.length});
}

static int add_descriptions(struct draft *draft, const struct history *history)
{
	struct context *cx = draft->cx;

	TRY(add_blob(draft, "layout", layout_format(cx, &draft->scan->listing)));
	TRY(add_blob(draft, "owners", owners_format(cx, &draft->scan->listing)));
	if (draft->scan->damage)
		return add_blob(draft, "damage", content_of(draft->scan->damage));
	TRY(add_blob(draft, "refs", as_lines(cx, history->refs)));
	TRY(add_blob(draft, "objects", as_lines(cx, history->objects)));
	TRY(add_blob(draft, "shallow", as_lines(cx, history->shallow)));
	return add_work_trees(draft);
}

static int add_files(struct draft *draft)
{
	const struct scan *scan = draft->scan;

	for (size_t i = 0; i < scan->listing.count; i++) {
		const struct entry *entry = &scan->listing.entries[i];
		const char *path = path_of(&scan->listing, entry);
		const char *mode = entry->stamp.mode & S_IXUSR ? "100755" : "100644";

		if (!has_blob(entry))
			continue;
		if (entry->kind == ENTRY_LINK)
			mode = "120000";
		layout_add_name(&draft->name, path);
		TRY(add_named(draft, mode, entry->id));
		if (!scan->damage && entry->tree >= 0 &&
		    !same(path, scan->trees.items[entry->tree].path))
			TRY(add_to_tree(draft, entry->tree, path, mode, entry->id));
	}
	return 0;
}

int commit_make(struct scan *scan, struct history *history, const char **out)
{
	struct context *cx = scan->order->cx;
	SCOPED_DIALOG import = {0};
	struct draft draft = {cx, scan, &import, .builder = {cx, .digits = scan->digits},
			      .name.cx = cx};
	bool has_history = !scan->damage && scan->trees.items[0].git_dir;

	if (has_history)
		TRY(history_borrow(scan, history));
	TRY(import_begin(scan->order, &scan->listing, &import));
	/* After .git's files, so that a commit made meanwhile is not named there and yet missing.
	 */
	if (has_history)
		TRY(history_read(scan, history));
	TRY(add_descriptions(&draft, history));
	TRY(import_end(cx, &scan->listing, &import));
	TRY(add_files(&draft));
	return builder_commit(&draft.builder, out);
}
