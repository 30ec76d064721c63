/* The helper `reviewer`: what a snapshot holds that an earlier one did not.
 *
 * It runs as the store's user, in a scratch repository that borrows the store's objects and has no
 * settings, attributes or refs. Showing and handing over both start from the same tips, so they
 * cannot disagree. What a snapshot says of itself, such as where origin's branches are, is never a
 * reason to leave something out of a diff.
 */
#pragma once

#include "lib/base/text.h"
#include "lib/syntax/lfs.h"
#include "useradm/snapshots/store.h"
#include "useradm/snapshots/worker/git.h"
#include "useradm/util/index.h"

#define LINK_MODE "120000"
#define GITLINK_MODE "160000"

struct version {
	const char *mode; /* both are NULL where there is no file */
	const char *id;
};

struct change {
	const char *path;
	struct version old;
	struct version new;
	const char *warning;
	/* These are set by patches_make(). */
	const char *moved_from;
	bool is_moved_away;
	bool is_too_large;
	bool is_lfs;
	struct content hunks;
};

struct changes {
	struct change *items;
	size_t count;
};

/* A branch, a detached HEAD, or a work tree's uncommitted files. */
struct tip {
	const char *name;   /* under refs/remotes/useradm/NAME/ */
	const char *branch; /* the project's name for it, or NULL */
	const char *id;
	const struct saved_tree *tree; /* where it is checked out, or NULL */
	bool is_uncommitted;
	struct changes changes; /* from HEAD, if it is uncommitted */
	/* These are set by work_find(). */
	const char *status; /* NULL if there is nothing to say */
	size_t commit_count;
};

/* A new commit, or what is uncommitted. */
struct section {
	struct tip *tip;
	const char *commit; /* NULL if it is uncommitted */
	struct words parents;
	const char *tree;
	struct content text; /* the commit's object */
	struct changes changes;
	size_t familiar; /* changes left out, as they were there before, uncommitted */
};

struct state_of_work {
	const char *commit; /* NULL if there is no such snapshot */
	struct contents contents;
};

struct review {
	struct context *cx;
	struct words settings;
	const char *project;
	const char *snapshot;
	bool is_plain; /* it began without a repository */
	bool is_full;
	struct words known; /* commits that the owner has */
	struct state_of_work present;
	struct state_of_work since;
	struct state_of_work base;
	const char *empty_tree;
	struct dialog sizes;
	struct dialog contents;
	struct index lfs_files; /* the id of an LFS object, to its place in lfs_blobs */
	struct words lfs_blobs;
	struct tip *tips;
	size_t tip_count;
	struct words deleted; /* branches */
	struct section *sections;
	size_t section_count;
	struct words notes;
	struct content layout; /* of the present, once it has been read */
	struct index unsaved;  /* the paths in it that are ignored or left out */
};

static inline bool same_or_null(const char *a, const char *b)
{
	return a && b ? same(a, b) : a == b;
}

static inline bool same_version(struct version a, struct version b)
{
	return same_or_null(a.mode, b.mode) && same_or_null(a.id, b.id);
}

static inline bool is_regular(struct version version)
{
	return version.id && starts_with(version.mode, "100");
}

static inline bool has_mode(struct version version, const char *mode)
{
	return version.id && same(version.mode, mode);
}

/* objects.c */
struct object {
	const char *id; /* NULL if there is none by that name */
	const char *type;
	int64_t size;
};

CHECKED int object_find(struct review *review, const char *name, struct object *out);
/* TREE:PATH, where the tree may be NULL. */
CHECKED int object_at(struct review *review, const char *tree, const char *path,
		      struct object *out);
/* Into `cx`, which may be a short-lived one. A missing object is empty. */
CHECKED int object_read(struct review *review, struct context *cx, const char *name,
			struct content *out);
CHECKED int object_write(struct review *review, const char *type, struct content content,
			 const char **id);
/* The id of a work tree's files. `tree` may be NULL. */
CHECKED int files_of(struct review *review, const struct state_of_work *state,
		     const struct saved_tree *tree, const char **out);
/* A file or directory as it was on disk, whether git sees it or not. */
CHECKED int object_on_disk(struct review *review, const struct state_of_work *state,
			   const char *path, struct object *out);
/* Compares each two trees that follow each other in `trees`. */
CHECKED int trees_compare(struct review *review, struct words trees, struct changes *out);
CHECKED int changes_add(struct context *cx, struct changes *changes, struct change change);
/* By its path, or for NULL the main one. Gives NULL if there is none. */
const struct saved_tree *tree_find(const struct state_of_work *state, const char *path);

/* lfs.c */
/* Returns 1 if the version is a pointer. */
CHECKED int lfs_pointer_of(struct review *review, struct version version, struct lfs_object *out);
/* Hashes a blob, and remembers it as that object's content. */
CHECKED int lfs_adopt(struct review *review, const char *blob, struct lfs_object *out);
/* The blob with an object's true content, or NULL. */
CHECKED int lfs_content(struct review *review, struct lfs_object object, const char **blob);

/* uncommitted.c */
/* The commit that a work tree's files are compared with, or NULL. */
const char *head_of(const struct review *review, const struct saved_tree *tree);
/* What `git add -A` would stage. `whole` is the tree with these changes, unless git would have
 * converted a file; then it is NULL. */
CHECKED int uncommitted_changes(struct review *review, const struct state_of_work *state,
				const struct saved_tree *tree, struct changes *out,
				const char **whole);
/* Sets the tip's changes and makes its commit, unless the project has made none of them. */
CHECKED int uncommitted_commit(struct review *review, struct tip *tip);
/* Makes the tree that `start`, which may be NULL, has after the changes. */
CHECKED int tree_write(struct review *review, const char *start, struct changes changes,
		       const char **out);

/* tips.c */
CHECKED int tips_find(struct review *review);
/* The id of a ref, or NULL. */
const char *ref_find(const struct state_of_work *state, const char *name);

/* work.c: sets the sections. They hold all that is neither known nor in `since` or `base`. */
CHECKED int work_find(struct review *review);
/* The same for a plain directory. */
CHECKED int work_find_plain(struct review *review);

/* left_behind.c: notes the work that `take` cannot bring. */
CHECKED int left_behind_note(struct review *review);
/* Returns 1 if a change deletes a file only because the present snapshot passed over it. */
CHECKED int is_only_unsaved(struct review *review, const struct saved_tree *tree,
			    const struct change *change);

/* warnings.c and links.c set the changes' warnings. */
struct rules {
	struct rule *items;
	size_t count;
};

CHECKED int rules_load(struct context *cx, struct rules *out);
/* The warning for whatever lies at or beneath a path, or NULL. */
CHECKED int rules_for_link(struct context *cx, struct rules rules, const char *path,
			   const char **out);
/* Judges a change as if its file were at `path`. */
CHECKED int rules_judge(struct review *review, struct rules rules, const char *path,
			struct change *change);
CHECKED int links_judge(struct review *review, struct rules rules);

/* patches.c: sets the changes' hunks. */
CHECKED int patches_make(struct review *review);

/* The steps, which write to standard output. */
CHECKED int review_show(struct review *review);
CHECKED int review_count(struct review *review);
CHECKED int review_export(struct review *review);
CHECKED int review_untaken(struct review *review);
