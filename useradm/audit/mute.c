/* A mount namespace in which sudo and the gate work as ever, but leave no trace in a project's
 * name.
 *
 * Their logs, syslog, requests, the notify command and the count of sessions lead to nothing there.
 * Privileged code needs no switch for that, and no project can do the same.
 */
#include <sched.h>
#include <sys/mount.h>

#include "lib/base/locations.h"
#include "lib/host/containers.h"
#include "lib/host/localhost.h"
#include "lib/host/mount_make.h"
#include "lib/os/file.h"
#include "lib/syntax/mount.h"
#include "useradm/audit/agent.h"

/* The gate would make a missing one, and write there. */
static int cover_directory(struct context *cx, const char *path)
{
	if ((mkdir(path, 0700) < 0 && errno != EEXIST) ||
	    mount("useradm", path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0700") < 0)
		return fail_errno(cx, "cannot cover %s", path);
	return 0;
}

static int cover_file(struct context *cx, const char *path)
{
	if (mount("/dev/null", path, NULL, MS_BIND, NULL) < 0 && errno != ENOENT)
		return fail_errno(cx, "cannot cover %s", path);
	return 0;
}

int mute_logs(struct context *cx)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return fail_errno(cx, "cannot make a mount namespace");

	SCOPED_FD netd = open_tree(AT_FDCWD, NETD_DIR, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (netd < 0 && errno != ENOENT)
		return fail_errno(cx, "cannot mount " NETD_DIR);

	SCOPED_FD localhosts = open_tree(AT_FDCWD, LOCALHOST_DIR,
					 OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);

	if (localhosts < 0 && errno != ENOENT)
		return fail_errno(cx, "cannot mount " LOCALHOST_DIR);
	TRY(cover_directory(cx, LOG_DIR));
	TRY(cover_directory(cx, RUN_DIR));
	TRY(cover_directory(cx, REQUEST_DIR));
	TRY(cover_file(cx, NOTIFY_FILE));
	TRY(cover_file(cx, "/dev/log"));
	/* If the gate started netd from here, netd would log into the covers for ever. */
	TRY(cover_file(cx, NETD_FILE));
	/* A second localhostd would have a namespace that no real session is in. */
	TRY(cover_file(cx, LOCALHOSTD_FILE));
	/* With an empty runtime directory, podman would take all containers for ended. */
	if (mount("/bin/true", CONTAINER_SERVICE_FILE, NULL, MS_BIND, NULL) < 0 && errno != ENOENT)
		return fail_errno(cx, "cannot cover " CONTAINER_SERVICE_FILE);
	if (localhosts >= 0)
		TRY(mount_attach(cx, localhosts, LOCALHOST_DIR));
	return netd < 0 ? 0 : mount_attach(cx, netd, NETD_DIR);
}

int unmute_logs(struct context *cx)
{
	static const char *const paths[] = {LOG_DIR, REQUEST_DIR, NOTIFY_FILE, NETD_FILE,
					    LOCALHOSTD_FILE};

	for (size_t i = 0; i < COUNT(paths); i++)
		if (umount2(paths[i], MNT_DETACH) < 0 && errno != ENOENT && errno != EINVAL)
			return fail_errno(cx, "cannot uncover %s", paths[i]);
	return 0;
}
