/* The private view, as two mount namespaces. In the outer one everything shared is covered, and
 * nothing is the project's: the rest of the PAM stack runs there, as root. The inner one is a copy
 * with the project's home, temporary directories and mounts put in.
 *
 * What is put back is picked up first, as detached mounts, while it can still be seen.
 */
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/host/checkout.h"
#include "lib/host/containers.h"
#include "lib/host/daemon.h"
#include "lib/host/instances.h"
#include "lib/host/mount_make.h"
#include "lib/host/netd.h"
#include "lib/host/slice.h"
#include "lib/os/run.h"
#include "lib/syntax/mount.h"
#include "pam_module/session.h"

struct piece {
	int tree;
	const char *target;
	const char *grant; /* "" for a checkout; NULL for ours, whose targets only root controls */
	bool is_device;
};

struct plan {
	struct context *cx;
	const struct policy *policy;
	const char *service;
	struct piece *pieces;
	size_t count;
	struct words tools; /* from tool_plans_read() */
};

static int add_piece(struct plan *plan, struct piece piece)
{
	struct piece *pieces = grow(plan->cx, plan->pieces, plan->count, sizeof(piece));

	if (!pieces) {
		close_fd(&piece.tree);
		return -ENOMEM;
	}
	pieces[plan->count++] = piece;
	plan->pieces = pieces;
	return 0;
}

static int pick_up(struct plan *plan, int dir, const char *source, const char *target)
{
	int tree = open_tree(dir, source,
			     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);

	if (tree < 0)
		return fail_errno(plan->cx, "cannot mount %s", target);
	return add_piece(plan, (struct piece){tree, target, NULL, false});
}

static int pick_up_scratch(struct plan *plan, int parent, const char *name, const char *target)
{
	SCOPED_FD directory = directory_ensure(plan->cx, parent, name, 01777);

	TRY(directory);
	return pick_up(plan, directory, "", target);
}

static bool is_covered(const char *path)
{
	return starts_with(path, "/run/") || starts_with(path, "/mnt/") ||
	       ends_with(path, "/wsl/resolv.conf");
}

bool resolver_file_is_covered(void)
{
	char path[PATH_MAX];

	return realpath(RESOLVER_FILE, path) && is_covered(path);
}

/* A mount of resolv.conf itself would keep the old text when the file is replaced, so it is one of
 * the copy that netd rewrites. The copy also stands wherever else the link is likely to be led. */
static int pick_up_resolver_file(struct plan *plan)
{
	struct words places =
		WORDS("/run/systemd/resolve/stub-resolv.conf", "/run/systemd/resolve/resolv.conf",
		      "/run/resolvconf/resolv.conf", "/run/NetworkManager/resolv.conf",
		      "/run/connman/resolv.conf");
	char *path = allocate(plan->cx, PATH_MAX, 1);
	SCOPED_CONTEXT scratch = {0};
	struct content original;
	struct content copy;
	int result = file_read_at(&scratch, AT_FDCWD, RESOLVER_FILE, MIB, &original);

	if (result == 0)
		result = file_read_at(&scratch, AT_FDCWD, NETD_RESOLVER_COPY, MIB, &copy);
	if (!path || result == -ENOMEM)
		return fail_memory(plan->cx);

	bool has_copy = result == 0 && same(original.bytes, copy.bytes);

	for (size_t i = 0; has_copy && i < places.count; i++)
		TRY(pick_up(plan, AT_FDCWD, NETD_RESOLVER_COPY, places.items[i]));
	if (!realpath(RESOLVER_FILE, path) || !is_covered(path) ||
	    (has_copy && words_have(places, path)))
		return 0;
	return pick_up(plan, AT_FDCWD, has_copy ? NETD_RESOLVER_COPY : path, path);
}

/* Syslog, the login records and the resolver's address. None of them acts for its caller. */
static int pick_up_services(struct plan *plan)
{
	static const char *const wanted[] = {"/dev/log", "/run/utmp", NULL};

	for (size_t i = 0; wanted[i]; i++) {
		char path[PATH_MAX];

		if (!realpath(wanted[i], path) || !is_covered(path))
			continue;

		const char *target = format(plan->cx, "%s", path);

		NEED(target);
		TRY(pick_up(plan, AT_FDCWD, target, target));
	}
	return pick_up_resolver_file(plan);
}

/* su and `enter` make the session's terminal in the outer view, so that has the project's devpts
 * too. Login records go by a terminal's name, and one of the project's would replace that of
 * whoever has the same number on the machine. So sshd, which writes them, keeps the machine's
 * devpts, and whatever writes them in the session finds /dev/null. */
static int pick_up_terminals(struct plan *services, struct plan *own)
{
	const char *devpts = format(own->cx, OWN_DEVPTS, own->policy->project.uid);
	const char *ptmx = format(own->cx, OWN_DEVPTS "/ptmx", own->policy->project.uid);
	struct words records = WORDS("/run/utmp", "/var/log/wtmp");
	struct plan *plan = same(own->service, "sshd") ? own : services;

	NEED(devpts && ptmx);
	if (terminal_route(own->service) == TERMINAL_KEPT)
		return 0;
	for (size_t i = 0; i < records.count; i++)
		if (access(records.items[i], F_OK) == 0)
			TRY(pick_up(own, AT_FDCWD, "/dev/null", records.items[i]));
	/* In some containers /dev/ptmx is a mount of the machine's, which ignores /dev/pts. */
	TRY(pick_up(plan, AT_FDCWD, ptmx, "/dev/ptmx"));
	return pick_up(plan, AT_FDCWD, devpts, "/dev/pts");
}

static int blame_grant(const struct plan *plan, const char *grant)
{
	const char *word = quoted(plan->cx, grant);

	NEED(word);
	if (!*grant)
		return -EPERM;
	return fail(plan->cx, EPERM, "%s. Fix that, or run: sudo useradm revoke %s mount %s",
		    plan->cx->error, plan->policy->project.name, word);
}

static int pick_up_grants(struct plan *plan)
{
	const struct project *project = &plan->policy->project;
	SCOPED_MAPPING mapping = {.fd = -1};

	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];
		struct mount mount;

		if (grant->kind != KIND_MOUNT || has_expired(grant->expires_at, clock_now()))
			continue;
		TRY(mount_parse(plan->cx, grant->value, &mount));

		/* The owner who granted it under 0.1.0 was told that private files stay so. */
		int tree = mount_prepare_next(plan->cx, project, plan->policy->shared, &mount,
					      grant->rated ? ON_DRIVE_AS_OWNER : ON_DRIVE_AS_ANYONE,
					      &mapping);

		if (tree < 0)
			return blame_grant(plan, grant->value);
		TRY(add_piece(plan, (struct piece){tree, mount.target, grant->value, false}));
	}
	return 0;
}

/* A tool that has gone is left out, and keeps nobody from entering. */
static int pick_up_tools(struct plan *plan)
{
	const struct policy *policy = plan->policy;

	TRY(tool_plans_read(plan->cx, &policy->project, &plan->tools));
	for (size_t i = 0; i + 2 < plan->tools.count; i += 3) {
		const char **line = plan->tools.items + i;
		struct mount mount = {line[1], line[2], false};

		if (!same(line[0], "mount"))
			continue;

		int tree =
			mount_prepare(plan->cx, &policy->project, policy->shared, &mount, FOR_TOOL);

		if (tree == -ENOMEM)
			return tree;
		if (tree >= 0)
			TRY(add_piece(plan, (struct piece){tree, mount.target, NULL, false}));
	}
	return 0;
}

/* A device that is missing, or whose node cannot be made, keeps nobody from entering. */
static int pick_up_devices(struct plan *plan)
{
	const struct project *project = &plan->policy->project;
	struct mount_attr usable = {.attr_clr = MOUNT_ATTR_NODEV};
	struct words paths = {0};
	struct content output;

	if (!project_has_grant(project, KIND_DEVICE, NULL))
		return 0;

	const char *uid = format(plan->cx, "%u", project->uid);
	struct job job = {.argv = WORDS(DEVICE_NODES_FILE, uid),
			  .environment = WORDS("PATH=" SECURE_PATH),
			  .input = JOB_NOTHING};

	NEED(uid);
	TRY(job_capture_as_guest(plan->cx, job, &output));
	TRY(words_split(plan->cx, output.bytes, "\n", &paths));
	for (size_t i = 0; i + 1 < paths.count; i += 2) {
		TRY(pick_up(plan, AT_FDCWD, paths.items[i], paths.items[i + 1]));

		struct piece *piece = &plan->pieces[plan->count - 1];

		piece->is_device = true;
		if (mount_setattr(piece->tree, "", AT_EMPTY_PATH, &usable, sizeof(usable)) < 0)
			return fail_errno(plan->cx, "cannot mount %s", piece->target);
	}
	return 0;
}

/* .git can be neither changed nor moved. */
static int pick_up_checkout(struct plan *plan)
{
	const struct project *project = &plan->policy->project;
	const char *git = format(plan->cx, "%s/.git", project->checkout);
	const struct mount mounts[] = {{project->checkout, project->checkout, true},
				       {git, git, false}};
	struct stat status;

	NEED(git);

	int anchor = checkout_check_anchor(plan->cx, project->checkout, &status);

	TRY(anchor);
	/* On a drive, drivefs protects .git, and it needs no mount of its own. */
	for (size_t i = 0; i < (anchor == ON_DRIVE ? 1 : COUNT(mounts)); i++) {
		int tree = mount_prepare(plan->cx, project, plan->policy->shared, &mounts[i],
					 anchor == ON_DRIVE ? ON_DRIVE_AS_CHECKOUT
							    : ON_DRIVE_AS_ANYONE);

		TRY(tree);
		TRY(add_piece(plan, (struct piece){tree, mounts[i].target, "", false}));
	}
	return 0;
}

static int pick_up_own(struct plan *plan, const char *home)
{
	const struct project *project = &plan->policy->project;
	SCOPED_FD disk = private_disk_open(plan->cx, project->uid);

	TRY(disk);

	SCOPED_FD memory = directory_in_run(plan->cx, project->uid, RUN_MEMORY);

	TRY(memory);
	TRY(pick_up(plan, AT_FDCWD, home, home));
	TRY(pick_up_scratch(plan, disk, "tmp", "/tmp"));
	TRY(pick_up_scratch(plan, disk, "var-tmp", "/var/tmp"));
	TRY(pick_up_scratch(plan, memory, "shm", "/dev/shm"));
	TRY(pick_up_scratch(plan, memory, "lock", "/run/lock"));
	TRY(pick_up_scratch(plan, memory, "screen", "/run/screen"));
	if (project_has_containers(project))
		TRY(pick_up_scratch(plan, memory, "user", "/run/user"));
	if (project->checkout)
		TRY(pick_up_checkout(plan));
	TRY(pick_up_tools(plan));
	TRY(pick_up_devices(plan));
	return pick_up_grants(plan);
}

/* Without a slice, max-processes is counted by uid. What runs in the project's user namespaces
 * counts as the project's, but a setuid file would give each subuid a count of its own. */
static int refuse_setuid(const struct plan *plan)
{
	struct mount_attr attributes = {.attr_set = MOUNT_ATTR_NOSUID};

	for (size_t i = 0; i < plan->count; i++)
		if (mount_setattr(plan->pieces[i].tree, "", AT_EMPTY_PATH | AT_RECURSIVE,
				  &attributes, sizeof(attributes)) < 0)
			return fail_errno(plan->cx, "cannot mount %s", plan->pieces[i].target);
	return 0;
}

static int put_down(const struct plan *plan, const struct piece *piece)
{
	/* It may just have been unplugged, and nothing must be made in the machine's /dev. */
	if (piece->is_device) {
		(void)move_mount(piece->tree, "", AT_FDCWD, piece->target, MOVE_MOUNT_F_EMPTY_PATH);
		return 0;
	}
	if (!piece->grant)
		return mount_attach(plan->cx, piece->tree, piece->target);
	if (attach_grant(plan->cx, plan->policy->project.uid, piece->tree, piece->target) < 0)
		return blame_grant(plan, piece->grant);
	return 0;
}

/* Ours first; then the grants, a directory before those within it. */
static int by_depth(const void *a, const void *b)
{
	const struct piece *first = a;
	const struct piece *second = b;

	if (!first->grant != !second->grant)
		return first->grant ? 1 : -1;
	return strcmp(first->target, second->target);
}

static int put_down_all(const struct plan *plan)
{
	if (!plan->pieces)
		return 0;
	qsort(plan->pieces, plan->count, sizeof(*plan->pieces), by_depth);
	for (size_t i = 0; i < plan->count; i++)
		TRY(put_down(plan, &plan->pieces[i]));
	return 0;
}

int view_unshare(struct context *cx)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return fail_errno(
			cx, "cannot make a mount namespace (a container needs CAP_SYS_ADMIN)");
	return 0;
}

int view_open_present(struct context *cx, struct view *out)
{
	if ((out->namespace = open("/proc/thread-self/ns/mnt", O_RDONLY | O_CLOEXEC)) < 0 ||
	    (out->ipc = open("/proc/thread-self/ns/ipc", O_RDONLY | O_CLOEXEC)) < 0 ||
	    (out->root = open("/", DIRECTORY_FLAGS)) < 0)
		return fail_errno(cx, "cannot open the namespaces");
	return 0;
}

int view_enter(struct context *cx, const struct view *view)
{
	/* setns() leaves a chroot, so the root is set again. */
	if (setns(view->namespace, CLONE_NEWNS) < 0 || setns(view->ipc, CLONE_NEWIPC) < 0 ||
	    fchdir(view->root) < 0 || chroot(".") < 0)
		return fail_errno(cx, "cannot enter the private view");
	return 0;
}

void view_close(struct view *view)
{
	close_fd(&view->namespace);
	close_fd(&view->root);
	close_fd(&view->workdir);
	close_fd(&view->ipc);
}

static int build(struct plan *services, struct plan *own, struct view *outer, struct view *inner)
{
	struct context *cx = own->cx;
	const struct project *project = &own->policy->project;
	const char *ipc_path = format(cx, OWN_IPC_NAMESPACE, project->uid);
	char home[PATH_MAX];

	NEED(ipc_path);
	/* /home may be a link into a directory that is about to be covered. */
	if (!realpath(project->home, home))
		return fail_errno(cx, "cannot find %s", project->home);
	TRY(private_memory_mount(cx, project->uid));
	TRY(view_unshare(cx));
	TRY(pick_up_services(services));
	TRY(pick_up_terminals(services, own));
	TRY(pick_up_own(own, home));
	if (project_subids(project) && !slices_exist())
		TRY(refuse_setuid(own));

	SCOPED_FD ipc = open(ipc_path, O_RDONLY | O_CLOEXEC);

	TRY(hide_others(cx, project));
	if (mknod(VIEW_FLAG, S_IFREG | 0644, 0) < 0)
		return fail_errno(cx, "cannot make " VIEW_FLAG);
	TRY(put_down_all(services));
	/* What a later module mounts is meant for the session. Nothing travels the other way. */
	if (mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL) < 0)
		return fail_errno(cx, "cannot share the outer view's mounts");
	TRY(view_open_present(cx, outer));

	TRY(view_unshare(cx));
	/* The mount shows the queues of the namespace that it is made in. */
	if (setns(ipc, CLONE_NEWIPC) < 0 || (mount("useradm", "/dev/mqueue", "mqueue",
						   MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0 &&
					     errno != ENOENT))
		return fail_errno(cx, "cannot join the IPC namespace %s", ipc_path);
	TRY(tool_links_make(cx, own->tools));
	TRY(put_down_all(own));
	TRY(view_open_present(cx, inner));
	/* The project can put a link in the place of its clone, and we are root. */
	inner->workdir = open(project->workdir, DIRECTORY_FLAGS);
	if (inner->workdir < 0)
		inner->workdir = open(home, DIRECTORY_FLAGS);
	return inner->workdir < 0 ? fail_errno(cx, "cannot open %s", home) : 0;
}

static void close_pieces(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		close_fd(&plan->pieces[i].tree);
}

/* A session without podman is no less confined, and may be needed to repair it. */
static int start_containers(struct context *cx, uid_t uid, int localhost)
{
	const char *number = format(cx, "%u", uid);

	NEED(number);
	if (daemon_start(cx, WORDS(CONTAINER_SETUP_FILE, number), localhost, -1) < 0)
		print_failure(cx);
	return 0;
}

int view_build(struct context *cx, const struct policy *policy, const char *service, int localhost,
	       struct view *out)
{
	struct plan services = {.cx = cx, .policy = policy, .service = service};
	struct plan own = services;
	struct view outer = NO_VIEW;
	struct rlimit files;
	/* Each piece is a descriptor. Most views also fit in a limit that cannot be raised. */
	bool is_raised =
		getrlimit(RLIMIT_NOFILE, &files) == 0 &&
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0;
	mode_t callers_mask = umask(022);
	int result = build(&services, &own, &outer, out);

	close_pieces(&services);
	close_pieces(&own);
	if (is_raised && setrlimit(RLIMIT_NOFILE, &files) < 0)
		result = fail_errno(cx, "cannot restore the limit on open files");
	if (result == 0 && project_has_containers(&policy->project))
		result = start_containers(cx, policy->project.uid, localhost);
	/* After a failure too, since the service may yet run modules. This also leaves the caller's
	 * directory, which may lie beneath a cover and would be a way back in. */
	if (outer.root >= 0 && view_enter(cx, &outer) < 0)
		result = -EPERM;
	umask(callers_mask);
	view_close(&outer);
	return result;
}
