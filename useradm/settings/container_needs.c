/* What `containers on` needs of the machine. */
#include "useradm/settings/container_needs.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "lib/base/text.h"
#include "lib/host/containers.h"
#include "lib/os/member.h"
#include "useradm/util/unprivileged.h"

#define NEWUIDMAP_FILE "/usr/bin/newuidmap"

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static int check_packages(struct context *cx)
{
	bool has_podman = exists(PODMAN_FILE);
	bool has_pasta = exists("/usr/bin/pasta");
	bool has_slirp = exists("/usr/bin/slirp4netns");
	/* podman 5 has pasta as its default, and 4.3 slirp4netns. Without podman, either may come.
	 */
	bool is_recent = exists(QUADLET_FILE);
	const struct {
		const char *name;
		bool is_there;
	} packages[] = {
		{"podman", has_podman},
		{"uidmap", exists(NEWUIDMAP_FILE)},
		{"slirp4netns", has_slirp || is_recent},
		{"passt", has_pasta || (has_podman && !is_recent)},
		{"aardvark-dns", exists("/usr/lib/podman/aardvark-dns") ||
					 exists("/usr/libexec/podman/aardvark-dns")},
		{"catatonit",
		 exists("/usr/bin/catatonit") || exists("/usr/libexec/podman/catatonit")},
	};
	struct words missing = {0};

	for (size_t i = 0; i < COUNT(packages); i++)
		if (!packages[i].is_there)
			TRY(words_add(cx, &missing, packages[i].name));
	if (missing.count == 0)
		return 0;

	const char *names = joined(cx, missing, " ");

	NEED(names);
	return fail(cx, ENOENT, "containers needs more packages; run: sudo apt install %s", names);
}

static int check_setuid(struct context *cx)
{
	struct statvfs system;

	if (statvfs(NEWUIDMAP_FILE, &system) < 0)
		return fail_errno(cx, "cannot look at " NEWUIDMAP_FILE);
	if (system.f_flag & ST_NOSUID)
		return fail(cx, EPERM,
			    "containers needs " NEWUIDMAP_FILE
			    " to gain privilege; mount its file system without nosuid");
	return 0;
}

static int check_sysctl(struct context *cx, const char *group, const char *name, const char *value)
{
	const char *path = format(cx, "/proc/sys/%s/%s", group, name);
	struct content text;

	NEED(path);
	if (file_read_at(cx, AT_FDCWD, path, KIB, &text) < 0 || !same(text.bytes, "0\n"))
		return 0;
	return fail(cx, EPERM,
		    "containers needs user namespaces, which are turned off; run 'sudo sysctl "
		    "%s.%s=%s', and put that setting in /etc/sysctl.d",
		    group, name, value);
}

static void try_user_namespace(const void *data, int output)
{
	(void)data;
	if (unshare(CLONE_NEWUSER) < 0)
		(void)dprintf(output, "%s", strerrordesc_np(errno));
}

static int check_user_namespaces(struct context *cx)
{
	struct unprivileged_job trial = {
		.uid = NOBODY, .gid = NOBODY, .seconds = 5, .run = try_user_namespace};
	struct content refusal;

	TRY(check_sysctl(cx, "user", "max_user_namespaces", "15000"));
	TRY(check_sysctl(cx, "kernel", "unprivileged_userns_clone", "1"));
	TRY(unprivileged_run(cx, &trial, &refusal));
	if (refusal.length)
		return fail(cx, EPERM,
			    "containers needs user namespaces, and an ordinary user cannot make "
			    "one (%s); "
			    "use a kernel that has them, or let this container make them",
			    refusal.bytes);
	return 0;
}

/* Both calls load the module if it is there. A session gets a tun node if the machine has none. */
static int check_modules(struct context *cx)
{
	SCOPED_FD overlay = fsopen("overlay", FSOPEN_CLOEXEC);

	if (overlay < 0)
		return fail(
			cx, ENODEV,
			"containers needs overlayfs, which cannot be used (%s); run: sudo modprobe "
			"overlay",
			strerrordesc_np(errno));

	SCOPED_FD tun = open("/dev/net/tun", O_RDWR | O_CLOEXEC);

	if (tun < 0 && errno != ENOENT)
		return fail(cx, ENODEV,
			    "containers needs /dev/net/tun, which cannot be opened (%s); run 'sudo "
			    "modprobe tun', or give this container the device",
			    strerrordesc_np(errno));
	return 0;
}

int containers_check_needs(struct context *cx)
{
	TRY(check_user_namespaces(cx));
	TRY(check_modules(cx));
	TRY(check_packages(cx));
	return check_setuid(cx);
}
