#include "useradm/cli/input.h"

#include <limits.h>

#include "lib/os/member.h"
#include "lib/os/walk.h"

int make_absolute(struct context *cx, const char *path, const char **out)
{
	char directory[PATH_MAX] = "";

	if (path[0] != '/' && !getcwd(directory, sizeof(directory)))
		return fail_errno(cx, "cannot tell the current folder");
	NEED(*out = format(cx, "%s%s%s", directory, *directory ? "/" : "", path));
	return 0;
}

static int refuse(struct context *cx, const char *part, const char *name)
{
	return fail(
		cx, EPERM,
		"a project can write %s, so %s cannot be trusted; check it, and copy it to your "
		"own home",
		part, name);
}

int refuse_if_writable(struct context *cx, const struct state *state, const char *path)
{
	SCOPED_PLACE place = NO_PLACE;
	struct words shared = {0};
	const char *whole = NULL;

	TRY(make_absolute(cx, path, &whole));
	TRY(state_shared(cx, state, &shared));
	TRY(walk(cx, shared, whole, &place));
	return place.writable ? refuse(cx, place.writable, path) : 0;
}

/* The descriptor that a name such as a shell's <(...) stands for, or -1. */
static int descriptor_named(const char *typed)
{
	int64_t number = 0;

	if (same(typed, "-") || same(typed, "/dev/stdin"))
		return STDIN_FILENO;
	return starts_with(typed, "/dev/fd/") && parse_number(basename(typed), &number) &&
			       number <= INT_MAX
		       ? (int)number
		       : -1;
}

/* `< FILE` is held to the same test as FILE, even if it is a FIFO or has been deleted since the
 * shell opened it: /proc still gives its directory. A pipe has no path, and a here-document's leads
 * nowhere. */
static int open_descriptor(struct context *cx, int fd, struct input *input)
{
	const char *handle = format(cx, "/proc/self/fd/%d", fd);
	char path[PATH_MAX] = "";
	struct stat status;

	NEED(handle);
	if (fstat(fd, &status) < 0)
		return fail_errno(cx, "cannot read %s", input->name);
	if (!isatty(fd) && id_is_projects(status.st_uid))
		return refuse(cx, "what it comes from", input->name);
	if (!S_ISCHR(status.st_mode) && readlink(handle, path, sizeof(path) - 1) > 0 &&
	    *path == '/')
		NEED(input->path = format(cx, "%s", path));
	TRY(input_check(cx, (struct words){0}, input));

	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return copy < 0 ? fail_errno(cx, "cannot read %s", input->name) : copy;
}

static int open_path(struct context *cx, struct input *input)
{
	SCOPED_PLACE place = NO_PLACE;

	TRY(make_absolute(cx, input->name, &input->path));
	TRY(walk_to_read(cx, (struct words){0}, input->path, &place));
	if (place.fd < 0 && !place.planted)
		return fail(cx, ENOENT, "there is no file '%s'", input->name);
	if (place.writable)
		return refuse(cx, place.writable, input->name);
	if (!S_ISREG(place.status.st_mode))
		return fail(cx, EINVAL,
			    "%s is not a regular file; give one, or - for standard input",
			    input->name);
	return place_open(cx, &place);
}

int input_open(struct context *cx, const char *typed, struct input *out)
{
	int fd = descriptor_named(typed);

	*out = (struct input){.name = fd == STDIN_FILENO ? "standard input" : typed};
	return fd < 0 ? open_path(cx, out) : open_descriptor(cx, fd, out);
}

int input_read(struct context *cx, const char *typed, size_t limit, struct input *out)
{
	SCOPED_FD fd = input_open(cx, typed, out);

	TRY(fd);

	int result = file_read_fd(cx, fd, out->name, limit, &out->content);

	if (result == -EFBIG)
		return fail(cx, EFBIG, "%s is larger than the limit of %zu MiB", out->name,
			    limit / MIB);
	return result;
}

int input_check(struct context *cx, struct words shared, const struct input *input)
{
	SCOPED_PLACE place = NO_PLACE;

	if (!input->path)
		return 0;
	TRY(walk_to_read(cx, shared, input->path, &place));
	return place.writable ? refuse(cx, place.writable, input->name) : 0;
}

int input_check_by_state(struct context *cx, const struct state *state, const struct input *input)
{
	struct words shared = {0};

	TRY(state_shared(cx, state, &shared));
	return input_check(cx, shared, input);
}
