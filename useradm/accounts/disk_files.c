#include "useradm/accounts/disk_files.h"

#include <stdio.h>

#include "lib/os/lock.h"
#include "lib/os/tree.h"
#include "useradm/accounts/home.h"

void disk_close(struct disk *disk)
{
	close_fd(&disk->dir);
}

int disk_open(struct context *cx, const struct project *project, int seconds, struct disk *out)
{
	*out = (struct disk){cx,
			     project,
			     directory_for_uid(cx, DISK_DIR, project->uid),
			     .path = format(cx, DISK_DIR "/%u", project->uid),
			     .image = format(cx, DISK_DIR "/%u/" IMAGE, project->uid),
			     .private = format(cx, PRIVATE_DIR, project->uid),
			     .draft_private = format(cx, PRIVATE_DIR "+", project->uid)};
	TRY(out->dir);
	NEED(out->path && out->image && out->private && out->draft_private);
	return lock_within(cx, out->dir, "the disk, whose files are being moved", seconds);
}

bool disk_has(const struct disk *disk, const char *name)
{
	return faccessat(disk->dir, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

bool disk_has_file(uid_t uid, const char *name)
{
	char path[sizeof(DISK_DIR) + 32];

	(void)snprintf(path, sizeof(path), DISK_DIR "/%u/%s", uid, name);
	return access(path, F_OK) == 0;
}

bool disk_exists(uid_t uid)
{
	return disk_has_file(uid, IMAGE) || disk_has_file(uid, MOVING_FLAG);
}

/* Removing a mount point also detaches it in other projects' sessions, which have copies. */
int disk_clear_places(const struct disk *disk)
{
	const char *const places[] = {disk->project->home, disk->private};

	for (size_t i = 0; i < COUNT(places); i++) {
		TRY(unmount_within(disk->cx, places[i]));
		TRY(tree_delete_path(disk->cx, places[i]));
	}
	return 0;
}
