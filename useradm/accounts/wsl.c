#include "useradm/accounts/wsl.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/base/locations.h"
#include "lib/base/path.h"
#include "lib/os/file.h"
#include "lib/os/member.h"
#include "lib/os/mount_table.h"
#include "useradm/accounts/deny_acl.h"
#include "useradm/cli/output.h"

#define INTEROP_DIR "/run/WSL"

static bool has_interop(void)
{
	struct stat status;

	return lstat(INTEROP_DIR, &status) == 0;
}

int wsl_is_here(struct context *cx)
{
	struct mount_table table = {0};

	TRY(mount_table_read(cx, &table));
	for (size_t i = 0; i < table.count; i++)
		if (is_windows_drive(&table.items[i]))
			return 1;
	return has_interop();
}

static const char *parent_of(struct context *cx, const char *path)
{
	size_t length = (size_t)(basename(path) - path);

	return copy_bytes(cx, path, length > 1 ? length - 1 : 1);
}

/* Whether a project could not work without a directory, or without something beneath it. */
static bool is_indispensable(const char *directory)
{
	static const char *const needed[] = {
		HOME_DIR, MARKER_DIR, "/dev/shm", LIBEXEC_DIR,	    "/etc",	  "/run",
		"/tmp",	  "/usr/bin", "/usr/lib", "/usr/local/bin", "/usr/share", "/var/tmp"};
	char real[PATH_MAX];

	for (size_t i = 0; i < COUNT(needed); i++)
		if (path_within(needed[i], directory) ||
		    (realpath(needed[i], real) && path_within(real, directory)))
			return true;
	return false;
}

/* Whether its mode keeps out all but its owner, as that of a home does. */
static bool is_private(const char *path, uid_t *owner)
{
	struct stat status;

	if (stat(path, &status) < 0 || (status.st_mode & S_IXOTH))
		return false;
	*owner = status.st_uid;
	return true;
}

/* Whether it is a project's home or lies in one. An imported home may have any name. */
static bool is_in_project_home(struct context *cx, const char *path)
{
	uid_t owner = 0;

	for (; path && path[1]; path = parent_of(cx, path))
		if (is_private(path, &owner) && id_is_projects(owner))
			return true;
	return false;
}

static bool is_on_drive(struct mount_table table, const char *path)
{
	for (size_t i = 0; i < table.count; i++)
		if (is_windows_drive(&table.items[i]) && path_within(path, table.items[i].point))
			return true;
	return false;
}

int wsl_find_directories(struct context *cx, struct words *directories)
{
	struct mount_table table = {0};
	struct stat status;

	if (has_interop())
		TRY(words_add(cx, directories, INTEROP_DIR));
	TRY(mount_table_read(cx, &table));
	for (size_t i = 0; i < table.count; i++) {
		const char *point = table.items[i].point;

		/* With umask=077, a drive is closed already. */
		if (!is_windows_drive(&table.items[i]) || stat(point, &status) < 0 ||
		    !(status.st_mode & S_IRWXO))
			continue;

		const char *above = parent_of(cx, point);

		NEED(above);
		/* A drive has no ACLs. One within another is closed along with that. */
		if (!is_on_drive(table, above))
			TRY(words_add_new(cx, directories, above));
	}
	return 0;
}

/* An ACL would change the mode of a private directory, and lock projects out of their homes or of
 * the system. Those are left without, and lose the entries that 0.1.0 put there. */
static int close_above_drive(struct context *cx, const char *directory, const uid_t *uids,
			     size_t count)
{
	uid_t owner = 0;

	if (is_in_project_home(cx, directory)) {
		warn("WSL: a drive in %s is open to the project whose home that is, and to no "
		     "other.",
		     directory);
		return acl_forget_projects(cx, directory);
	}
	if (is_private(directory, &owner))
		return acl_forget_projects(cx, directory);
	if (!is_indispensable(directory))
		return acl_deny_users(cx, directory, uids, count, true);
	TRY(acl_forget_projects(cx, directory));
	return fail(cx, EPERM, "a drive lies directly in %s", directory);
}

static void advise(struct wsl_gaps gaps)
{
	if (gaps.interop || gaps.drives)
		warn("To close that, put this in /etc/wsl.conf, and run 'wsl.exe --shutdown':");
	if (gaps.interop) {
		warn("    [interop]");
		warn("    enabled = false");
		warn("    appendWindowsPath = false");
	}
	if (gaps.drives) {
		warn("    [automount]");
		warn("    options = \"umask=077\"    (or: enabled = false)");
		warn("A drive from /etc/fstab needs umask=077 there, or a place under /mnt.");
	}
}

struct wsl_gaps wsl_close(struct context *cx, struct words directories, const uid_t *uids,
			  size_t count)
{
	struct wsl_gaps gaps = {0};

	for (size_t i = 0; i < directories.count; i++) {
		const char *directory = directories.items[i];
		bool is_interop = same(directory, INTEROP_DIR);
		int result = is_interop ? acl_deny_users(cx, directory, uids, count, true)
					: close_above_drive(cx, directory, uids, count);

		if (result == 0)
			continue;
		warn("WSL: entry that skips PAM, such as 'wsl.exe -u', can still reach %s (%s).",
		     is_interop ? "Windows programs" : "Windows drives", cx->error);
		*(is_interop ? &gaps.interop : &gaps.drives) = true;
	}
	advise(gaps);
	return gaps;
}

/* /run is new at each start of WSL, and without systemd our unit does not run. */
static bool lasts_past_restart(struct context *cx)
{
	struct content conf;

	return access("/run/systemd/system", F_OK) == 0 ||
	       (file_read_at(cx, AT_FDCWD, "/etc/wsl.conf", MIB, &conf) == 0 &&
		strstr(conf.bytes, "useradm close-wsl"));
}

int wsl_close_and_advise(struct context *cx, const uid_t *uids, size_t count, const char *whom)
{
	struct words directories = {0};

	TRY(wsl_find_directories(cx, &directories));
	if (wsl_close(cx, directories, uids, count).interop ||
	    !words_have(directories, INTEROP_DIR) || lasts_past_restart(cx))
		return 0;
	warn("WSL: interop is closed to %s outside its sessions only until WSL restarts.", whom);
	warn("To close it at each start, put this in /etc/wsl.conf:");
	warn("    [boot]");
	warn("    command = " COMMAND_FILE " close-wsl");
	warn("or turn it off for everyone, with 'enabled = false' under [interop].");
	return 0;
}

int wsl_warn_of_range(struct context *cx, const char *whose)
{
	struct words directories = {0};
	struct wsl_gaps gaps = {0};

	TRY(wsl_find_directories(cx, &directories));
	for (size_t i = 0; i < directories.count; i++) {
		uid_t owner = 0;

		if (same(directories.items[i], INTEROP_DIR))
			gaps.interop = true;
		else if (!is_private(directories.items[i], &owner))
			gaps.drives = true;
	}
	if (gaps.interop || gaps.drives)
		warn("WSL: entry that skips PAM, such as 'wsl.exe -u', can reach Windows as a "
		     "subuid of %s's, since an ACL cannot deny a range. Sessions cannot.",
		     whose);
	advise(gaps);
	return 0;
}

int wsl_forget(struct context *cx, uid_t uid)
{
	struct words directories = {0};

	TRY(wsl_find_directories(cx, &directories));
	for (size_t i = 0; i < directories.count; i++)
		TRY(acl_deny_users(cx, directories.items[i], &uid, 1, false));
	return 0;
}
