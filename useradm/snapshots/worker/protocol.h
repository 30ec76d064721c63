/* What useradm and its helper `snapshotter` agree on. The helper is given KEY=VALUE words. */
#pragma once

#include "lib/base/locations.h"
#include "lib/base/words.h"

#define SNAPSHOTTER_FILE LIBEXEC_DIR "/snapshotter"

/* In the helper's view. Only the store's user can write the first, and only the project's the
 * second. The third, if it exists, has the ignore patterns of a shared checkout's owner. */
#define STORE "/store"
#define SCRATCH "/scratch"
#define OWNERS_IGNORE "/ignore"
/* In the reviewer's view: what the project's side left in its scratch directory, if anything. */
#define UNSTORED "/unstored"

/* The helper's exit statuses. With the first two, it prints the snapshot's commit. */
enum {
	WORKER_DONE = 0,
	WORKER_UNCHANGED = 10,
	WORKER_DISTURBED = 11, /* by a change or a signal; another try may do */
	WORKER_BAD_OBJECTS = 12,
	WORKER_FAILED = 13,
};

/* In multiples of the limit for one file. */
enum { SNAPSHOT_FILES_SHARE = 4, SNAPSHOT_PACK_SHARE = 8, SNAPSHOT_STORE_SHARE = 16 };

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

static inline bool is_object_id(const char *text)
{
	size_t length = strspn(text, DIGITS "abcdef");

	return !text[length] && (length == SHA1_DIGITS || length == SHA256_DIGITS);
}

/* Slips of old tools that real histories have, and that mislead nobody about a path. */
#define STRICT_BUT_FOR_OLD_SLIPS \
	"--strict=badDate=ignore,badDateOverflow=ignore,badEmail=ignore,badFilemode=ignore," \
	"badName=ignore,badTimezone=ignore,missingEmail=ignore,missingNameBeforeEmail=ignore," \
	"missingSpaceBeforeDate=ignore,missingSpaceBeforeEmail=ignore,missingTaggerEntry=ignore," \
	"multipleAuthors=ignore,nulInCommit=ignore,zeroPaddedDate=ignore,zeroPaddedFilemode=" \
	"ignore"

/* The blobs in a snapshot's staging/N. */
enum {
	STAGING_ENTRIES,
	STAGING_INTENDED,
	STAGING_SKIPPED,
	STAGING_ASSUMED,
	STAGING_OPERATION,
	STAGING_PART_COUNT,
};

static const char *const staging_part_names[STAGING_PART_COUNT] = {"entries", "intended", "skipped",
								   "assumed", "operation"};

#define OPERATION_REFS "MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD"
