/* Root's part in a snapshot: it arranges a view and a user, and reads nothing of the project's.
 *
 * The view has /usr, the store, and for the project's side its own files. The store belongs to
 * nobody's uid with the project's gid, as the check of a push does: neither the project nor another
 * process of nobody's can trace that user, and outside this view only root reaches the store.
 */
#include "useradm/snapshots/confine.h"

#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/base/path.h"
#include "lib/host/checkout.h"
#include "lib/host/mount_make.h"
#include "lib/model/checkout_names.h"
#include "lib/os/id_map.h"
#include "lib/os/member.h"
#include "lib/os/tree.h"
#include "lib/os/vsock.h"
#include "lib/store/state.h"
#include "useradm/accounts/range_claim.h"
#include "useradm/cli/output.h"

/* Any directory that is sure to exist, and holds nothing that we show. */
#define NEW_ROOT CONFIG_DIR
#define INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC)
#define READ_ONLY (INERT | MOUNT_ATTR_RDONLY)
#define MEMORY_LIMIT ((rlim_t)4096 * MIB)

enum { LOOK_EVERY_MS = 100 };

struct view {
	const struct store *store;
	enum role role;
	const char *home; /* without links */
	const char *top;
	bool is_saving; /* so it only reads the project's files, and writes a bounded amount */
	int parent;	/* a socket to it, for ROLE_PROJECT */
	int parents_end;
};

static int attach(struct context *cx, int tree, const char *target)
{
	const char *path = format(cx, NEW_ROOT "%s", target);

	NEED(path);
	return mount_attach(cx, tree, path);
}

static int show(struct context *cx, const char *source, const char *target, uint64_t flags)
{
	struct mount_attr attributes = {.attr_set = flags};

	NEED(source);

	SCOPED_FD tree =
		open_tree(AT_FDCWD, source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);

	if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
				      sizeof(attributes)) < 0)
		return fail_errno(cx, "cannot mount %s", source);
	return attach(cx, tree, target);
}

static int show_if_there(struct context *cx, const char *source, const char *target, uint64_t flags)
{
	NEED(source);
	return access(source, F_OK) < 0 ? 0 : show(cx, source, target, flags);
}

static int show_system(struct context *cx)
{
	if (symlink("usr/lib", NEW_ROOT "/lib") < 0 || symlink("usr/lib64", NEW_ROOT "/lib64") < 0)
		return fail_errno(cx, "cannot make a view");
	TRY(show(cx, "/usr", "/usr", READ_ONLY & ~MOUNT_ATTR_NOEXEC));
	TRY(show(cx, "/dev/null", "/dev/null", MOUNT_ATTR_NOSUID));
	return show(cx, "/dev/urandom", "/dev/urandom", MOUNT_ATTR_NOSUID);
}

/* As a session has it: the owner's files are the project's, and .git is read-only. */
static int show_checkout(struct context *cx, const struct project *project, uint64_t flags)
{
	struct mount_attr attributes = {.attr_set = flags};
	const char *git = format(cx, "%s/.git", project->checkout);
	const struct mount mounts[] = {{project->checkout, project->checkout, true},
				       {git, git, false}};
	struct policy policy;
	struct stat status;

	NEED(git);
	TRY(policy_load(cx, (struct lookup){.uid = project->uid}, &policy));

	int anchor = checkout_check_anchor(cx, project->checkout, &status);

	TRY(anchor);
	for (size_t i = 0; i < (anchor == ON_DRIVE ? 1 : COUNT(mounts)); i++) {
		SCOPED_FD tree = mount_prepare(cx, project, policy.shared, &mounts[i],
					       anchor == ON_DRIVE ? ON_DRIVE_AS_CHECKOUT
								  : ON_DRIVE_AS_ANYONE);

		TRY(tree);
		if (mount_setattr(tree, "", AT_EMPTY_PATH, &attributes, sizeof(attributes)) < 0)
			return fail_errno(cx, "cannot mount %s", mounts[i].target);
		TRY(attach(cx, tree, mounts[i].target));
	}
	return show_if_there(cx, format(cx, MARKER_DIR "/%u/" CHECKOUT_IGNORE, project->uid),
			     OWNERS_IGNORE, READ_ONLY);
}

/* No mount point is made in a directory that the project can write. */
static int show_project(struct context *cx, const struct view *view)
{
	const struct project *project = view->store->project;
	uint64_t flags = view->is_saving ? READ_ONLY : INERT;

	TRY(show_if_there(cx, "/etc/gitconfig", "/etc/gitconfig", READ_ONLY));
	TRY(show(cx, view->home, view->home, flags));
	if (project->checkout)
		return show_checkout(cx, project, flags);
	if (path_within(view->home, "/tmp"))
		return 0;
	return show_if_there(cx, format(cx, MARKER_DIR "/%u/private/tmp", project->uid), "/tmp",
			     flags);
}

/* In memory, so that it goes with the view and needs no room on the disk. */
static int show_own_scratch(struct context *cx)
{
	if (mkdir(NEW_ROOT SCRATCH, 0755) < 0 ||
	    mount("useradm", NEW_ROOT SCRATCH, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC,
		  "mode=0700,size=1g") < 0 ||
	    chown(NEW_ROOT SCRATCH, NOBODY, NOBODY) < 0)
		return fail_errno(cx, "cannot make a scratch directory");
	return 0;
}

static int build_view(struct context *cx, const struct view *view)
{
	const char *path = view->store->path;

	umask(022);
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("useradm", NEW_ROOT, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC,
		  "mode=0755,size=1m") < 0)
		return fail_errno(
			cx, "cannot make a mount namespace (a container needs CAP_SYS_ADMIN)");
	TRY(show_system(cx));
	TRY(show(cx, format(cx, "%s/store", path), STORE,
		 view->role == ROLE_KEEPER ? INERT : READ_ONLY));
	if (view->role == ROLE_REVIEWER) {
		TRY(show_if_there(cx, format(cx, "%s/scratch", path), UNSTORED, READ_ONLY));
		return show_own_scratch(cx);
	}
	if (view->role != ROLE_READER)
		TRY(show(cx, format(cx, "%s/scratch", path), SCRATCH,
			 view->role == ROLE_PROJECT ? INERT : READ_ONLY));
	return view->role == ROLE_PROJECT ? show_project(cx, view) : 0;
}

/* A user namespace that maps the project and its range alone. No process of the project can trace
 * what runs in it, and there a capability reaches only the project's files. Returns 0 if none can
 * be made. */
static int enter_user_namespace(struct context *cx, const struct view *view)
{
	int parent = view->parent;
	char byte = 0;

	/* Or we would wait for ever for a parent that has been killed, and keep its lock. */
	if (close(view->parents_end) < 0)
		return fail_errno(cx, "cannot close a socket");
	if (unshare(CLONE_NEWUSER) < 0)
		return 0;
	if (write(parent, &byte, 1) != 1 || read(parent, &byte, 1) != 1)
		return fail(cx, EIO, "cannot map the project's user");
	return 1;
}

static int map_project(struct context *cx, int child, pid_t pid, const struct project *project)
{
	const char *ids = id_map_of_project(cx, project->uid, range_of_uid(project->uid));
	char byte = 0;

	if (TEMP_FAILURE_RETRY(read(child, &byte, 1)) != 1)
		return 0;
	TRY(id_maps_write(cx, pid, ids, ids));
	return send(child, &byte, 1, MSG_NOSIGNAL) == 1 ? 0 : fail_errno(cx, "cannot wake a child");
}

/* So that a file or directory with mode 0000, or a subuid's, is saved and restored like any other.
 */
static bool keep_only_access_to_files(void)
{
	const uint32_t bits =
		1U << CAP_DAC_OVERRIDE | 1U << CAP_CHOWN | 1U << CAP_FOWNER | 1U << CAP_FSETID;
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{bits, bits, bits}};

	/* Without this bit, access() would not count the capability, and git calls that. */
	if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0 ||
	    syscall(SYS_capset, &header, sets) < 0)
		return false;
	for (unsigned each = 0; bits >> each; each++)
		if (bits >> each & 1 && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, each, 0, 0) < 0)
			return false;
	return true;
}

/* A limit that is lower already stays. */
static bool limit(int resource, rlim_t most)
{
	return setrlimit(resource, &(struct rlimit){most, most}) == 0 || errno == EPERM;
}

static int confine(struct context *cx, const void *data)
{
	const struct view *view = data;
	gid_t gid = view->store->project->uid;
	uid_t uid = view->role == ROLE_PROJECT ? view->store->project->uid : NOBODY;
	rlim_t largest = (rlim_t)store_file_limit(view->store->project) * SNAPSHOT_PACK_SHARE;
	pid_t parent = getppid();
	int is_mapped = 0;
	sigset_t none;

	TRY(build_view(cx, view));
	if (setsid() < 0 || sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
	    signal(SIGALRM, SIG_DFL) == SIG_ERR || !limit(RLIMIT_DATA, MEMORY_LIMIT) ||
	    !limit(RLIMIT_CORE, 0) || (view->is_saving && !limit(RLIMIT_FSIZE, largest)) ||
	    setgroups(0, NULL) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(cx, "cannot confine the snapshot");
	TRY(vsock_close(cx));
	if (view->role == ROLE_PROJECT)
		TRY(is_mapped = enter_user_namespace(cx, view));
	closefrom(STDERR_FILENO + 1);
	if (chdir(NEW_ROOT) < 0 || chroot(".") < 0 || setresgid(gid, gid, gid) < 0 ||
	    setresuid(uid, uid, uid) < 0 || (is_mapped && !keep_only_access_to_files()) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		return fail_errno(cx, "cannot give up root");
	return 0;
}

int store_git(const struct store *store, struct words arguments, struct job *out)
{
	struct context *cx = store->cx;
	struct view *view = allocate(cx, 1, sizeof(*view));

	NEED(view);
	*view = (struct view){store, .role = ROLE_READER};
	*out = (struct job){.input = JOB_NOTHING, .prepare = confine, .data = view};
	TRY(words_extend(cx, &out->environment,
			 WORDS("PATH=/usr/bin", ("GIT_DIR=" STORE), "GIT_CONFIG_NOSYSTEM=1")));
	TRY(words_add(cx, &out->argv, GIT_FILE));
	return words_extend(cx, &out->argv, arguments);
}

int store_reviewer(const struct store *store, struct words argv, struct job *out)
{
	struct view *view = allocate(store->cx, 1, sizeof(*view));

	NEED(view);
	*view = (struct view){store, .role = ROLE_REVIEWER};
	*out = (struct job){argv, .input = JOB_NOTHING, .prepare = confine, .data = view};
	return words_add(store->cx, &out->environment, "PATH=/usr/bin");
}

static int make_directory(const struct store *store, const char *name, uid_t owner)
{
	if ((mkdirat(store->dir, name, 0700) < 0 && errno != EEXIST) ||
	    fchownat(store->dir, name, owner, store->project->uid, AT_SYMLINK_NOFOLLOW) < 0 ||
	    fchmodat(store->dir, name, 0750, 0) < 0)
		return fail_errno(store->cx, "cannot make %s/%s", store->path, name);
	return 0;
}

int scratch_renew(const struct store *store)
{
	TRY(tree_delete(store->cx, store->dir, "scratch"));
	TRY(make_directory(store, "store", NOBODY));
	return make_directory(store, "scratch", store->project->uid);
}

/* The next snapshot deletes what this cannot. */
void scratch_delete(const struct store *store)
{
	SCOPED_CONTEXT cx = {0};

	if (tree_delete(&cx, store->dir, "scratch") < 0)
		warn("%s", cx.error);
}

static int locate(const struct store *store, struct view *view)
{
	const struct project *project = store->project;
	char home[PATH_MAX];

	if (!realpath(project->home, home))
		return fail_errno(store->cx, "cannot find %s", project->home);
	NEED(view->home = format(store->cx, "%s", home));
	view->top = project->workdir;
	if (path_within(project->workdir, project->home))
		NEED(view->top = format(store->cx, "%s%s", home,
					project->workdir + strlen(project->home)));
	return 0;
}

static int command_line(const struct view *view, const struct step *step, struct words *out)
{
	const struct store *store = view->store;
	struct context *cx = store->cx;

	TRY(words_extend(cx, out, WORDS(SNAPSHOTTER_FILE, step->name)));
	TRY(words_add(cx, out, format(cx, "home=%s", view->home)));
	TRY(words_add(cx, out, format(cx, "top=%s", view->top)));
	TRY(words_add(cx, out,
		      format(cx, "limit=%jd", (intmax_t)store_file_limit(store->project))));
	if (store->project->checkout)
		TRY(words_add(cx, out, "shared=yes"));
	if (store->list.last)
		TRY(words_add(cx, out, format(cx, "last=%s", store->list.last)));
	return words_extend(cx, out, step->settings);
}

static bool is_stopped(pid_t pid)
{
	siginfo_t info = {0};

	return waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid;
}

/* The project can give the helper more than it could ever read. It can also stop the helper by a
 * signal, as `useradm disable` does too, and another one is then started. */
static int wait_until_deadline(const struct store *store, pid_t pid)
{
	SCOPED_FD fd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd ended = {.fd = fd, .events = POLLIN};
	bool is_late = false;

	if (fd < 0)
		(void)kill(pid, SIGKILL);
	while (fd >= 0 && poll(&ended, 1, LOOK_EVERY_MS) <= 0) {
		is_late = clock_milliseconds() > store->deadline;
		if (is_late || is_stopped(pid))
			(void)kill(pid, SIGKILL);
	}

	int status = job_wait(store->cx, pid);

	return is_late ? fail(store->cx, ETIMEDOUT, "it took too long") : status;
}

static int read_back(struct context *cx, int buffer, struct words *lines)
{
	struct content content;

	if (lseek(buffer, 0, SEEK_SET) < 0)
		return fail_errno(cx, "cannot rewind a buffer");
	TRY(file_read_fd(cx, buffer, "the helper's answer", MIB, &content));
	return words_split(cx, content.bytes, "\n", lines);
}

static int start(const struct view *view, struct job *job, int socket, pid_t *out)
{
	struct context *cx = view->store->cx;
	SCOPED_FD theirs = view->parent;
	SCOPED_FD ours = socket;

	TRY(job_start(cx, job, out));
	close_fd(&theirs);
	if (map_project(cx, ours, *out, view->store->project) == 0)
		return 0;
	(void)kill(*out, SIGKILL);
	TRY(job_wait(cx, *out));
	return -EIO;
}

int step_run(const struct store *store, struct step *step)
{
	struct context *cx = store->cx;
	struct view view = {store, step->role, .is_saving = same(step->name, "save")};
	SCOPED_FD output = input_of(cx, content_of(""));
	SCOPED_FD errors = input_of(cx, content_of(""));
	struct job job = {.environment = WORDS("PATH=/usr/bin"),
			  .input = JOB_NOTHING,
			  .output = step->output ? step->output : JOB_FD(output),
			  .errors = JOB_FD(errors),
			  .prepare = confine,
			  .data = &view};
	struct words answers = {0};
	int ends[2];
	pid_t pid = 0;

	step->notes = (struct words){0};
	TRY(output);
	TRY(errors);
	TRY(locate(store, &view));
	TRY(command_line(&view, step, &job.argv));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(cx, "cannot make a socket");
	view.parents_end = ends[0];
	view.parent = ends[1];
	TRY(start(&view, &job, ends[0], &pid));

	int status = wait_until_deadline(store, pid);

	TRY(status);
	TRY(read_back(cx, output, &answers));
	TRY(read_back(cx, errors, &step->notes));
	step->answer = answers.count ? answers.items[0] : "";
	if (status == WORKER_DONE || status == WORKER_UNCHANGED)
		return status;
	if (status > 128 || step->notes.count == 0)
		return fail(cx, EAGAIN, "its helper was ended by signal %d", status - 128);

	const char *cause = step->notes.items[--step->notes.count];

	set_error(cx, "%s", cause + (starts_with(cause, "useradm: ") ? strlen("useradm: ") : 0));
	if (status == WORKER_DISTURBED)
		return -EAGAIN;
	return status == WORKER_BAD_OBJECTS ? -EBADMSG : -EIO;
}

void step_warn(const struct step *step)
{
	for (size_t i = 0; i < step->notes.count; i++)
		warn("%s", step->notes.items[i]);
}
