/* A project's store of snapshots, for the verbs that read it. See docs/internals/snapshots.md. */
#pragma once

#include "lib/os/run.h"
#include "useradm/snapshots/list.h"

/* In MARKER_DIR/UID, so that it goes with the project. */
#define SNAPSHOT_DIRECTORY "snapshots"

#define SCOPED_STORE __attribute__((cleanup(store_close))) struct store
#define NO_STORE \
	{ \
		.dir = -1 \
	}

struct store {
	struct context *cx;
	const struct project *project;
	int dir; /* locked */
	const char *path;
	struct snapshot_list list;
	int64_t deadline; /* by clock_milliseconds(), for all steps together */
};

/* Waits for whoever has it, and reads the list. All that follows must end within `seconds`. */
CHECKED int store_open(struct context *cx, const struct project *project, int seconds,
		       struct store *out);
/* Writes the list, as after a change of `list.taken`. */
CHECKED int store_write_list(const struct store *store);
void store_close(struct store *store);
/* The bytes of its packs, and how many there are. */
CHECKED int store_measure(const struct store *store, int64_t *bytes, size_t *packs);
/* The largest file that is saved. */
int64_t store_file_limit(const struct project *project);

/* save.c */
/* As snapshot_take(), in an open store, and with no thinning. `target` is NULL but for an undo. */
CHECKED int store_take(struct store *store, enum snapshot_cause cause, const char *target,
		       struct snapshot *out);
/* Gives the commit that a snapshot would have now, and leaves the store as it is. Unless that is
 * `list.last`, its objects wait in the scratch directory, which the caller then deletes. */
CHECKED int store_preview(struct store *store, const char **commit);
/* Thins the list, and frees the disk when that is worth it. It only warns. */
void store_thin(struct store *store);
/* Notes a snapshot or an undo in the project's log. It only warns. */
void snapshot_log(const struct project *project, const char *event, bool is_done,
		  const char *detail);

/* confine.c */
/* A job that runs git with these arguments in the store, read-only, as the store's user, and in a
 * view that holds nothing else. Set its descriptors, and keep the store open until it has ended. */
CHECKED int store_git(const struct store *store, struct words arguments, struct job *out);
/* The same for another program, which also gets an empty scratch directory. */
CHECKED int store_reviewer(const struct store *store, struct words argv, struct job *out);

/* contents.c */
struct saved_tree {
	const char
		*number; /* its files are the tree COMMIT:trees/NUMBER, which is missing if empty */
	const char *path;
	const char *task;   /* NULL unless it is a task's */
	const char *head;   /* the commit; NULL if unborn, or without a repository */
	const char *branch; /* as refs/heads/NAME; NULL if detached, or without a repository */
};

struct saved_ref {
	const char *name; /* in full */
	const char *id;
};

/* Ids are checked. All else is the project's text, and may be anything. */
struct contents {
	const char *damage; /* if not NULL, there are no refs and trees, and this says why */
	struct saved_ref *refs;
	size_t ref_count;
	struct saved_tree *trees; /* the main one has the number "0" */
	size_t tree_count;
};

CHECKED int store_contents(const struct store *store, const char *commit, struct contents *out);
/* The blob COMMIT:PATH. A missing one is empty. */
CHECKED int store_blob(const struct store *store, const char *commit, const char *path,
		       struct content *out);
/* contents_parse.c */
CHECKED int contents_parse(struct context *cx, struct content refs, struct content trees,
			   struct contents *out);
