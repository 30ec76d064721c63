#include "useradm/accounts/files.h"

#include <shadow.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/os/lock.h"
#include "useradm/util/spawn.h"

#define GLOBAL_LOCK "/etc/.pwd.lock"

enum { TIMEOUT_MS = 15000, PAUSE_MS = 20 };

static const struct {
	const char *path;
	const char *lock;
	const char *claim;
	const char *backup;
} names[TABLE_COUNT] = {
#define NAMES(path) \
	{ \
		path, path ".lock", path ".useradm", path "-" \
	}
	[TABLE_GROUP] = NAMES("/etc/group"),
	[TABLE_GSHADOW] = NAMES("/etc/gshadow"),
	[TABLE_SHADOW] = NAMES("/etc/shadow"),
	[TABLE_PASSWD] = NAMES("/etc/passwd"),
#undef NAMES
};

/* shadow's tools want the pid and a NUL in a lock file, and nothing else. */
static int write_pid_file(struct context *cx, const char *path)
{
	char *pid = format(cx, "%d", getpid());

	NEED(pid);
	TRY(file_remove(cx, AT_FDCWD, path));

	SCOPED_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_errno(cx, "cannot create %s", path);
	return file_write_all(cx, fd, path, (struct content){pid, strlen(pid) + 1});
}

/* After a power cut a lock may be empty, or name a pid that another process now has. */
static bool is_stale(const char *lock, pid_t holder)
{
	struct timespec uptime;
	struct stat status;

	if (holder > 0 && (holder == getpid() || (kill(holder, 0) < 0 && errno == ESRCH)))
		return true;
	return lstat(lock, &status) == 0 && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 &&
	       status.st_mtime < clock_now() - uptime.tv_sec - 1;
}

static int link_lock_file(struct context *cx, const char *claim, const char *lock)
{
	for (int waited = 0; link(claim, lock) < 0; waited += PAUSE_MS) {
		struct content content;

		if (errno != EEXIST)
			return fail_errno(cx, "cannot create %s", lock);

		pid_t holder = file_read_at(cx, AT_FDCWD, lock, KIB, &content) < 0
				       ? 0
				       : (pid_t)strtol(content.bytes, NULL, 10);

		if (is_stale(lock, holder))
			TRY(file_remove(cx, AT_FDCWD, lock));
		else if (waited >= TIMEOUT_MS || clock_sleep(PAUSE_MS) < 0)
			return fail(cx, ETIMEDOUT,
				    "%s is held by %s; try again, or remove it if no such tool "
				    "runs",
				    lock, lock_process(cx, holder));
	}
	return 0;
}

static int lock_file(struct context *cx, enum table table)
{
	int result = write_pid_file(cx, names[table].claim);

	if (result == 0)
		result = link_lock_file(cx, names[table].claim, names[table].lock);
	(void)unlink(names[table].claim);
	return result;
}

static int read_file(struct context *cx, enum table table, struct account_file *file)
{
	const char *path = names[table].path;
	struct stat status;
	SCOPED_FD fd = file_open_trusted(cx, path, 0002, &status);

	if (fd == -ENOENT && table == TABLE_GSHADOW)
		return 0;
	TRY(fd);
	TRY(file_read_fd(cx, fd, path, (size_t)256 * MIB, &file->original));
	if (strlen(file->original.bytes) != file->original.length)
		return fail(cx, EBADMSG, "%s holds a NUL byte; fix it with vipw or vigr", path);
	file->exists = true;
	file->access = (struct access){status.st_uid, status.st_gid, status.st_mode & 07777};

	char *rest = copy_bytes(cx, file->original.bytes, file->original.length);

	NEED(rest);
	while (rest && *rest)
		TRY(words_add(cx, &file->lines, strsep(&rest, "\n")));
	return 0;
}

/* lckpwdf() gives up after 15 s, by an alarm. */
static int lock_globally(struct context *cx)
{
	if (lckpwdf() == 0)
		return 0;
	if (errno != EINTR)
		return fail_errno(cx, "cannot lock " GLOBAL_LOCK);

	SCOPED_FD fd = open(GLOBAL_LOCK, O_RDONLY | O_CLOEXEC);

	return fail(cx, ETIMEDOUT, GLOBAL_LOCK " is held by %s; try again when it has ended",
		    lock_holder(cx, fd));
}

int accounts_open(struct context *cx, struct accounts *out)
{
	*out = (struct accounts){.cx = cx};
	TRY(lock_globally(cx));
	out->has_global_lock = true;
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		TRY(lock_file(cx, table));
		out->files[table].locked = true;
		TRY(read_file(cx, table, &out->files[table]));
	}
	return 0;
}

int accounts_read(struct context *cx, struct accounts *out)
{
	*out = (struct accounts){.cx = cx};
	for (enum table table = 0; table < TABLE_COUNT; table++)
		TRY(read_file(cx, table, &out->files[table]));
	return 0;
}

static int save_file(struct context *cx, enum table table, struct account_file *file)
{
	struct text text = {.cx = cx};

	text_reserve(&text, file->original.length);
	for (size_t i = 0; i < file->lines.count; i++) {
		text_add(&text, file->lines.items[i]);
		text_add(&text, "\n");
	}
	NEED(text_end(&text));
	if (!file->exists || same(text.bytes, file->original.bytes))
		return 0;
	TRY(file_replace(cx, names[table].backup, file->original, file->access));
	file->original = content_of(text.bytes);
	TRY(file_replace(cx, names[table].path, file->original, file->access));
	return 1;
}

/* nscd notices the new files by itself too, only later; so its failure is not ours. */
static void flush_name_cache(struct context *cx)
{
	static const char *const argv[] = {"/usr/sbin/nscd", "-i", "passwd", "-i", "group", NULL};

	if (access("/run/nscd/socket", F_OK) == 0 && spawn_checked(cx, argv) < 0)
		cx->error[0] = '\0';
}

int accounts_save(struct accounts *accounts)
{
	int changed = 0;

	for (enum table table = 0; table < TABLE_COUNT; table++) {
		int saved = save_file(accounts->cx, table, &accounts->files[table]);

		TRY(saved);
		changed |= saved;
	}
	if (changed)
		flush_name_cache(accounts->cx);
	return changed;
}

void accounts_close(struct accounts *accounts)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		if (accounts->files[table].locked)
			(void)unlink(names[table].lock);
	if (accounts->has_global_lock)
		(void)ulckpwdf();
	*accounts = (struct accounts){0};
}
