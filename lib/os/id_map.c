#include "lib/os/id_map.h"

#include "lib/os/file.h"
#include "lib/os/subid.h"

const char *id_map_of_project(struct context *cx, uid_t uid, id_t first)
{
	if (!first)
		return format(cx, "%u %u 1\n", uid, uid);
	return format(cx, "%u %u 1\n%u %u %d\n", uid, uid, first, first, SUBID_COUNT);
}

static int write_map(struct context *cx, pid_t pid, const char *name, const char *lines)
{
	const char *path = format(cx, "/proc/%d/%s", pid, name);

	NEED(path && lines);

	SCOPED_FD fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(cx, "cannot open %s", path);
	return file_write_all(cx, fd, path, content_of(lines));
}

int id_maps_write(struct context *cx, pid_t pid, const char *uids, const char *gids)
{
	TRY(write_map(cx, pid, "uid_map", uids));
	return write_map(cx, pid, "gid_map", gids);
}
