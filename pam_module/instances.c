/* The project's own IPC namespace and devpts, so that it can use up nobody else's. */
#include "lib/host/instances.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>

#include "lib/host/mount_make.h"
#include "pam_module/session.h"

/* Group 5 is tty. */
#define DEVPTS_OPTIONS "gid=5,mode=620,ptmxmode=666,max=256"

static int set_limit(struct context *cx, const char *path, const char *value)
{
	SCOPED_FD file = open(path, O_WRONLY | O_CLOEXEC);

	NEED(value);
	/* In a container with a user namespace, older kernels let nobody write these. */
	if (file < 0 ? errno != EACCES : dprintf(file, "%s", value) < 0)
		return fail_errno(cx, "cannot set %s", path);
	return 0;
}

/* Leaves this process in scratch namespaces. A devpts that is made in the machine's first mount
 * namespace could use kernel.pty.reserve, which must be left to the admin. */
static int make_detached(struct context *cx, int *ipc, int *devpts)
{
	static const unsigned int flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC;

	TRY(view_unshare(cx));
	/* A container's own /proc/sys is often read-only. */
	if (unshare(CLONE_NEWIPC) < 0 || mount("proc", "/proc", "proc", 0, NULL) < 0 ||
	    mount("useradm", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, DEVPTS_OPTIONS) < 0 ||
	    (*ipc = open_tree(AT_FDCWD, "/proc/thread-self/ns/ipc", flags)) < 0 ||
	    (*devpts = open_tree(AT_FDCWD, "/dev/pts", flags)) < 0)
		return fail_errno(cx, "cannot make an IPC namespace and a devpts");
	TRY(set_limit(cx, "/proc/sys/kernel/shmall",
		      format(cx, "%ld", sysconf(_SC_PHYS_PAGES) / 4)));
	TRY(set_limit(cx, "/proc/sys/kernel/msgmni", "256"));
	/* In a set, in all, in one call; and sets. */
	return set_limit(cx, "/proc/sys/kernel/sem", "32000 262144 500 4096");
}

int instances_ensure(struct context *cx, uid_t uid)
{
	const char *ipc_path = format(cx, OWN_IPC_NAMESPACE, uid);
	const char *devpts_path = format(cx, OWN_DEVPTS, uid);
	__attribute__((cleanup(view_close))) struct view machine = NO_VIEW;
	SCOPED_FD ipc = -1;
	SCOPED_FD devpts = -1;

	NEED(ipc_path && devpts_path);
	if (is_mounted(ipc_path) && is_mounted(devpts_path))
		return 0;
	TRY(view_open_present(cx, &machine));

	int result = make_detached(cx, &ipc, &devpts);

	TRY(view_enter(cx, &machine));
	TRY(result);
	TRY(mount_attach(cx, devpts, devpts_path));
	return mount_attach(cx, ipc, ipc_path);
}

enum terminal_route terminal_route(const char *service)
{
	/* Their terminals are yet to be made. */
	if (same(service, "useradm"))
		return TERMINAL_UNAFFECTED;
	if (same(service, "sshd"))
		return TERMINAL_RELAYED;

	const char *name = ttyname(STDIN_FILENO);

	if (!name || !starts_with(name, "/dev/pts/"))
		return TERMINAL_UNAFFECTED;
	/* util-linux's login opens its terminal again, by name. A relay reads the keyboard, which
	 * belongs to the shell beside a background job, and to a pager in a pipeline. */
	if (same(service, "login") || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    !isatty(STDOUT_FILENO))
		return TERMINAL_KEPT;
	return TERMINAL_RELAYED;
}
