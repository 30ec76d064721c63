#include "useradm/util/range_access.h"

#include "lib/os/file.h"

int fsuid_take_for(struct context *cx, struct fsuid who, int fd)
{
	struct stat status;
	struct fsuid held;

	if (fstat(fd, &status) < 0)
		return fail_errno(cx, "cannot examine a file");
	if (status.st_uid != who.uid && id_belongs_to(status.st_uid, who.uid)) {
		if (id_belongs_to(status.st_gid, who.uid))
			who.gid = status.st_gid;
		who.uid = status.st_uid;
	}
	return fsuid_take(cx, who, &held);
}

int open_for(struct context *cx, struct fsuid who, int directory, const char *name, int flags)
{
	int fd = openat(directory, name, flags | O_NOFOLLOW);

	if (fd >= 0 || errno != EACCES)
		return fd;

	SCOPED_FD place = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	const char *handle = format(cx, "/proc/self/fd/%d", place);
	struct stat status;

	if (place < 0 || !handle || fstat(place, &status) < 0 ||
	    !id_belongs_to(status.st_uid, who.uid) ||
	    (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) ||
	    fsuid_take_for(cx, who, place) < 0) {
		errno = EACCES;
		return -1;
	}
	return open(handle, flags & ~O_NOFOLLOW);
}
