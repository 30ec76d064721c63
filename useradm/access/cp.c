/* useradm cp. The project's side is done with the project's rights, and the other with the
 * caller's. */
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "lib/base/path.h"
#include "lib/os/walk.h"
#include "lib/store/log.h"
#include "lib/store/state.h"
#include "lib/syntax/mount.h"
#include "useradm/access/copy.h"
#include "useradm/accounts/notes.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/input.h"
#include "useradm/cli/output.h"
#include "useradm/util/range_access.h"

struct transfer {
	struct context *cx;
	struct policy policy;
	struct fsuid caller;
	bool has_many_sources;
};

/* As for scp, a colon before any slash. */
static const char *project_colon(const char *operand)
{
	const char *mark = operand + strcspn(operand, ":/");

	return *mark == ':' && mark != operand ? mark : NULL;
}

static int refuse_link(struct context *cx, const char *path)
{
	return fail(cx, ELOOP,
		    "%s leads through a link that a project may have made; name the real place",
		    path);
}

/* Each directory on the way may be closed to all but another id of the project's range. */
static int open_part_by_part(const struct transfer *transfer, int home, const char *path)
{
	const struct project *project = &transfer->policy.project;
	struct context *cx = transfer->cx;
	SCOPED_FD place = fcntl(home, F_DUPFD_CLOEXEC, 0);
	struct words parts = {0};

	TRY(words_split(cx, path + strlen(project->home), "/", &parts));
	for (size_t i = 0; i < parts.count && place >= 0; i++) {
		SCOPED_FD parent = take_fd(&place);

		TRY(fsuid_take_for(cx, fsuid_of_project(project), parent));
		place = open_for(cx, fsuid_of_project(project), parent, parts.items[i],
				 DIRECTORY_FLAGS);
	}
	return place < 0 ? fail_errno(cx, "cannot open %s", path) : take_fd(&place);
}

static int open_in_home(const struct transfer *transfer, const char *path)
{
	const struct project *project = &transfer->policy.project;
	struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
			       .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
	SCOPED_FD home = open(project->home, DIRECTORY_FLAGS);
	const char *rest = path + strlen(project->home);
	SCOPED_FSUID fsuid = {0};

	if (home < 0)
		return fail_errno(transfer->cx, "cannot open %s", project->home);
	TRY(fsuid_take(transfer->cx, fsuid_of_project(project), &fsuid));

	int fd = (int)syscall(SYS_openat2, home, *rest ? rest + 1 : ".", &how, sizeof(how));

	if (fd < 0 && errno == EACCES && project_subids(project))
		return open_part_by_part(transfer, home, path);
	if (fd < 0 && errno == ELOOP)
		return refuse_link(transfer->cx, path);
	return fd < 0 ? fail_errno(transfer->cx, "cannot open %s", path) : fd;
}

/* The caller's own links are followed, but none in a directory that a project can write. */
static int open_outside(const struct transfer *transfer, const char *path)
{
	SCOPED_PLACE place = NO_PLACE;
	SCOPED_FSUID fsuid = {0};

	TRY(fsuid_take(transfer->cx, transfer->caller, &fsuid));
	TRY(walk(transfer->cx, transfer->policy.shared, path, &place));
	if (place.planted)
		return refuse_link(transfer->cx, path);
	if (place.fd < 0)
		return fail(transfer->cx, ENOENT, "there is no folder %s", path);
	if (!S_ISDIR(place.status.st_mode))
		return fail(transfer->cx, ENOTDIR, "%s is no folder", path);
	return take_fd(&place.fd);
}

/* We would see the directory that the mount covers, which no session does. */
static int refuse_if_covered(const struct transfer *transfer, const char *path)
{
	const struct project *project = &transfer->policy.project;

	for (size_t i = 0; i < project->grant_count; i++) {
		struct mount mount;

		if (project->grants[i].kind != KIND_MOUNT)
			continue;
		TRY(mount_parse(transfer->cx, project->grants[i].value, &mount));
		if (path_within(path, mount.target))
			return fail(transfer->cx, EXDEV,
				    "in sessions, %s is a mount of %s; use that folder itself",
				    mount.target, mount.source);
	}
	return 0;
}

static int full_path(const struct transfer *transfer, const char *typed, const char **out)
{
	const char *home = transfer->policy.project.home;
	const char *colon = project_colon(typed);
	const char *path = colon ? colon + 1 : typed;
	struct context *cx = transfer->cx;

	if (!colon)
		return make_absolute(cx, path, out);
	if (same(path, "~") || starts_with(path, "~/"))
		NEED(path = format(cx, ".%s", path + 1));
	NEED(*out = path[0] == '/' ? path : format(cx, "%s/%s", home, path));
	if (path_normalize(cx, *out, out) < 0 || !path_within(*out, home))
		return fail(cx, EINVAL, "%s is not in the project's home, %s", typed, home);
	return refuse_if_covered(transfer, *out);
}

static int open_directory(const struct transfer *transfer, const char *typed, const char *path)
{
	NEED(path);
	return (project_colon(typed) ? open_in_home : open_outside)(transfer, path);
}

/* A link of the caller's own stands for the file that it leads to. */
static int follow_own_link(const struct transfer *transfer, const char **path)
{
	SCOPED_PLACE place = NO_PLACE;
	SCOPED_FSUID fsuid = {0};

	TRY(fsuid_take(transfer->cx, transfer->caller, &fsuid));
	TRY(walk(transfer->cx, transfer->policy.shared, *path, &place));
	if (place.fd >= 0 && S_ISREG(place.status.st_mode))
		*path = place.path;
	return 0;
}

/* The directory that holds it, and its name there. */
static int open_parent(const struct transfer *transfer, const char *typed, struct dir_entry *out)
{
	const char *path = out->shown;

	if (!project_colon(typed))
		TRY(follow_own_link(transfer, &path));
	out->name = basename(path);

	size_t length = (size_t)(out->name - path);

	out->directory = open_directory(transfer, typed,
					copy_bytes(transfer->cx, path, length - (length > 1)));
	return out->directory < 0 ? out->directory : 0;
}

/* As for cp, "DIRECTORY/." is the directory's content. */
static int find_source(const struct transfer *transfer, const char *typed, struct dir_entry *out)
{
	const char *path = typed;

	TRY(full_path(transfer, typed, &path));

	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	NEED(out->shown = copy_bytes(transfer->cx, path, length));

	int directory = open_directory(transfer, typed, out->shown);

	if (directory == -ENOTDIR || directory == -ENOENT)
		return open_parent(transfer, typed, out);
	TRY(out->directory = directory);
	out->name = ".";
	return 0;
}

static int find_target(const struct transfer *transfer, const char *typed, const char *name,
		       struct dir_entry *out)
{
	TRY(full_path(transfer, typed, &out->shown));

	int directory = open_directory(transfer, typed, out->shown);
	bool is_no_directory = directory == -ENOENT || directory == -ENOTDIR;

	if (is_no_directory && transfer->has_many_sources)
		return fail(transfer->cx, ENOTDIR,
			    "several sources need a folder to go into, and %s is none", out->shown);
	if (is_no_directory && !ends_with(typed, "/"))
		return open_parent(transfer, typed, out);
	TRY(out->directory = directory);
	out->name = name;
	NEED(out->shown = format(transfer->cx, "%s/%s", out->shown, name));
	return 0;
}

static void close_entry(struct dir_entry *dir_entry)
{
	close_fd(&dir_entry->directory);
}

static int copy_one(const struct transfer *transfer, struct copy *copy, const char *source,
		    const char *target)
{
	__attribute__((cleanup(close_entry))) struct dir_entry from = {.directory = -1};
	__attribute__((cleanup(close_entry))) struct dir_entry to = {.directory = -1};

	TRY(find_source(transfer, source, &from));

	const char *name = basename(from.shown);
	bool is_content = ends_with(source, "/.") || ends_with(source, ":.") ||
			  is_listed(". ..", name) || !*name;

	TRY(find_target(transfer, target, is_content ? "." : name, &to));
	if (project_colon(target))
		TRY(refuse_if_covered(transfer, to.shown));
	copy->top = (struct stat){0};
	return copy_entry(copy, from, to);
}

static int find_project(const struct invocation *in, bool goes_in, struct policy *out)
{
	const char *typed = operand(in, goes_in ? in->operands.count - 1 : 0);
	size_t length = strcspn(typed, ":");

	for (size_t i = 0; i + 1 < in->operands.count; i++)
		if (goes_in ? project_colon(operand(in, i)) != NULL
			    : !project_colon(operand(in, i)) ||
				      strncmp(operand(in, i), typed, length + 1) != 0)
			return fail_usage(
				in->cx,
				"one side is a project's NAME:PATH, and the other a path of yours");

	const char *name = copy_bytes(in->cx, typed, length);

	NEED(name);
	return policy_load(in->cx, (struct lookup){.name = name}, out);
}

/* The copy may have replaced a file that has our block. */
static int keep_notes(struct context *cx, const struct project *project)
{
	SCOPED_FD home = open(project->home, DIRECTORY_FLAGS);

	return home < 0 ? 0 : notes_sync(cx, home, project, false);
}

int verb_cp(struct invocation *in)
{
	const char *target = operand(in, in->operands.count - 1);
	bool goes_in = project_colon(target);
	struct transfer transfer = {.cx = in->cx, .has_many_sources = in->operands.count > 2};
	const struct project *project = &transfer.policy.project;

	TRY(find_project(in, goes_in, &transfer.policy));
	TRY(fsuid_of_user(in->cx, invoking_user(), &transfer.caller));
	TRY(log_write(in->cx, &(struct record){project->uid, project->name, "admin", true,
					       .argv = in->typed, .actor = invoking_user()}));

	struct copy copy = {in->cx, goes_in ? transfer.caller : fsuid_of_project(project),
			    goes_in ? fsuid_of_project(project) : transfer.caller,
			    .keeps_links = goes_in};

	for (size_t i = 0; i + 1 < in->operands.count; i++)
		TRY(copy_one(&transfer, &copy, operand(in, i), target));
	if (goes_in)
		TRY(keep_notes(in->cx, project));
	if (has_option(in, OPTION_JSON))
		TRY(say_json(in->cx, json_pack("{sI sI}", "copied", (json_int_t)copy.copied,
					       "skipped", (json_int_t)copy.skipped)));
	return copy.skipped ? EXIT_REFUSED : 0;
}
