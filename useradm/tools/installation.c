/* Only what is named here or in a description is shown, never the directory around it. */
#include "useradm/tools/installation.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/locations.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/host/mount_make.h"
#include "lib/os/run.h"
#include "useradm/tools/credentials.h"
#include "useradm/tools/grants.h"
#include "useradm/util/chroot.h"
#include "useradm/util/credentials.h"

#define EMPTY_FILE STOCK_TOOL_DIR "/empty"
#define MODULES "/node_modules/"

enum { MAX_DEPTH = 6, MAX_SCRIPT = 64 * KIB };

static int bring_program(struct installation *in, const char *path, int depth, const char **real);

static int add_pair(struct context *cx, struct words *pairs, const char *what, const char *where)
{
	NEED(what && where);
	if (!is_printable(what) || !is_printable(where))
		return fail(cx, EINVAL, "%s has a control character in its name", where);
	for (size_t i = 1; i < pairs->count; i += 2)
		if (same(pairs->items[i], where))
			return 0;
	TRY(words_add(cx, pairs, what));
	return words_add(cx, pairs, where);
}

static int watch(struct installation *in, const char *path)
{
	return words_add_new(in->search.user->cx, &in->search.watched, path);
}

/* Whether it lies in a directory that a session has covered. */
static bool is_hidden(const struct host_user *user, const char *path)
{
	struct words covered = WORDS(user->home, HOME_DIR, "/run", "/mnt", "/media");

	for (size_t i = 0; i < covered.count; i++)
		if (path_within(path, covered.items[i]))
			return true;
	return false;
}

static bool is_open_to_all(const struct stat *status)
{
	return (status->st_mode & S_IROTH) &&
	       (!(status->st_mode & S_IXUSR) || (status->st_mode & S_IXOTH));
}

static bool is_mounted(const struct installation *in, const char *path)
{
	for (size_t i = 1; i < in->mounts.count; i += 2)
		if (path_within(path, in->mounts.items[i]))
			return true;
	return false;
}

/* Watches each link on a path that has been walked. `keeps` also makes them in the session. */
static int trace_links(struct installation *in, const char *path, bool keeps)
{
	struct context *cx = in->search.user->cx;
	const char *done = "";
	int links = 0;

	while (*(path += strspn(path, "/"))) {
		int length = (int)strcspn(path, "/");
		const char *next = format(cx, "%s/%.*s", done, length, path);
		char target[PATH_MAX] = "";

		NEED(next);
		path += length;
		if (ends_with(next, "/..")) {
			NEED(done = copy_bytes(cx, done,
					       *done ? (size_t)(basename(done) - done) - 1 : 0));
		} else if (readlink(next, target, sizeof(target) - 1) < 0) {
			done = ends_with(next, "/.") ? done : next;
		} else {
			if (++links > _POSIX_SYMLOOP_MAX * 5)
				return fail(cx, ELOOP, "too many links on the way to %s", next);
			TRY(watch(in, next));
			if (keeps && is_hidden(in->search.user, next) && !is_mounted(in, next))
				TRY(add_pair(cx, &in->links, format(cx, "%s", target), next));
			NEED(path = format(cx, "%s/%s", target, path));
			done = target[0] == '/' ? "" : done;
		}
	}
	return 0;
}

/* Package managers keep tokens in these, at the top of an installation too. */
static int blank_settings(struct installation *in, const char *directory)
{
	struct words names = WORDS(".npmrc", "npmrc", ".yarnrc", ".yarnrc.yml", ".env",
				   ".env.local", ".netrc", "pip.conf", "credentials.toml");
	struct context *cx = in->search.user->cx;

	for (size_t i = 0; i < names.count; i++) {
		const char *path = format(cx, "%s/%s", directory, names.items[i]);
		struct stat status;

		TRY(watch(in, path));
		if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
			TRY(add_pair(cx, &in->mounts, EMPTY_FILE, path));
	}
	return 0;
}

/* Whether it is or holds a directory that many programs share, and so is no one installation.
 * Those may be links, as to another disk or to dotfiles. */
static bool has_common_directory(const struct host_user *user, const char *path)
{
	static const char *const names[] = {".",
					    "bin",
					    ".local/bin",
					    ".local/lib",
					    ".local/share",
					    ".local/state",
					    ".config",
					    ".cache",
					    ".cargo/bin",
					    ".claude/projects",
					    ".codex/sessions"};

	for (size_t i = 0; i < COUNT(names); i++) {
		char typed[PATH_MAX];
		char real[PATH_MAX];

		if (snprintf(typed, sizeof(typed), "%s/%s", user->home, names[i]) < PATH_MAX &&
		    realpath(typed, real) && path_within(real, path))
			return true;
	}
	return false;
}

static int check_holds_nothing_private(const struct host_user *user, const char *path)
{
	const char *source = project_source(&user->policy->project);
	struct credentials known = {0};

	if (has_common_directory(user, path) || (source && path_within(source, path)))
		return fail(user->cx, EPERM, "it needs all of %s", path);
	TRY(credentials_find(user->cx, user->policy->shared, user->home, &known));
	for (size_t i = 0; i < known.count; i++)
		if (path_within(known.items[i].path, path))
			return fail(user->cx, EPERM, "it needs %s, which has the credential %s",
				    path, known.items[i].path);
	return 0;
}

static int check_mount(const struct host_user *user, const struct place *place)
{
	struct mount mount = {place->path, place->path, false};
	uid_t owner = place->status.st_uid;

	TRY(check_holds_nothing_private(user, place->path));
	/* The mount gives the project the rights of whoever owns its source, unless root does. */
	if (owner != user->rights.uid && owner != 0)
		return fail(user->cx, EPERM, "%s belongs to neither %s nor root", place->path,
			    user->name);
	if (is_chrooted())
		return 0;

	SCOPED_FD trial = mount_prepare(user->cx, &user->policy->project, user->policy->shared,
					&mount, FOR_TOOL);

	return trial < 0 ? trial : 0;
}

static int check_reachable(const struct host_user *user, const char *path)
{
	SCOPED_FSUID held = {0};

	TRY(fsuid_take(user->cx, user->rights, &held));
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0)
		return fail_errno(user->cx, "%s cannot read %s", user->name, path);
	return 0;
}

/* Shows a file or directory. `by_this_path`: something refers to it so, links and all. */
static int bring(struct installation *in, const char *path, bool by_this_path)
{
	const struct host_user *user = in->search.user;
	SCOPED_PLACE place = NO_PLACE;

	TRY(host_user_walk(user, path, &place));
	TRY(check_reachable(user, path));
	TRY(trace_links(in, path, by_this_path));
	TRY(watch(in, place.path));
	if (is_mounted(in, place.path))
		return 0;
	if (!is_hidden(user, place.path)) {
		if (place.shielded)
			return fail(user->cx, EPERM,
				    "%s is outside the home, in a directory that projects cannot "
				    "enter; move it, or 'chmod o+x' the directories above it",
				    place.path);
		if (is_open_to_all(&place.status))
			return 0;
	}
	TRY(check_mount(user, &place));
	TRY(add_pair(user->cx, &in->mounts, place.path, place.path));
	return S_ISDIR(place.status.st_mode) ? blank_settings(in, place.path) : 0;
}

/* `top` must be an installation of its own, which the first name marks. A lone ~/bin/go must not
 * bring ~/src. */
static int bring_parts(struct installation *in, const char *top, struct words names)
{
	const struct host_user *user = in->search.user;
	struct context *cx = user->cx;
	const char *mark = format(cx, "%s/%s", top, names.count ? names.items[0] : "");

	NEED(mark);
	if (has_common_directory(user, top) || access(mark, F_OK) < 0)
		return 0;
	for (size_t i = 0; i < names.count; i++) {
		int result = bring(in, format(cx, "%s/%s", top, names.items[i]), true);

		if (result != -ENOENT)
			TRY(result);
	}
	return 0;
}

/* Where we have a stand-in for a command, as for npm, that gets the name and runs the real one. */
static int put_on_path(struct installation *in, const char *name, const char *real)
{
	struct context *cx = in->search.user->cx;
	const char *stand_in = format(cx, LIBEXEC_DIR "/bin/%s", name);

	NEED(stand_in);
	/* A name with a grant of its own is that grant's. */
	if (!same(name, in->name) && tool_grant(&in->search.user->policy->project, name))
		return 0;
	if (access(stand_in, X_OK) == 0) {
		TRY(add_pair(cx, &in->links, real, format(cx, TOOL_RUN_DIR "/real/%s", name)));
		real = stand_in;
	}
	return add_pair(cx, &in->links, real, format(cx, TOOL_RUN_DIR "/bin/%s", name));
}

/* npm keeps a global package's dependencies inside it. pnpm, yarn and bun keep them beside it. */
static int bring_node_package(struct installation *in, const char *real)
{
	struct context *cx = in->search.user->cx;
	const char *modules = strstr(real, MODULES);
	const char *store = strstr(real, "/.pnpm/");

	if (!modules)
		return 0;

	const char *end = modules + strlen(MODULES) - 1;

	if (store && store < modules) {
		end = store + strlen("/.pnpm");
	} else if (strstr(real, "/lib" MODULES) == modules - strlen("/lib")) {
		if (end[1] == '@')
			end = strchrnul(end + 1, '/');
		end = *end ? strchrnul(end + 1, '/') : end;
	}
	return bring(in, copy_bytes(cx, real, (size_t)(end - real)), false);
}

/* A Python environment, as pipx and uv make one for each tool. The
 * rest of its top can name an index with a password. */
static int bring_environment(struct installation *in, const char *top, int depth)
{
	struct context *cx = in->search.user->cx;
	const char *mark = format(cx, "%s/pyvenv.cfg", top);
	const char *python = format(cx, "%s/bin/python", top);
	const char *real = NULL;

	NEED(mark && python);
	if (access(mark, F_OK) < 0 || is_mounted(in, mark))
		return 0;
	TRY(bring_parts(in, top, WORDS("pyvenv.cfg", "bin", "lib", "lib64", "share")));
	if (!is_mounted(in, mark))
		return 0;
	TRY(bring_program(in, python, depth + 1, &real));
	return bring(in, python, true);
}

/* A description is found by the file's name less its version, so python3.12 has python's. */
static int bring_runtime(struct installation *in, const char *real, const char *top)
{
	struct context *cx = in->search.user->cx;
	char *name = format(cx, "%s", basename(real));
	struct description description;

	NEED(name);
	for (size_t length = strlen(name); length > 1 && strchr(DIGITS ".", name[length - 1]);)
		name[--length] = '\0';
	TRY(description_load(cx, name, &description));
	return bring_parts(in, top, description.runtime);
}

static int bring_libraries(struct installation *in, const char *real)
{
	struct context *cx = in->search.user->cx;
	struct words lines = {0};
	struct content said;

	TRY(host_user_run(in->search.user, SECURE_PATH, WORDS("/usr/bin/ldd", real), &said));
	TRY(words_split(cx, said.bytes, "\n", &lines));
	for (size_t i = 0; i < lines.count; i++) {
		const char *path = strchr(lines.items[i], '/');
		const char *end = path ? strstr(path, " => ") : NULL;

		if (path && !end)
			end = strstr(path, " (0x");
		if (end)
			TRY(bring(in, copy_bytes(cx, path, (size_t)(end - path)), true));
	}
	return 0;
}

/* `near` is the directory in which the script was found: under nvm, its own node is there. */
static int bring_interpreter(struct installation *in, char *line, const char *near, int depth)
{
	struct context *cx = in->search.user->cx;
	struct words words = {0};
	const char *path = NULL;
	const char *real = NULL;
	size_t at = 1;

	line[strcspn(line, "\n")] = '\0';
	TRY(words_split(cx, line, " \t\r", &words));
	if (!words.count || words.items[0][0] != '/')
		return fail(cx, ENOEXEC, "its #! line names no full path");
	if (!same(basename(words.items[0]), "env")) {
		TRY(bring_program(in, words.items[0], depth + 1, &real));
		return bring(in, words.items[0], true);
	}
	while (at < words.count && (words.items[at][0] == '-' || strchr(words.items[at], '=')))
		at++;
	if (at == words.count || strchr(words.items[at], '/'))
		return 0;
	TRY(search_find(&in->search, words.items[at], near, &path));
	TRY(bring_program(in, path, depth + 1, &real));
	return is_mounted(in, real) || !starts_with(real, "/usr/")
		       ? put_on_path(in, words.items[at], real)
		       : 0;
}

static int read_head(struct context *cx, const struct place *place, struct content *out)
{
	SCOPED_FD fd = place_open(cx, place);

	TRY(fd);
	NEED(out->bytes = allocate(cx, MAX_SCRIPT + 1, 1));

	ssize_t length = read(fd, out->bytes, MAX_SCRIPT);

	if (length < 0)
		return fail_errno(cx, "cannot read %s", place->path);
	out->length = (size_t)length;
	return 0;
}

/* pnpm, and Claude Code's older installer, write a script that ends in `exec ... "PATH" "$@"`.
 * Sets NULL for any other. */
static int find_wrapped(struct context *cx, const char *real, const char *script, const char **out)
{
	const char *end = strstr(script, "\" \"$@\"");
	const char *start = end ? memrchr(script, '"', (size_t)(end - script)) : NULL;

	*out = NULL;
	if (!start || strstr(real, MODULES) || !strstr(script, "exec "))
		return 0;

	const char *path = copy_bytes(cx, start + 1, (size_t)(end - start - 1));
	const char *directory = parent_of(cx, real);

	NEED(path && directory);
	if (starts_with(path, "$basedir/"))
		NEED(path = format(cx, "%s%s", directory, path + strlen("$basedir")));
	if (path[0] == '/' && strstr(path, MODULES) && !strchr(path, '$'))
		*out = path;
	return 0;
}

/* Shows a program with all that it needs, and gives the path by which to run it. */
static int bring_program(struct installation *in, const char *path, int depth, const char **real)
{
	struct context *cx = in->search.user->cx;
	SCOPED_PLACE place = NO_PLACE;
	const char *wrapped = NULL;
	struct content head;

	if (depth > MAX_DEPTH)
		return fail(cx, ELOOP, "%s needs too long a chain of interpreters", path);
	TRY(host_user_walk(in->search.user, path, &place));
	if (!S_ISREG(place.status.st_mode) || !(place.status.st_mode & 0111))
		return fail(cx, ENOEXEC, "%s is not a program", path);
	TRY(check_reachable(in->search.user, path));
	TRY(trace_links(in, path, false));
	TRY(read_head(cx, &place, &head));
	*real = place.path;

	bool is_script = starts_with(head.bytes, "#!");
	bool is_private = is_hidden(in->search.user, *real) || !is_open_to_all(&place.status);
	const char *near = parent_of(cx, path);
	const char *directory = parent_of(cx, *real);
	const char *top = parent_of(cx, directory);

	NEED(near && top);
	if (is_script && is_private)
		TRY(find_wrapped(cx, *real, head.bytes, &wrapped));
	if (wrapped)
		return bring_program(in, wrapped, depth + 1, real);
	if (is_script && is_private && !strstr(*real, MODULES) && holds_token(head))
		return fail(cx, EPERM, "the script %s holds a key or token; take that out", *real);
	if (is_private)
		TRY(bring_node_package(in, *real));
	if (is_private && same(basename(directory), "bin")) {
		TRY(bring_environment(in, top, depth));
		TRY(bring_runtime(in, *real, top));
	}
	TRY(bring(in, *real, false));
	if (is_script)
		return bring_interpreter(in, head.bytes + strlen("#!"), near, depth);
	return is_private ? bring_libraries(in, *real) : 0;
}

static int bring_companions(struct installation *in, const struct description *description)
{
	struct context *cx = in->search.user->cx;
	const char *directory = parent_of(cx, in->program);
	const char *top = parent_of(cx, directory);

	NEED(top);
	if (same(basename(directory), "bin") && is_mounted(in, in->program))
		TRY(bring_parts(in, top, description->runtime));
	for (size_t i = 0; i < description->programs.count; i++) {
		const char *name = description->programs.items[i];
		const char *path = format(cx, "%s/%s", directory, name);
		const char *real = NULL;

		TRY(watch(in, path));
		if (access(path, F_OK) < 0)
			continue;
		TRY(bring_program(in, path, 0, &real));
		TRY(put_on_path(in, name, real));
	}
	return 0;
}

/* What the machine's admin keeps in that directory stays in force. */
static int supply_etc(struct installation *in, const char *name)
{
	struct context *cx = in->search.user->cx;
	const char *target = format(cx, "/etc/%s", name);
	const char *source = format(cx, STOCK_TOOL_DIR "/etc/%s", name);
	struct words present = {0};
	struct stat status;

	NEED(target && source);
	if (access(source, F_OK) < 0 || (mkdir(target, 0755) == 0 && chmod(target, 0755) < 0))
		return 0;
	TRY(watch(in, target));
	if (lstat(target, &status) < 0 || !S_ISDIR(status.st_mode) ||
	    directory_list(cx, AT_FDCWD, target, &present) < 0 || present.count)
		return 0;
	return add_pair(cx, &in->mounts, source, target);
}

int installation_find(const struct host_user *user, const struct grant *grant,
		      const struct description *description, struct installation *out)
{
	const char *path = NULL;

	*out = (struct installation){.name = grant->value};
	TRY(search_begin(user, description->places, &out->search));
	if (grant->program)
		TRY(search_try(&out->search, grant->program, &path));
	else
		TRY(search_find(&out->search, grant->value, NULL, &path));
	TRY(bring_program(out, path, 0, &out->program));
	TRY(put_on_path(out, grant->value, out->program));
	return bring_companions(out, description);
}

int installation_add_etc(struct installation *installation, const struct description *description)
{
	return description->etc ? supply_etc(installation, description->etc) : 0;
}
