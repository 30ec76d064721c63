/* Every podman command joins the namespaces of one pause process, whose mounts are a copy of the
 * view of the session that started it. Left so, it would keep a revoked mount and lack a new one.
 *
 * The copied mounts are locked, and cannot be taken out one by one. So the namespace gets a new
 * root, a copy of our view, to which the mounts of running containers are moved.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "lib/host/containers.h"
#include "lib/os/mount_table.h"
#include "lib/os/run.h"
#include "shims/containers/service.h"

/* Any directory will do as the place of the new root, for the moment until it is the root. */
#define LANDING "/usr/share/useradm/containers"

static int open_of(struct context *cx, pid_t pause, const char *name)
{
	const char *path = format(cx, "/proc/%d/%s", pause, name);

	NEED(path);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(cx, "cannot open %s", path) : fd;
}

/* The kernel moves no locked mount, so those that move are podman's own. */
static int move_podmans_mounts(struct context *cx, int root)
{
	struct mount_table table = {0};

	TRY(mount_table_read(cx, &table));
	for (size_t i = 0; i < table.count; i++) {
		const char *point = table.items[i].point;

		if (!same(point, "/") && !starts_with(point, LANDING))
			(void)move_mount(AT_FDCWD, point, root, point + 1, 0);
	}
	return 0;
}

static int replace_root(struct context *cx, pid_t pause)
{
	SCOPED_FD users = open_of(cx, pause, "ns/user");

	TRY(users);

	SCOPED_FD mounts = open_of(cx, pause, "ns/mnt");

	TRY(mounts);
	/* Only in a mount namespace of podman's user namespace may we copy our view. */
	if (setns(users, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0)
		return fail_errno(cx, "cannot join podman's user namespace");

	SCOPED_FD root =
		open_tree(AT_FDCWD, "/", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);

	/* A mount cannot be moved from beneath a shared one. */
	if (root < 0 || setns(mounts, CLONE_NEWNS) < 0 ||
	    mount(NULL, "/", NULL, MS_SLAVE, NULL) < 0 ||
	    move_mount(root, "", AT_FDCWD, LANDING, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(cx, "cannot bring this session's mounts to podman");
	TRY(move_podmans_mounts(cx, root));
	if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0)
		return fail_errno(cx, "cannot replace podman's mounts");
	return 0;
}

/* 0 if there is no such file. */
static ino_t inode_of(const char *path)
{
	struct stat status;

	return path && stat(path, &status) == 0 ? status.st_ino : 0;
}

static bool shows_our_grants(struct context *cx, pid_t pause)
{
	const char *path = format(cx, "/proc/%d/root" VIEW_STAMP, pause);
	struct words lines = {0};
	struct content ours;
	struct content theirs;

	if (!path || file_read_at(cx, AT_FDCWD, VIEW_STAMP, (size_t)64 * MIB, &ours) < 0 ||
	    file_read_at(cx, AT_FDCWD, path, (size_t)64 * MIB, &theirs) < 0 ||
	    !same(ours.bytes, theirs.bytes) || words_split(cx, ours.bytes, "\n", &lines) < 0)
		return false;
	/* A directory that its owner has made anew is another mount, and so is a device that has
	 * been plugged in again. */
	for (size_t i = 0; i < lines.count; i++)
		if (lines.items[i][0] == '/' &&
		    inode_of(lines.items[i]) !=
			    inode_of(format(cx, "/proc/%d/root%s", pause, lines.items[i])))
			return false;
	return true;
}

int view_refresh(struct context *cx, pid_t pause)
{
	if (!pause || shows_our_grants(cx, pause))
		return 0;

	/* There is no way back from a user namespace. */
	pid_t child = fork();

	if (child < 0)
		return fail_errno(cx, "cannot start a process");
	if (child == 0) {
		if (replace_root(cx, pause) == 0)
			_exit(EXIT_SUCCESS);
		print_failure(cx);
		_exit(EXIT_FAILURE);
	}
	return job_wait(cx, child) == 0 ? 0 : fail(cx, EIO, "podman keeps an earlier view");
}
