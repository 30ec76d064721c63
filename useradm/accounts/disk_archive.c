/* What becomes of a project's disk when the project is removed. */
#include <stdio.h>

#include "lib/os/tree.h"
#include "useradm/accounts/disk_files.h"
#include "useradm/accounts/home.h"
#include "useradm/cli/output.h"

/* Whatever lies in the home beneath the disk stays there, to be archived. */
static int archive_image(const struct disk *disk, const char **archive)
{
	struct context *cx = disk->cx;
	const char *cause = format(cx, "%s", cx->error);
	const char *place = NULL;

	NEED(cause);
	TRY(home_archive_place(cx, disk->project, ".img", &place));
	TRY(unmount_within(cx, disk->project->home));
	TRY(unmount_within(cx, disk->private));
	TRY(tree_delete_path(cx, disk->private));
	(void)rmdir(disk->project->home);
	if (renameat2(disk->dir, IMAGE, AT_FDCWD, place, RENAME_NOREPLACE) < 0)
		return fail_errno(cx, "cannot move %s to %s", disk->image, place);
	warn("the home is kept as the ext4 image %s, since %s", place, cause);
	*archive = place;
	return 0;
}

int disk_archive(struct context *cx, const struct project *project, const char **archive)
{
	SCOPED_DISK disk = {.dir = -1};
	struct project plain = *project;

	if (!disk_has_file(project->uid, "."))
		return 0;
	plain.settings = (struct words){0};
	TRY(disk_open(cx, &plain, DISK_LOCK_SECONDS, &disk));

	int result = disk_settle(&disk);

	if (result == 0 && disk_has(&disk, IMAGE))
		result = disk_move(&disk);
	if (result < 0 && disk_has(&disk, IMAGE))
		result = archive_image(&disk, archive);
	TRY(result);
	return tree_delete_path(cx, disk.path);
}

int disk_purge(struct context *cx, const struct project *project)
{
	SCOPED_DISK disk = {.dir = -1};

	if (!disk_has_file(project->uid, "."))
		return 0;
	TRY(disk_open(cx, project, DISK_LOCK_SECONDS, &disk));
	TRY(disk_clear_places(&disk));
	return tree_delete_path(cx, disk.path);
}
