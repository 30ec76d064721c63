/* Where a project's /tmp, /var/tmp and /dev/shm really are: beneath directories that only root can
 * enter, so that nobody reaches them from outside a session. */
#include <sys/mount.h>

#include "lib/host/disk.h"
#include "lib/os/file.h"
#include "lib/os/lock.h"
#include "pam_module/session.h"

#define MEMORY_OPTIONS "mode=700,size=25%,nr_inodes=65536"

int private_disk_open(struct context *cx, uid_t uid)
{
	return directory_ensure(cx, AT_FDCWD, format(cx, PRIVATE_DIR, uid), 0700);
}

bool is_mounted(const char *path)
{
	struct statx status;

	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* A project that was entered under 0.1.0 since the last boot keeps its files. Anyone can make names
 * in /dev/shm, but not a directory that is root's alone. */
static int mount_memory(const char *earlier, const char *path)
{
	struct stat status;

	if (lstat(SHM_DIR, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == 0 &&
	    !(status.st_mode & 077) && access(earlier, F_OK) == 0)
		return mount(earlier, path, NULL, MS_BIND, NULL);
	return mount("useradm", path, "tmpfs", MS_NOSUID | MS_NODEV, MEMORY_OPTIONS);
}

/* A tmpfs of its own, so that a project that fills it hurts no other. */
int private_memory_mount(struct context *cx, uid_t uid)
{
	const char *path = format(cx, RUN_DIR "/%u/" RUN_MEMORY, uid);
	const char *earlier = format(cx, SHM_DIR "/%u", uid);
	SCOPED_FD parent = directory_for_uid(cx, RUN_DIR, uid);

	NEED(path);
	NEED(earlier);
	TRY(parent);
	TRY(lock_within(cx, parent, path, 10));
	if ((mkdir(path, 0700) < 0 && errno != EEXIST) ||
	    (!is_mounted(path) && mount_memory(earlier, path) < 0))
		return fail_errno(cx, "cannot mount %s (a container needs CAP_SYS_ADMIN)", path);
	return instances_ensure(cx, uid);
}
