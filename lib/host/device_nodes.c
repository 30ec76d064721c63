#include "lib/host/device_nodes.h"

#include "lib/base/clock.h"
#include "lib/os/file.h"

static int close_if_expired(struct context *cx, int directory, const char *name)
{
	struct stat node;

	if ((fstatat(directory, name, &node, 0) < 0 ||
	     (has_expired(node.st_mtime, clock_now()) && fchmodat(directory, name, 0, 0) < 0)) &&
	    errno != ENOENT)
		return fail_errno(cx, "cannot close the device node %s", name);
	return 0;
}

int device_node_set(struct context *cx, int directory, const char *name, int64_t expires_at)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = expires_at}};

	if (utimensat(directory, name, times, 0) < 0 ||
	    (!has_expired(expires_at, clock_now()) && fchmodat(directory, name, 0666, 0) < 0))
		return fail_errno(cx, "cannot change the device node %s", name);
	/* Last, since netd may have come by just before the mode was set. */
	return close_if_expired(cx, directory, name);
}

int device_nodes_expire(struct context *cx)
{
	struct words uids = {0};

	TRY(directory_list(cx, AT_FDCWD, DEVICE_NODE_DIR, &uids));
	for (size_t i = 0; i < uids.count; i++) {
		const char *path = format(cx, DEVICE_NODE_DIR "/%s", uids.items[i]);
		struct words names = {0};

		NEED(path);
		TRY(directory_list(cx, AT_FDCWD, path, &names));
		for (size_t j = 0; j < names.count; j++) {
			const char *node = format(cx, "%s/%s", path, names.items[j]);

			NEED(node);
			TRY(close_if_expired(cx, AT_FDCWD, node));
		}
	}
	return 0;
}
