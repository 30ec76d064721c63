/* Moving a project's files to a disk of its own, to another, or back.
 *
 *   1. The flag `moving` is made, and the home becomes root's, which keeps everyone out.
 *   2. The files are copied to a draft, and synced.
 *   3. One rename is the moment of change: of the draft to `image`, or of `image` to `retired`.
 *   4. disk_settle() deletes the copy that lost, puts the other in place, and undoes 1.
 *
 * disk_settle() goes by the files that it finds, so it is also what follows a failure or a crash.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>

#include "lib/base/path.h"
#include "lib/os/mount_table.h"
#include "lib/os/process.h"
#include "lib/os/run.h"
#include "useradm/accounts/disk_files.h"
#include "useradm/accounts/disk_image.h"
#include "useradm/accounts/processes.h"
#include "useradm/cli/output.h"
#include "useradm/util/chroot.h"
#include "useradm/util/quantity.h"
#include "useradm/util/spawn.h"

enum { SPARE_BYTES = 4 * MIB };

/* A session that has just passed the gate is counted, but has no process of the project's yet. */
static int check_idle(struct context *cx, const struct project *project)
{
	const char *path = format(cx, RUN_DIR "/%u/" RUN_SESSIONS, project->uid);
	struct words running = {0};
	struct words sessions = {0};

	NEED(path);
	TRY(processes_list_lasting(cx, project->uid, &running));
	TRY(directory_list(cx, AT_FDCWD, path, &sessions));

	bool is_busy = running.count > 0;

	for (size_t i = 0; project->phase == PHASE_READY && i < sessions.count; i++)
		is_busy = is_busy || process_lives(cx, sessions.items[i]);
	if (is_busy)
		return fail(cx, EBUSY,
			    "%s has processes, and its files must be moved for that; end them "
			    "first: sudo useradm stop %s",
			    project->name, project->name);
	return 0;
}

/* Without this, a new disk would be made of the empty directory that lay beneath the lost one. */
static int check_no_lost_image(struct context *cx, const struct project *project, uid_t home_owner)
{
	if (disk_exists(project->uid))
		return 0;
	if (image_mounted_size(cx, project->uid))
		return fail(cx, ENOENT,
			    DISK_DIR "/%u/" IMAGE
				     " is gone, but still mounted; put it back, or copy "
				     "the files out of %s before the next boot",
			    project->uid, project->home);
	if (home_owner == 0)
		return fail(cx, ENOENT,
			    DISK_DIR "/%u/" IMAGE
				     " is missing, and the home is root's; put it back, "
				     "or go on without it: sudo chown %s: %s",
			    project->uid, project->user, project->home);
	return 0;
}

static int check_home(struct context *cx, const struct project *project)
{
	struct mount_table table = {0};
	struct stat status;
	char *home = realpath(project->home, NULL);

	if (home)
		TRY(context_keep(cx, home, free));
	if (!home || lstat(project->home, &status) < 0 || !S_ISDIR(status.st_mode))
		return fail(cx, ENOTDIR, "the home %s is missing or no folder", project->home);
	TRY(check_no_lost_image(cx, project, status.st_uid));
	TRY(mount_table_read(cx, &table));
	for (size_t i = 0; i < table.count; i++) {
		const char *point = table.items[i].point;

		if (path_within(point, home) && !(same(point, home) && disk_exists(project->uid)))
			return fail(
				cx, EBUSY,
				"something is mounted on %s; unmount it before the home is moved",
				point);
	}
	return 0;
}

static bool is_growth(struct context *cx, const struct project *project)
{
	int64_t present = image_mounted_size(cx, project->uid);

	return present && disk_setting_size(cx, project) > present;
}

static bool needs_nothing(struct context *cx, const struct project *project)
{
	if (!disk_exists(project->uid))
		return !project_setting(project, SETTING_DISK) &&
		       !image_mounted_size(cx, project->uid);
	return !disk_has_file(project->uid, MOVING_FLAG) && disk_is_in_force(cx, project);
}

int disk_check(struct context *cx, const struct project *project)
{
	if (is_chrooted() || needs_nothing(cx, project) || is_growth(cx, project))
		return 0;
	TRY(check_idle(cx, project));
	return check_home(cx, project);
}

/* So that the copy does not fill the machine's disk, and a hopeless one is not begun. */
static int check_room(const struct disk *disk, struct words sources)
{
	struct context *cx = disk->cx;
	int64_t limit = disk_setting_size(cx, disk->project);
	struct words argv = {0};
	struct content output;
	struct statvfs host;

	TRY(words_extend(cx, &argv, WORDS("/usr/bin/du", "-scB1", "--")));
	TRY(words_extend(cx, &argv, sources));

	int status = spawn(cx, argv.items, &output);

	TRY(status);
	if (status || output.length == 0 || fstatvfs(disk->dir, &host) < 0)
		return fail(cx, EIO, "cannot measure its files: %s", first_line(output));
	output.bytes[output.length - 1] = '\0';

	const char *total = strrchr(output.bytes, '\n');
	int64_t used = strtoll(total ? total : output.bytes, NULL, 10);
	const char *text = size_text(cx, (used / MIB + 1) * MIB);

	NEED(text);
	if (limit && used > limit)
		return fail(cx, ENOSPC,
			    "its files take %s, which does not fit; delete some, or give more",
			    text);
	if ((uint64_t)used + SPARE_BYTES > host.f_bavail * host.f_frsize)
		return fail(cx, ENOSPC,
			    "moving its files needs %s free in " HOME_DIR " for a while", text);
	return 0;
}

static int end_with_parent(struct context *cx, const void *unused)
{
	(void)unused;
	return prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ? fail_errno(cx, "cannot start cp") : 0;
}

/* cp follows no link, and the project has no process that could swap one in. Nothing is mounted in
 * the home, and -x would leave out a btrfs subvolume, which any user can make. */
static int copy(struct context *cx, const char *source, const char *target)
{
	struct job job = job_for_query(end_with_parent);
	struct content output;

	NEED(target);
	job.argv = WORDS("/bin/cp", "-aT", "--", source, target);

	int status = job_capture(cx, job, &output);

	if (status <= 0)
		return status;
	if (strstr(output.bytes, strerrordesc_np(ENOSPC)))
		return fail(cx, ENOSPC,
			    "its files do not fit, by their size or their number; delete some, or "
			    "give more");
	return fail(cx, EIO, "cannot copy %s: %.300s", source, first_line(output));
}

static int sync_all(struct context *cx, const char *directory)
{
	SCOPED_FD fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || syncfs(fd) < 0 ? fail_errno(cx, "cannot write the copy to disk") : 0;
}

/* `sources` has the home first. */
static int copy_all(struct context *cx, struct words sources, const char *home, const char *private)
{
	NEED(home);
	TRY(copy(cx, sources.items[0], home));
	for (size_t i = 1; i < sources.count; i++)
		TRY(copy(cx, sources.items[i],
			 format(cx, "%s/%s", private, basename(sources.items[i]))));
	TRY(sync_all(cx, home));
	return sync_all(cx, private);
}

static int commit(const struct disk *disk, const char *from, const char *to)
{
	/* A process that skipped PAM may have begun meanwhile, and its work is not in the copy. */
	TRY(check_idle(disk->cx, disk->project));
	if (disk_has(disk, IMAGE))
		TRY(disk_clear_places(disk));
	if (renameat(disk->dir, from, disk->dir, to) < 0 || fsync(disk->dir) < 0)
		return fail_errno(disk->cx, "cannot rename a file in %s", disk->path);
	return 0;
}

static int move_to_image(const struct disk *disk, struct words sources)
{
	struct context *cx = disk->cx;
	const char *draft = format(cx, "%s/" DRAFT_IMAGE, disk->path);

	NEED(draft);

	SCOPED_FD mount = image_create(cx, disk->project, draft);
	const char *top = format(cx, "/proc/%d/fd/%d", getpid(), mount);

	TRY(mount);
	NEED(top);
	TRY(copy_all(cx, sources, format(cx, "%s/home", top), top));
	close_fd(&mount);
	return commit(disk, DRAFT_IMAGE, IMAGE);
}

static int move_to_plain(const struct disk *disk, struct words sources)
{
	struct context *cx = disk->cx;
	SCOPED_FD draft = directory_ensure(cx, AT_FDCWD, disk->draft_private, 0700);

	TRY(draft);
	TRY(copy_all(cx, sources, format(cx, "%s/" DRAFT_HOME, disk->path), disk->draft_private));
	return commit(disk, IMAGE, RETIRED_IMAGE);
}

static int shut_and_move(const struct disk *disk, struct words sources)
{
	struct context *cx = disk->cx;
	const struct project *project = disk->project;

	if (mknodat(disk->dir, MOVING_FLAG, S_IFREG | 0600, 0) < 0 || fsync(disk->dir) < 0 ||
	    lchown(project->home, 0, 0) < 0)
		return fail_errno(cx, "cannot begin to move %s", project->home);
	TRY(check_idle(cx, project));
	if (project_setting(project, SETTING_DISK))
		return move_to_image(disk, sources);
	return move_to_plain(disk, sources);
}

int disk_move(const struct disk *disk)
{
	static const char *const temporary[] = {"tmp", "var-tmp"};
	struct context *cx = disk->cx;
	struct words sources = {0};

	TRY(check_idle(cx, disk->project));
	TRY(check_home(cx, disk->project));
	TRY(words_add(cx, &sources, disk->project->home));
	for (size_t i = 0; disk->project->phase == PHASE_READY && i < COUNT(temporary); i++) {
		const char *path = format(cx, "%s/%s", disk->private, temporary[i]);

		NEED(path);
		if (access(path, F_OK) == 0)
			TRY(words_add(cx, &sources, path));
	}
	TRY(check_room(disk, sources));

	int moved = shut_and_move(disk, sources);
	const char *cause = format(cx, "%s", cx->error);

	TRY(disk_settle(disk));
	NEED(cause);
	return moved < 0 ? fail(cx, -moved, "%s", cause) : 0;
}

int disk_sync(struct context *cx, const struct project *project)
{
	SCOPED_DISK disk = {.dir = -1};

	/* What a chroot leaves undone, the first entry does. */
	if (is_chrooted() || needs_nothing(cx, project))
		return 0;
	TRY(disk_open(cx, project, DISK_LOCK_SECONDS, &disk));
	TRY(disk_settle(&disk));
	if (needs_nothing(cx, project) ||
	    (disk_has(&disk, IMAGE) &&
	     image_mounted_size(cx, project->uid) == disk_setting_size(cx, project)))
		return 0;
	/* Growing in place takes CAP_SYS_RESOURCE, which a container may lack. */
	if (is_growth(cx, project) && image_grow(cx, project, disk.image) == 0)
		return 0;
	return disk_move(&disk);
}
