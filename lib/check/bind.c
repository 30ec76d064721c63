/* {path} arguments: making sure that the command gets the file that was checked. */
#include <sys/mman.h>

#include "lib/base/path.h"
#include "lib/check/verify.h"
#include "lib/os/copy.h"
#include "lib/os/walk.h"

static const char *objection(const struct place *file, const struct place *directory)
{
	if (file->planted || directory->planted)
		return "it leads through a link that a project can change";
	if (!path_within(file->path, directory->path))
		return "it leads out of the granted folder";
	if (file->fd < 0 && (file->writable || !file->last_missing))
		return "it does not exist, and must where a project could put a link in its place";
	if (!file->writable)
		return NULL;
	if (!S_ISREG(file->status.st_mode) && !S_ISDIR(file->status.st_mode))
		return "it is not a regular file or a folder";
	if (S_ISREG(file->status.st_mode) && file->status.st_nlink > 1)
		return "it has a second name, which may lie elsewhere";
	return NULL;
}

static void release_descriptor(void *fd)
{
	close_fd(fd);
}

/* Opening /dev/fd/N checks the file's mode afresh, and a project's files are private by default. */
static bool is_projects_alone(const struct policy *policy, const struct place *file)
{
	return S_ISREG(file->status.st_mode) &&
	       id_belongs_to(file->status.st_uid, policy->project.uid) &&
	       !(file->status.st_mode & S_IROTH);
}

/* Sealed, so that a program which means to write the file fails, and does not lose its work. */
static int open_copy(struct context *cx, const struct place *file)
{
	enum { MAX_LABEL = 249 };
	const char *name = basename(file->path);
	SCOPED_FD source = place_open(cx, file);

	TRY(source);

	SCOPED_FD copy = memfd_create(strlen(name) > MAX_LABEL ? "file" : name,
				      MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (copy < 0)
		return fail_errno(cx, "cannot copy %s", file->path);
	TRY(file_copy(cx, source, copy, file->path));
	if (fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0)
		return fail_errno(cx, "cannot seal the copy of %s", file->path);
	return take_fd(&copy);
}

static int hold_open(struct context *cx, const struct place *file, bool as_copy,
		     struct words *descriptors, const char **name)
{
	int *fd = allocate(cx, 1, sizeof(*fd));

	NEED(fd);
	TRY(*fd = as_copy ? open_copy(cx, file) : place_open(cx, file));
	TRY(context_keep(cx, fd, release_descriptor));
	if (fcntl(*fd, F_SETFD, 0) < 0)
		return fail_errno(cx, "cannot pass %s on", file->path);
	NEED(*name = format(cx, "/dev/fd/%d", *fd));
	return words_add(cx, descriptors, format(cx, "%d", *fd));
}

static int bind_one(struct context *cx, const struct policy *policy, struct binding binding,
		    bool as_root, struct verdict *verdict, struct words *descriptors)
{
	const char **argument = &verdict->plan.argv.items[binding.index];
	SCOPED_PLACE directory = NO_PLACE;
	SCOPED_PLACE file = NO_PLACE;

	TRY(walk(cx, policy->shared, binding.directory, &directory));
	TRY(walk(cx, policy->shared, *argument + binding.offset, &file));

	const char *why = objection(&file, &directory);
	const char *name = file.path;

	if (why) {
		TRY(verdict_deny(cx, verdict, REASON_PATH, "%s may not pass '%.200s': %s",
				 policy->project.name, *argument, why));
		verdict->argument = *argument;
		return 0;
	}
	if (file.writable)
		TRY(hold_open(cx, &file, !as_root && is_projects_alone(policy, &file), descriptors,
			      &name));
	NEED(*argument = format(cx, "%.*s%s", (int)binding.offset, *argument, name));
	return 0;
}

int bind_paths(struct context *cx, const struct policy *policy, const struct target *target,
	       struct verdict *verdict, struct words *descriptors)
{
	bool as_root = target->uid == 0 && !verdict->plan.host_user;

	for (size_t i = 0; i < verdict->plan.paths.count && verdict_allows(verdict); i++)
		TRY(bind_one(cx, policy, verdict->plan.paths.items[i], as_root, verdict,
			     descriptors));
	return 0;
}
