/* container-setup UID: completes the view of a project with `containers on`, and starts its
 * container-service. The gate runs it as root, in the session's view, with the project's network
 * namespace, if it has one, as standard input.
 *
 * Until it has changed user, it uses no path that the project can change.
 */
#include <grp.h>
#include <limits.h>
#include <linux/keyctl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/containers.h"
#include "lib/host/mount_make.h"
#include "lib/os/run.h"
#include "lib/store/state.h"
#include "lib/syntax/mount.h"

#define SETTINGS_DIR "/etc/containers"
#define OUR_SETTINGS_DIR "/usr/share/useradm/containers"
#define CGROUP_DIR "/sys/fs/cgroup"
#define WHOLE_PROC "/run/useradm-proc"
#define PROCESS_1 "/run/useradm-init"
#define OWN_DEV "/run/useradm-dev"
#define TUN_FILE "/dev/net/tun"
#define FUSE_FILE "/dev/fuse"
#define PLAIN (MS_NOSUID | MS_NODEV)

enum { MISC_MAJOR = 10, TUN_MINOR = 200, FUSE_MINOR = 229, READY_TIMEOUT_MS = 10000 };

static int copy_dev_entry(struct context *cx, const char *name)
{
	const char *from = format(cx, "/dev/%s", name);
	const char *to = format(cx, OWN_DEV "/%s", name);
	char link[PATH_MAX] = "";

	NEED(from && to);
	if (readlink(from, link, sizeof(link) - 1) > 0)
		return symlink(link, to) < 0 ? fail_errno(cx, "cannot copy %s", from) : 0;

	SCOPED_FD tree =
		open_tree(AT_FDCWD, from, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);

	if (tree < 0)
		return errno == ENOENT ? 0 : fail_errno(cx, "cannot copy %s", from);
	return mount_attach(cx, tree, to);
}

/* A missing node needs a mount point. One in the machine's /dev would stand in the way of the real
 * node, so the session gets a /dev of its own, into which the rest is mounted. */
static int provide_mount_points(struct context *cx)
{
	struct words names = {0};

	if (access(TUN_FILE, F_OK) == 0 && access(FUSE_FILE, F_OK) == 0)
		return 0;
	if (mkdir(OWN_DEV, 0755) < 0 ||
	    mount("useradm", OWN_DEV, "tmpfs", PLAIN, "mode=755,size=1m") < 0)
		return fail_errno(cx, "cannot mount " OWN_DEV);
	TRY(directory_list(cx, AT_FDCWD, "/dev", &names));
	for (size_t i = 0; i < names.count; i++)
		if (!is_listed("net fuse", names.items[i]))
			TRY(copy_dev_entry(cx, names.items[i]));
	if (mkdir(OWN_DEV "/net", 0755) < 0 || mknod(OWN_DEV "/net/tun", S_IFREG, 0) < 0 ||
	    mknod(OWN_DEV "/fuse", S_IFREG, 0) < 0 ||
	    mount(OWN_DEV, "/dev", NULL, MS_MOVE, NULL) < 0)
		return fail_errno(cx, "cannot cover /dev");
	return 0;
}

/* Without udev, these nodes are missing or root's alone. The session then gets one of its own. */
static int provide_device(struct context *cx, const char *path, unsigned minor)
{
	const char *own = format(cx, "/run/useradm-%s", basename(path));
	struct mount_attr devices_work = {.attr_clr = MOUNT_ATTR_NODEV};
	struct stat status;

	NEED(own);
	if (stat(path, &status) == 0 && (status.st_mode & 0006) == 0006)
		return 0;
	if (mknod(own, S_IFCHR, makedev(MISC_MAJOR, minor)) < 0 || chmod(own, 0666) < 0)
		return fail_errno(cx, "cannot make %s", path);

	SCOPED_FD tree = open_tree(AT_FDCWD, own, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (tree < 0 ||
	    mount_setattr(tree, "", AT_EMPTY_PATH, &devices_work, sizeof(devices_work)) < 0 ||
	    move_mount(tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(cx, "cannot mount %s", path);
	return 0;
}

/* podman 4.3 takes a process 1 whose name it cannot read for systemd, and then logs errors for want
 * of a bus. So it gets a /proc/1 with a name, whose other entries lead to a second /proc, as
 * private as the first. sudo follows those, and the kernel wants one uncovered before it mounts
 * another. */
static int name_process_1(struct context *cx)
{
	struct words entries = {0};

	if (access(QUADLET_FILE, F_OK) == 0)
		return 0;
	if (mkdir(WHOLE_PROC, 0755) < 0 ||
	    mount("proc", WHOLE_PROC, "proc", PLAIN | MS_NOEXEC, "hidepid=invisible") < 0 ||
	    mkdir(PROCESS_1, 0755) < 0)
		return fail_errno(cx, "cannot mount " WHOLE_PROC);
	TRY(directory_list(cx, AT_FDCWD, "/proc/1", &entries));
	for (size_t i = 0; i < entries.count; i++) {
		const char *real = format(cx, WHOLE_PROC "/1/%s", entries.items[i]);
		const char *link = format(cx, PROCESS_1 "/%s", entries.items[i]);

		NEED(real && link);
		if (symlink(real, link) < 0)
			return fail_errno(cx, "cannot make %s", link);
	}
	TRY(file_replace(cx, PROCESS_1 "/comm", content_of("init\n"),
			 (struct access){.mode = 0644}));
	if (mount(PROCESS_1, "/proc/1", NULL, MS_BIND, NULL) < 0)
		return fail_errno(cx, "cannot cover /proc/1");
	return 0;
}

/* podman uses no cgroups here, but does not start unless their directory is of a type it knows. */
static int provide_cgroup_directory(struct context *cx)
{
	struct statfs system;
	bool exists = statfs(CGROUP_DIR, &system) == 0;

	if (exists && (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == TMPFS_MAGIC))
		return 0;
	if (mount("useradm", exists ? CGROUP_DIR : "/sys", "tmpfs", PLAIN, "mode=755,size=4k") < 0)
		return fail_errno(cx, "cannot provide " CGROUP_DIR);
	return make_parents(cx, CGROUP_DIR "/");
}

static int stamp_view(struct context *cx, const struct project *project)
{
	struct text stamp = {.cx = cx};

	text_format(&stamp, "%s\n", project->checkout ? project->checkout : "");
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];
		struct mount mount;

		if (is_listed("mount tool device", kind_names[grant->kind]) &&
		    !has_expired(grant->expires_at, clock_now()))
			text_format(&stamp, "%s\n", grant->value);
		if (grant->kind == KIND_MOUNT && mount_parse(cx, grant->value, &mount) == 0)
			text_format(&stamp, "%s\n", mount.target);
	}
	NEED(text_end(&stamp));
	return file_replace(cx, VIEW_STAMP, content_of(stamp.bytes), (struct access){.mode = 0644});
}

static int complete_view(struct context *cx, const struct project *project)
{
	const char *socket = format(cx, API_SOCKET, project->uid);

	NEED(socket);
	/* Ours lie beneath the machine's, and nobody outside a session sees them. */
	if (mount("useradm", SETTINGS_DIR, "overlay", PLAIN | MS_RDONLY,
		  "lowerdir=" SETTINGS_DIR ":" OUR_SETTINGS_DIR) < 0)
		return fail_errno(cx, "cannot add to " SETTINGS_DIR);
	/* podman warns of any other root. It gets a peer group of its own, so nothing leaves. */
	if (mount(NULL, "/", NULL, MS_SHARED, NULL) < 0)
		return fail_errno(cx, "cannot share the session's root");
	/* For tools that ignore DOCKER_HOST. A socket that the owner has granted stays. */
	if (symlink(socket, "/run/docker.sock") < 0 && errno != EEXIST)
		return fail_errno(cx, "cannot make /run/docker.sock");
	TRY(name_process_1(cx));
	TRY(provide_cgroup_directory(cx));
	TRY(stamp_view(cx, project));
	TRY(provide_mount_points(cx));
	TRY(provide_device(cx, TUN_FILE, TUN_MINOR));
	return provide_device(cx, FUSE_FILE, FUSE_MINOR);
}

static int join_network(struct context *cx)
{
	struct stat status;

	if (fstat(STDIN_FILENO, &status) < 0 ||
	    (!S_ISCHR(status.st_mode) && setns(STDIN_FILENO, CLONE_NEWNET) < 0))
		return fail_errno(cx, "cannot join the project's network");
	return 0;
}

static int become_project(struct context *cx, const void *data)
{
	uid_t uid = ((const struct project *)data)->uid;

	closefrom(STDERR_FILENO + 1);
	if (setsid() < 0 || setgroups(1, &uid) < 0 || setresgid(uid, uid, uid) < 0 ||
	    setresuid(uid, uid, uid) < 0)
		return fail_errno(cx, "cannot become the project");
	/* The keyring that we were given is that of root's PAM modules. */
	if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) < 0 && errno != ENOSYS &&
	    errno != EPERM)
		return fail_errno(cx, "cannot make a keyring");
	return 0;
}

/* Those of a session that podman heeds. The later of two for one name must be the only one. */
static int list_variables(struct context *cx, const struct project *project, struct words *out)
{
	const char *text =
		format(cx, "HOME=%s\nUSER=%s\nPATH=" SECURE_PATH "\n" CONTAINER_VARIABLES,
		       project->home, project->user, project->uid, project->uid);
	struct words ours = {0};

	NEED(text);
	TRY(words_split(cx, text, "\n", &ours));
	for (const char **each = project->settings.items; each && *each; each++)
		if (starts_with(*each, VARIABLE_PREFIX))
			TRY(words_add(cx, out, *each + strlen(VARIABLE_PREFIX)));
	for (size_t i = 0; i < ours.count; i++) {
		const char *name = copy_bytes(cx, ours.items[i], strcspn(ours.items[i], "="));

		NEED(name);
		if (!words_value(*out, name))
			TRY(words_add(cx, out, ours.items[i]));
	}
	return 0;
}

/* The service closes its standard error once it listens. The project can stop it, or write there
 * in its place, so the wait and the text are bounded. */
static int start_service(struct context *cx, const struct project *project)
{
	const char *opener = format(cx, "%d", getppid());
	char said[KIB] = "";
	int ends[2];
	pid_t pid = 0;

	NEED(opener);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(cx, "cannot make a pipe");

	SCOPED_FD ours = ends[0];
	SCOPED_FD theirs = ends[1];
	struct job job = {.argv = WORDS(CONTAINER_SERVICE_FILE, opener),
			  .input = JOB_NOTHING,
			  .output = JOB_NOTHING,
			  .errors = JOB_FD(theirs),
			  .prepare = become_project,
			  .data = project};

	TRY(list_variables(cx, project, &job.environment));
	TRY(job_start(cx, &job, &pid));
	close_fd(&theirs);
	if (poll(&(struct pollfd){ours, POLLIN, 0}, 1, READY_TIMEOUT_MS) <= 0)
		return fail(cx, ETIMEDOUT, CONTAINER_SERVICE_NAME " does not answer");
	if (read(ours, said, sizeof(said) - 1) == 0)
		return 0;
	return fail(cx, EIO, "%s",
		    first_line(content_of(said)) +
			    (starts_with(said, "useradm: ") ? strlen("useradm: ") : 0));
}

static int set_up(struct context *cx, int argc, char **argv)
{
	struct policy policy;
	int64_t uid = 0;

	if (argc != 2 || !parse_number(argv[1], &uid) || uid == 0 || access(VIEW_FLAG, F_OK) < 0)
		return fail(cx, EINVAL, "container-setup is for the gate alone");
	if (chdir("/") < 0)
		return fail_errno(cx, "cannot change to /");
	if (access(PODMAN_FILE, X_OK) < 0)
		return fail(cx, ENOENT, "podman is missing; run: sudo apt install podman");
	TRY(policy_load(cx, (struct lookup){.uid = (uid_t)uid}, &policy));
	TRY(complete_view(cx, &policy.project));
	TRY(join_network(cx));
	return start_service(cx, &policy.project);
}

int main(int argc, char **argv)
{
	SCOPED_CONTEXT cx = {0};

	if (set_up(&cx, argc, argv) == 0)
		return EXIT_SUCCESS;
	print_failure(&cx);
	return EXIT_FAILURE;
}
