#include "useradm/accounts/instances.h"

#include <stdio.h>
#include <sys/mount.h>

#include "lib/host/instances.h"
#include "lib/os/file.h"
#include "useradm/accounts/processes.h"
#include "useradm/cli/output.h"
#include "useradm/util/chroot.h"

/* Removing the mount point also detaches the copies in other projects' sessions. */
static int release(struct context *cx, const char *path)
{
	NEED(path);
	while (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		continue;
	return remove(path) < 0 && errno != ENOENT ? fail_errno(cx, "cannot remove %s", path) : 0;
}

void instances_release(uid_t uid)
{
	SCOPED_CONTEXT cx = {0};

	if (release(&cx, format(&cx, OWN_IPC_NAMESPACE, uid)) < 0 ||
	    release(&cx, format(&cx, OWN_DEVPTS, uid)) < 0)
		warn("%s", cx.error);
}

void instances_release_if_idle(uid_t uid)
{
	SCOPED_CONTEXT cx = {0};
	const char *path = format(&cx, OWN_IPC_NAMESPACE, uid);
	struct words running = {0};

	/* In a chroot, /run may be the machine's outside, where the uid is another's. */
	if (path && access(path, F_OK) == 0 && !is_chrooted() &&
	    processes_list(&cx, uid, false, &running) == 0 && running.count == 0)
		instances_release(uid);
}
