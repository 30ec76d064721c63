/* The list of what a snapshot saw on disk. The store keeps the latest one as a cache, by which the
 * next snapshot tells what has changed, and an undo what it may delete. */
#pragma once

#include "lib/base/text.h"
#include "lib/os/file.h"
#include "useradm/snapshots/worker/protocol.h"
#include "useradm/util/index.h"

/* The letters are those of a snapshot's `layout`. */
enum entry_kind {
	ENTRY_TOP = 't', /* the directory of a work tree */
	ENTRY_DIRECTORY = 'd',
	ENTRY_FILE = 'f',
	ENTRY_LINK = 'l',
	ENTRY_FIFO = 'p',
	ENTRY_IGNORED = 'i',
	ENTRY_LEFT_OUT = 'x',
	ENTRY_OBJECTS = 'o', /* .git/objects, which is saved as objects and not as files */
};

/* All zero for a file that is missing. */
struct stamp {
	uint64_t inode;
	int64_t size;
	int64_t modified; /* in nanoseconds */
	int64_t changed;
	uint64_t mode;
	uint32_t subuid; /* these two are 0 for the project's own id */
	uint32_t subgid;
};

struct entry {
	struct stamp stamp;
	size_t path;		    /* where it is in the listing's paths */
	int32_t tree;		    /* the work tree in whose own git tree it shows, or -1 */
	char kind;		    /* an enum entry_kind */
	bool is_tracked;	    /* in an index, or above something that is */
	bool is_watched;	    /* no part of the snapshot, though a change in it matters */
	bool is_unsteady;	    /* so new that a second change might leave the stamp as it is */
	char id[SHA256_DIGITS + 1]; /* of its blob; for a directory, a digest of the names in it */
};

/* A directory comes before what is in it. */
struct listing {
	struct entry *entries;
	size_t count;
	struct text paths;
	struct index by_path;
};

static inline const char *path_of(const struct listing *listing, const struct entry *entry)
{
	return listing->paths.bytes + entry->path;
}

static inline bool is_directory(const struct entry *entry)
{
	return entry->kind == ENTRY_TOP || entry->kind == ENTRY_DIRECTORY;
}

static inline bool has_blob(const struct entry *entry)
{
	return !entry->is_watched && (entry->kind == ENTRY_FILE || entry->kind == ENTRY_LINK);
}

static inline bool is_saved(const struct entry *entry)
{
	return !entry->is_watched &&
	       (has_blob(entry) || is_directory(entry) || entry->kind == ENTRY_FIFO);
}

/* Whether the path is a .git, or lies in one. */
static inline bool is_in_git(const char *path)
{
	return strstr(path, "/.git/") || ends_with(path, "/.git");
}

struct stamp stamp_of(const struct stat *status);
/* Nanoseconds until any further change of the file is sure to show in its stamp. */
int64_t stamp_settles_in(struct stamp stamp);

static inline bool stamps_equal(struct stamp a, struct stamp b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

static inline bool owners_equal(struct stamp a, struct stamp b)
{
	return a.subuid == b.subuid && a.subgid == b.subgid;
}

void digest_names(struct words names, struct entry *directory);

CHECKED int listing_add(struct context *cx, struct listing *listing, const char *path,
			struct entry entry);
/* Needed once before listing_find(), which gives NULL for a path that is not part of it. */
CHECKED int listing_index(struct context *cx, struct listing *listing);
struct entry *listing_find(const struct listing *listing, const char *path);
/* Whether the disk is still as the entries from `first` up to `end` say. */
bool listing_holds(const struct listing *listing, size_t first, size_t end);
/* The same for all of them, on several threads. */
bool listing_is_current(const struct listing *listing);

/* Returns 1 if the store has the listing of that commit, and else leaves `out` empty. */
CHECKED int cache_load(struct context *cx, const char *commit, struct listing *out);
CHECKED int cache_write(struct context *cx, const char *commit, const struct listing *listing);

/* layout.c: a listing as a snapshot holds it. */
struct content layout_format(struct context *cx, const struct listing *listing);
/* The entries that belong to ids of the project's range. */
struct content owners_format(struct context *cx, const struct listing *listing);
/* With ids and owners, and indexed. */
CHECKED int layout_load(struct context *cx, const char *commit, struct listing *out);
/* Adds the name of a path's blob in the snapshot's tree. */
void layout_add_name(struct text *text, const char *path);
