/* Covering what is not the project's. Whole directories are covered, so that a socket or a drive
 * that appears in one later is hidden too. */
#include <dirent.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/mount.h>

#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "lib/os/member.h"
#include "lib/os/sudo.h"
#include "pam_module/session.h"

#define SUDO_LINK "/run/useradm-sudo"

enum { PASSWD_FIELDS = 7, UID_FIELD = 2, HOME_FIELD = 5 };

/* The real paths of the homes that covering /home does not hide. */
struct homes {
	struct context *cx;
	char parent[PATH_MAX]; /* the real path of /home */
	struct words outlying;
};

static int cover_with(struct context *cx, const char *directory, const char *options)
{
	if (mount("useradm", directory, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0 &&
	    errno != ENOENT)
		return fail_errno(cx, "cannot cover %s", directory);
	return 0;
}

static int cover(struct context *cx, const char *directory)
{
	return cover_with(cx, directory, "mode=0755,uid=0,gid=0,size=4m");
}

static int add_home(struct homes *homes, int64_t uid, const char *home)
{
	size_t length = strlen(homes->parent);
	char real[PATH_MAX];
	struct stat status;

	if (home[0] != '/' || uid == NOBODY || (uid < FIRST_PERSON && !same(home, "/root")))
		return 0;
	if (!realpath(home, real))
		return errno == ENOMEM ? fail_memory(homes->cx) : 0;
	if (same(real, "/") || (starts_with(real, homes->parent) && real[length] == '/'))
		return 0;
	/* An account may name a directory that everyone needs, but does not then own it. */
	if (stat(real, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != uid)
		return 0;
	return words_add_new(homes->cx, &homes->outlying, format(homes->cx, "%s", real));
}

/* Not getpwnam(): its static result may be the very account that the service is about to become. */
static int add_home_of(struct homes *homes, const char *name)
{
	char room[16 * KIB];
	struct passwd user;
	struct passwd *found = NULL;

	if (getpwnam_r(name, &user, room, sizeof(room), &found) == ENOMEM)
		return fail_memory(homes->cx);
	return found ? add_home(homes, user.pw_uid, user.pw_dir) : 0;
}

/* Takes the users that it finds out of `wanted`. */
static int add_local_homes(struct homes *homes, struct words *wanted)
{
	struct content passwd;

	TRY(file_read_at(homes->cx, AT_FDCWD, "/etc/passwd", (size_t)256 * MIB, &passwd));
	for (char *line; (line = strsep(&passwd.bytes, "\n"));) {
		const char *fields[PASSWD_FIELDS] = {0};
		int64_t uid = 0;

		/* In this file the prefix does mark a project, whose home is closed anyway. */
		if (starts_with(line, USER_PREFIX))
			continue;
		for (size_t i = 0; i < PASSWD_FIELDS; i++)
			fields[i] = strsep(&line, ":");
		if (!fields[HOME_FIELD] || !parse_number(fields[UID_FIELD], &uid))
			continue;
		TRY(add_home(homes, uid, fields[HOME_FIELD]));
		for (size_t i = 0; i < wanted->count; i++)
			if (same(wanted->items[i], fields[0]))
				wanted->items[i] = wanted->items[--wanted->count];
	}
	return 0;
}

static int list_links(struct homes *homes, struct words *out)
{
	DIR *stream = opendir(homes->parent);
	int result = 0;

	if (!stream)
		return fail_errno(homes->cx, "cannot list " HOME_DIR);
	for (const struct dirent *entry; result == 0 && (entry = readdir(stream));)
		if (entry->d_type == DT_LNK)
			result = words_add(homes->cx, out, format(homes->cx, "%s", entry->d_name));
	(void)closedir(stream);
	return result;
}

/* LDAP and its like are too slow to list, or do not allow it. They are asked about the project's
 * owners, and about the names of the links in /home. */
static int find_homes(struct homes *homes, const struct project *project)
{
	struct words users = {0};

	if (!realpath(HOME_DIR, homes->parent))
		return fail_errno(homes->cx, "cannot find " HOME_DIR);
	TRY(words_extend(homes->cx, &users, project->owners));
	TRY(list_links(homes, &users));
	TRY(add_local_homes(homes, &users));
	for (size_t i = 0; i < users.count; i++)
		TRY(add_home_of(homes, users.items[i]));
	return 0;
}

static int cover_wsl_mounts(struct context *cx, uid_t uid)
{
	struct words places = {0};

	TRY(drives_list_covers(cx, uid, &places));
	for (size_t i = 0; i < places.count; i++) {
		int result = cover(cx, places.items[i]);

		/* A single file of a drive can be mounted too. */
		if (result == -ENOTDIR &&
		    mount("/dev/null", places.items[i], NULL, MS_BIND, NULL) == 0)
			continue;
		TRY(result);
	}
	return 0;
}

/* sudo-rs loads no plugins, so a link to classic sudo is mounted on each other sudo. A link follows
 * an upgrade, where a mount of the program would keep the old one. It lies on /usr/bin/sudo itself,
 * not on where that leads, and so outlasts a change of the alternative. */
static int cover_other_sudos(struct context *cx)
{
	static const char *const places[] = {SUDO_PLACES};
	const char *classic = classic_sudo();
	struct stat status;

	/* Classic sudo is missing. The links would form a loop. */
	if (lstat(classic, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	for (size_t i = 0; i < COUNT(places); i++) {
		if (same(places[i], classic) || lstat(places[i], &status) < 0)
			continue;
		if (symlink(classic, SUDO_LINK) < 0 && errno != EEXIST)
			return fail_errno(cx, "cannot make " SUDO_LINK);

		SCOPED_FD link =
			open_tree(AT_FDCWD, SUDO_LINK,
				  OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW);

		if (link < 0 ||
		    move_mount(link, "", AT_FDCWD, places[i], MOVE_MOUNT_F_EMPTY_PATH) < 0)
			return fail_errno(cx, "cannot cover %s", places[i]);
	}
	return 0;
}

int hide_others(struct context *cx, const struct project *project)
{
	/* /run holds the buses, the resolver and container daemons, and WSL's interop sockets. */
	struct words shared = WORDS(HOME_DIR, "/run", "/mnt", "/media", "/var/snap/tailscale");
	static const char *const temporary[] = {"/tmp", "/var/tmp", "/dev/shm"};
	struct homes homes = {.cx = cx};

	/* Before any cover, which could hide a link on the way to a home and not the home. */
	TRY(find_homes(&homes, project));
	for (size_t i = 0; i < homes.outlying.count; i++)
		TRY(cover(cx, homes.outlying.items[i]));
	/* Spares the inner view a copy of three mounts for each project that has been entered. If
	 * this fails, the cover hides them. */
	(void)umount2("/run", MNT_DETACH);
	for (size_t i = 0; i < shared.count; i++)
		TRY(cover(cx, shared.items[i]));
	/* These are for the modules that follow. The project's own go on top. */
	for (size_t i = 0; i < COUNT(temporary); i++)
		TRY(cover_with(cx, temporary[i], "mode=1777,uid=0,gid=0,size=64m"));
	TRY(cover_wsl_mounts(cx, project->uid));
	TRY(cover_other_sudos(cx));
	if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, "hidepid=invisible") <
	    0)
		return fail_errno(cx, "cannot mount a private /proc");
	return 0;
}
