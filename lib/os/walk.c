#include "lib/os/walk.h"

#include <grp.h>
#include <limits.h>
#include <linux/magic.h>
#include <strings.h>
#include <sys/vfs.h>

#include "lib/base/locations.h"
#include "lib/base/path.h"
#include "lib/os/acl.h"
#include "lib/os/drive.h"
#include "lib/os/member.h"
#include "lib/os/mount_table.h"

enum { MAX_LINKS = 40 };

bool walk_is_callers;

struct walker {
	struct context *cx;
	struct words shared;
	struct place place;
	const char *rest;
	int links;
	bool trusts_sticky;
	const char *closed_drive; /* one that the walk is on, and that no project can reach */
};

void place_close(struct place *place)
{
	close_fd(&place->fd);
}

int place_open(struct context *cx, const struct place *place)
{
	if (place->fd < 0 || (!S_ISREG(place->status.st_mode) && !S_ISDIR(place->status.st_mode)))
		return fail(cx, EINVAL, "%s is not a regular file or a folder", place->path);

	const char *handle = format(cx, "/proc/self/fd/%d", place->fd);

	NEED(handle);

	int fd = open(handle, O_RDONLY | O_CLOEXEC);

	/* An image build may have no /proc. The name is then as good, if no project can swap it. */
	if (fd < 0 && errno == ENOENT && !place->writable)
		fd = open(place->path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? fail_errno(cx, "cannot open %s", place->path) : fd;
}

/* A project's own group, or one that an admin has added a project to. In doubt, it is. */
static bool is_projects_group(struct context *cx, gid_t gid)
{
	enum { ROOM = 256 * KIB };
	char *room = gid == 0 ? NULL : allocate(cx, ROOM, 1);
	struct group *found = NULL;
	struct group group;

	if (gid == 0)
		return false;
	if (id_is_projects(gid) || !room || getgrgid_r(gid, &group, room, ROOM, &found) != 0)
		return true;
	for (char **member = found ? group.gr_mem : NULL; member && *member; member++)
		if (is_project_user_name(*member))
			return true;
	return false;
}

/* 1 if some project has `right` (S_IWOTH or S_IXOTH) at the place. An owner can give itself any. */
static int project_has(struct context *cx, const struct place *place, mode_t right)
{
	const struct stat *status = &place->status;
	struct acl acl = {0};

	if ((status->st_mode & right) || id_is_projects(status->st_uid))
		return 1;
	/* Where there is an ACL, the group's bits are its mask. */
	if (!(status->st_mode & right << 3))
		return 0;
	if (is_projects_group(cx, status->st_gid))
		return 1;
	TRY(acl_read(cx, place->path, &acl));
	for (size_t i = 0; i < acl.count; i++)
		if (acl_entry_is_named(acl.entries[i]) && (acl.entries[i].rights & right) &&
		    (acl.entries[i].tag == ACL_GROUP ? is_projects_group(cx, acl.entries[i].id)
						     : id_is_projects(acl.entries[i].id)))
			return 1;
	return 0;
}

/* Everything on a Windows drive has mode 0777. It is safe all the same where the directory above it
 * denies every project, as `useradm close-wsl` arranges. */
static int is_closed_drive(struct context *cx, const char *path)
{
	const char *above = copy_bytes(cx, path, (size_t)(basename(path) - path));
	struct mount_table table = {0};
	struct words projects = {0};
	struct acl acl = {0};
	size_t denied = 0;
	bool is_drive = false;

	NEED(above);
	TRY(acl_read(cx, above, &acl));
	if (acl.count == 0)
		return 0;
	TRY(mount_table_read(cx, &table));
	for (size_t i = 0; i < table.count; i++)
		if (same(table.items[i].point, path))
			is_drive = is_windows_drive(&table.items[i]);
	for (size_t i = 0; i < acl.count; i++)
		denied += acl.entries[i].tag == ACL_USER && acl.entries[i].rights == 0 &&
			  uid_is_marked(acl.entries[i].id);
	TRY(directory_list(cx, AT_FDCWD, MARKER_DIR, &projects));
	return is_drive && denied == projects.count;
}

static int is_writable(struct walker *walker, bool enters_drive)
{
	struct place *place = &walker->place;
	struct statfs system;

	for (size_t i = 0; i < walker->shared.count; i++)
		if (path_within(place->path, walker->shared.items[i]) ||
		    (place->on_drive && strcasecmp(place->path, walker->shared.items[i]) == 0))
			return 1;
	/* /proc/self and /proc/PID lead to the caller's descriptors and directories. */
	if (same(place->path, "/proc/self") || same(place->path, "/proc/thread-self"))
		return 1;
	if (S_ISLNK(place->status.st_mode)) {
		if (fstatfs(place->fd, &system) < 0)
			return fail_errno(walker->cx, "cannot examine %s", place->path);
		return system.f_type == PROC_SUPER_MAGIC ||
		       (walker->trusts_sticky && id_is_projects(place->status.st_uid));
	}
	if (S_ISCHR(place->status.st_mode) && same(place->path, "/dev/null"))
		return 0;
	if (walker->trusts_sticky && S_ISDIR(place->status.st_mode) &&
	    (place->status.st_mode & S_ISVTX))
		return id_is_projects(place->status.st_uid);
	if ((walker->closed_drive && path_within(place->path, walker->closed_drive)) ||
	    (place->on_drive && place->shielded))
		return 0;

	int writable = project_has(walker->cx, place, S_IWOTH);
	int closed = writable > 0 || enters_drive ? is_closed_drive(walker->cx, place->path) : 0;

	TRY(closed);
	if (!closed)
		return writable;
	walker->closed_drive = place->path;
	place->shielded |= place->on_drive;
	return 0;
}

/* Moves to `name` in the present directory. Leaves fd at -1 if it is not there. */
static int step(struct walker *walker, const char *name, const char *path)
{
	struct place *place = &walker->place;
	int fd = openat(place->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	int cause = errno;
	dev_t device = place->status.st_dev;

	close_fd(&place->fd);
	place->fd = fd;
	place->path = path;
	errno = cause;
	if (fd < 0 && (cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG)) {
		place->last_missing = cause == ENOENT && !walker->rest[strspn(walker->rest, "/")];
		return 0;
	}
	/* Advice is worked out with the caller's rights, and sees no more than the caller does. */
	if (fd < 0 && cause == EACCES && walk_is_callers) {
		place->shielded = true;
		return 0;
	}
	if (fd < 0 || fstat(fd, &place->status) < 0)
		return fail_errno(walker->cx, "cannot examine %s", path);
	if (place->status.st_dev != device)
		place->on_drive = is_on_drive(fd);
	if (place->writable)
		return 0;

	int writable = is_writable(walker, place->on_drive && place->status.st_dev != device);

	TRY(writable);
	place->writable = writable ? path : NULL;
	return 0;
}

/* Starts again from the root, so that `shielded` describes the path without links. */
static int restart(struct walker *walker, const char *path)
{
	NEED(path);
	if (walker->links++ > MAX_LINKS)
		return fail(walker->cx, ELOOP, "too many links on the way to %s",
			    walker->place.path);
	walker->rest = path;
	walker->place.shielded = false;
	return step(walker, "/", "/");
}

static int parent_length(const char *path)
{
	return (int)(basename(path) - path) - 1;
}

static int follow_link(struct walker *walker)
{
	struct place *place = &walker->place;
	char target[PATH_MAX];

	if (place->writable) {
		place->planted = true;
		close_fd(&place->fd);
		return 0;
	}

	ssize_t length = readlinkat(place->fd, "", target, sizeof(target) - 1);

	if (length < 0)
		return fail_errno(walker->cx, "cannot read the link %s", place->path);
	target[length] = '\0';
	return restart(walker, format(walker->cx, "%.*s/%s/%s",
				      *target == '/' ? 0 : parent_length(place->path), place->path,
				      target, walker->rest));
}

static int descend(struct walker *walker, const char *name)
{
	struct place *place = &walker->place;

	/* Every rule that compares paths depends on there being one spelling. */
	if (place->on_drive && !walk_is_callers)
		TRY(drive_respell(walker->cx, place->fd, &name));

	const char *path =
		format(walker->cx, "%s/%s", same(place->path, "/") ? "" : place->path, name);

	NEED(path);
	if (!place->writable && !place->shielded) {
		int open_to_projects = project_has(walker->cx, place, S_IXOTH);

		TRY(open_to_projects);
		place->shielded = !open_to_projects;
	}
	TRY(step(walker, name, path));
	return place->fd >= 0 && S_ISLNK(place->status.st_mode) ? follow_link(walker) : 0;
}

static int walk_all(struct walker *walker, const char *path)
{
	const struct place *place = &walker->place;

	TRY(restart(walker, path));
	while (place->fd >= 0 && *(walker->rest += strspn(walker->rest, "/"))) {
		size_t length = strcspn(walker->rest, "/");
		const char *name = copy_bytes(walker->cx, walker->rest, length);

		NEED(name);
		walker->rest += length;
		if (same(name, ".."))
			TRY(restart(walker,
				    format(walker->cx, "%.*s/%s", parent_length(place->path),
					   place->path, walker->rest)));
		else if (!same(name, "."))
			TRY(descend(walker, name));
	}
	return 0;
}

static int walk_with(struct walker walker, const char *path, struct place *out)
{
	walker.place = (struct place){.fd = -1, .path = "/"};

	int result = walk_all(&walker, path);

	walker.place.rest = walker.rest;
	if (result < 0)
		place_close(&walker.place);
	else
		*out = walker.place;
	return result;
}

int walk(struct context *cx, struct words shared, const char *path, struct place *out)
{
	return walk_with((struct walker){.cx = cx, .shared = shared}, path, out);
}

int walk_to_read(struct context *cx, struct words shared, const char *path, struct place *out)
{
	return walk_with((struct walker){.cx = cx, .shared = shared, .trusts_sticky = true}, path,
			 out);
}
