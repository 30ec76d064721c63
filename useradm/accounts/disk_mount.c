/* Mounting projects' disks, and clearing up after a move. */
#include <stdio.h>

#include "lib/os/tree.h"
#include "lib/store/state.h"
#include "useradm/accounts/disk_files.h"
#include "useradm/accounts/disk_image.h"
#include "useradm/cli/output.h"
#include "useradm/util/chroot.h"

/* Each rename is made only while its draft is there, so none is made twice. */
static int install_plain(const struct disk *disk)
{
	struct context *cx = disk->cx;

	if (access(disk->draft_private, F_OK) == 0) {
		TRY(disk_clear_places(disk));
		if (rename(disk->draft_private, disk->private) < 0)
			return fail_errno(cx, "cannot move %s into place", disk->private);
		TRY(file_sync_parent(cx, disk->private));
	}
	if (disk_has(disk, DRAFT_HOME) &&
	    renameat(disk->dir, DRAFT_HOME, AT_FDCWD, disk->project->home) < 0)
		return fail_errno(cx, "cannot move %s into place", disk->project->home);
	TRY(file_sync_parent(cx, disk->project->home));
	return file_remove(cx, disk->dir, RETIRED_IMAGE);
}

/* As after a restore from a backup. A mount would hide those files, and the next move delete them.
 */
static int check_single_copy(const struct disk *disk)
{
	const char *home = disk->project->home;
	struct words names = {0};

	if (!is_mount_point(home))
		TRY(directory_list(disk->cx, AT_FDCWD, home, &names));
	if (names.count)
		return fail(disk->cx, EEXIST,
			    "both %s and %s hold a home; move away the one that you do not want",
			    home, disk->image);
	return 0;
}

int disk_settle(const struct disk *disk)
{
	struct context *cx = disk->cx;
	const struct project *project = disk->project;

	if (!disk_has(disk, MOVING_FLAG)) {
		if (!disk_has(disk, IMAGE))
			return 0;
		TRY(check_single_copy(disk));
		return image_mount(cx, project, disk->image);
	}
	if (disk_has(disk, RETIRED_IMAGE))
		TRY(install_plain(disk));
	TRY(file_remove(cx, disk->dir, DRAFT_IMAGE));
	TRY(tree_delete(cx, disk->dir, DRAFT_HOME));
	TRY(tree_delete_path(cx, disk->draft_private));
	if (disk_has(disk, IMAGE)) {
		/* Otherwise the move failed early, and a session may be using the mounts. */
		if (!is_mount_point(project->home) || !is_mount_point(disk->private))
			TRY(disk_clear_places(disk));
		TRY(image_mount(cx, project, disk->image));
	}

	SCOPED_FD home = open(project->home, DIRECTORY_FLAGS);

	if (home < 0 || fchown(home, project->uid, project->uid) < 0 || fsync(home) < 0)
		return fail_errno(cx, "cannot hand back %s", project->home);
	return file_remove(cx, disk->dir, MOVING_FLAG);
}

int disk_mount(struct context *cx, uid_t uid)
{
	SCOPED_DISK disk = {.dir = -1};
	const char *note = format(cx, RUN_DIR "/%u/" IMAGE, uid);
	struct policy policy;
	struct stat status;

	NEED(note);

	bool is_moving = disk_has_file(uid, MOVING_FLAG);
	bool is_first_since_boot = lstat(note, &status) < 0;

	if (!is_moving && (!disk_has_file(uid, IMAGE) || image_mounted_size(cx, uid)))
		return 0;
	TRY(policy_load(cx, (struct lookup){.uid = uid}, &policy));

	int opened = disk_open(cx, &policy.project, is_moving ? 0 : DISK_LOCK_SECONDS, &disk);

	/* Another command is at work on it. */
	if (opened == -ETIMEDOUT || policy.project.phase != PHASE_READY)
		return 0;
	TRY(opened);
	is_first_since_boot = is_first_since_boot && lstat(note, &status) < 0;
	if (disk_settle(&disk) < 0)
		return fail(cx, EIO, "%s: %s", policy.project.name, cx->error);
	/* As tmpfiles.d has it for a project without a disk. */
	if (is_first_since_boot && !is_moving && access("/run/systemd/system", F_OK) == 0)
		return tree_delete_path(cx, format(cx, "%s/tmp", disk.private));
	return 0;
}

int disks_mount(struct context *cx)
{
	struct words uids = {0};
	int failures = 0;

	TRY(directory_list(cx, AT_FDCWD, DISK_DIR, &uids));
	for (size_t i = 0; i < uids.count && !is_chrooted(); i++) {
		SCOPED_CONTEXT one = {0};
		int64_t uid = 0;

		if (parse_number(uids.items[i], &uid) && disk_mount(&one, (uid_t)uid) < 0) {
			warn("a project's disk is not mounted: %s", one.error);
			failures++;
		}
	}
	return failures;
}
