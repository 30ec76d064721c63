/* Making the detached, id-mapped mount of a grant's source.
 *
 * Through a writable one, a project can make a setuid file that belongs to the source's owner.
 * Our mount is nosuid, so that is harmless only while no project can reach the source itself.
 */
#include <sched.h>
#include <signal.h>
#include <strings.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/host/drive_mount.h"
#include "lib/host/mount_make.h"
#include "lib/os/id_map.h"
#include "lib/os/member.h"
#include "lib/os/walk.h"

static int map_and_open(struct context *cx, pid_t pid, const struct stat *source, uid_t uid)
{
	const char *path = format(cx, "/proc/%d/ns/user", pid);

	NEED(path);
	TRY(id_maps_write(cx, pid, format(cx, "%u %u 1\n", source->st_uid, uid),
			  format(cx, "%u %u 1\n", source->st_gid, uid)));

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(cx, "cannot open %s", path) : fd;
}

static int wait_for_end(void *parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == *(pid_t *)parent)
		for (;;)
			pause();
	return 0;
}

/* A mapping is a user namespace, and only a process can make one. This one sends no SIGCHLD, so
 * the program that we are a guest in never learns of it. It shares our descriptors, as there may be
 * one for each of many mounts. */
static int open_mapping(struct context *cx, const struct stat *source, uid_t uid)
{
	max_align_t stack[KIB];
	pid_t self = getpid();
	pid_t pid = clone(wait_for_end, stack + COUNT(stack), CLONE_NEWUSER | CLONE_FILES, &self);

	if (pid < 0)
		return fail_errno(cx, "cannot make a user namespace");

	SCOPED_FD mapping = map_and_open(cx, pid, source, uid);

	if (kill(pid, SIGKILL) < 0 || TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL)) < 0)
		return fail_errno(cx, "cannot end a helper process");
	return take_fd(&mapping);
}

static int check_source(struct context *cx, const struct mount *mount, const struct place *place,
			bool may_be_file)
{
	const char *source = mount->source;
	int (*compare)(const char *, const char *) = place->on_drive ? strcasecmp : strcmp;

	if (place->planted || (place->fd >= 0 && compare(place->path, source) != 0))
		return fail(cx, EPERM, "%s now leads through a link, which a mount never follows",
			    source);
	if (place->fd < 0 || (!S_ISDIR(place->status.st_mode) && !may_be_file))
		return fail(cx, ENOENT,
			    "%s is not a folder that exists, or its drive is not mounted", source);
	if (id_is_projects(place->status.st_uid))
		return fail(cx, EPERM, "%s belongs to a project; share a folder of an owner's",
			    source);
	return 0;
}

/* Where nothing is mapped, the project has what the source gives to everyone. */
static bool works_unmapped(const struct mount *mount, const struct stat *source)
{
	mode_t needed = mount->writable ? S_IRWXO : S_IROTH | S_IXOTH;

	if (!S_ISDIR(source->st_mode))
		needed = S_IROTH;
	return (source->st_mode & needed) == needed;
}

static int map_owner(struct context *cx, int tree, const struct stat *source, uid_t uid,
		     struct mapping *mapping)
{
	/* Mapping root would open every private file beneath, and make setuid root files. */
	if (source->st_uid == 0)
		return fail(cx, EPERM, "it belongs to root, whose files are never mapped");
	if (!mapping_fits(mapping, source)) {
		mapping_close(mapping);
		*mapping = (struct mapping){open_mapping(cx, source, uid), *source};
	}
	TRY(mapping->fd);

	struct mount_attr attributes = {.attr_set = MOUNT_ATTR_IDMAP,
					.userns_fd = (unsigned)mapping->fd};

	if (mount_setattr(tree, "", AT_EMPTY_PATH, &attributes, sizeof(attributes)) < 0)
		return fail(cx, EOPNOTSUPP, "its file system has no id-mapped mounts");
	return 0;
}

int mount_prepare_next(struct context *cx, const struct project *project, struct words shared,
		       const struct mount *mount, enum on_drive on_drive, struct mapping *mapping)
{
	struct mount_attr attributes = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
						    (mount->writable ? 0 : MOUNT_ATTR_RDONLY),
					.propagation = MS_PRIVATE};
	SCOPED_PLACE place = NO_PLACE;

	TRY(walk(cx, shared, mount->source, &place));
	TRY(check_source(cx, mount, &place, on_drive == FOR_TOOL));
	if (on_drive == ON_DRIVE_AS_CHECKOUT)
		return drive_mount(cx, place.fd, DRIVE_CHECKOUT, project->uid);

	SCOPED_FD tree =
		open_tree(place.fd, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);

	if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &attributes, sizeof(attributes)) < 0)
		return fail_errno(cx, "cannot mount %s", mount->source);

	int result = map_owner(cx, tree, &place.status, project->uid, mapping);
	bool mapped = result == 0;

	/* Without FUSE, or for root's files, what follows still applies to a drive. */
	if (!mapped && result != -ENOMEM && place.on_drive && on_drive == ON_DRIVE_AS_OWNER)
		result = drive_mount(cx, place.fd, mount->writable ? DRIVE_WRITE : DRIVE_READ,
				     project->uid);
	if (result == -ENOMEM || (!mapped && result >= 0))
		return result;
	if (!mapped && !works_unmapped(mount, &place.status))
		return fail(cx, EOPNOTSUPP,
			    "%s cannot be shared: %s; use a folder of an owner's on ext4, xfs or "
			    "btrfs%s",
			    mount->source, cx->error,
			    mount->writable ? "" : ", or let everyone read it");
	if (mapped && mount->writable && !place.shielded)
		return fail(cx, EPERM,
			    "%s is writable only beneath a folder that no project can enter, or a "
			    "project could run a setuid file as its owner; 'chmod o-x' a folder "
			    "above it",
			    mount->source);
	return take_fd(&tree);
}
