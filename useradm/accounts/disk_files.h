/* The directory DISK_DIR/UID, as moving, mounting and archiving share it. See disk.h. */
#pragma once

#include "useradm/accounts/disk.h"

/* In DISK_DIR/UID. */
#define IMAGE "image"
#define DRAFT_IMAGE "draft"
#define DRAFT_HOME "home"
#define RETIRED_IMAGE "retired"
#define MOVING_FLAG "moving"

#define SCOPED_DISK __attribute__((cleanup(disk_close))) struct disk

enum { DISK_LOCK_SECONDS = 10 };

struct disk {
	struct context *cx;
	const struct project *project;
	int dir; /* locked */
	const char *path;
	const char *image;
	const char *private;
	const char *draft_private;
};

/* disk_files.c */
CHECKED int disk_open(struct context *cx, const struct project *project, int seconds,
		      struct disk *out);
void disk_close(struct disk *disk);
bool disk_has(const struct disk *disk, const char *name);
bool disk_has_file(uid_t uid, const char *name);
/* Unmounts and deletes the home and the temporary directories. */
CHECKED int disk_clear_places(const struct disk *disk);

/* disk_mount.c */
/* Finishes or undoes a move, and mounts the image if there is one. */
CHECKED int disk_settle(const struct disk *disk);

/* disk_move.c */
/* Moves the files to where the setting wants them. */
CHECKED int disk_move(const struct disk *disk);
