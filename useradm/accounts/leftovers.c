#include "useradm/accounts/leftovers.h"

#include <stdlib.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "lib/base/locations.h"
#include "lib/host/slice.h"
#include "lib/host/systemd.h"
#include "lib/os/tree.h"
#include "useradm/accounts/home.h"
#include "useradm/util/chroot.h"

/* Closes the directory. */
static int delete_owned(struct context *cx, int opened, uid_t uid)
{
	SCOPED_FD directory = opened;
	struct words names = {0};

	if (directory >= 0)
		TRY(directory_list(cx, directory, ".", &names));
	for (size_t i = 0; i < names.count; i++) {
		struct stat status;

		if (fstatat(directory, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    id_belongs_to(status.st_uid, uid))
			TRY(tree_delete(cx, directory, names.items[i]));
	}
	return 0;
}

/* Message queues exist whether or not /dev/mqueue is mounted. */
static int open_message_queues(void)
{
	SCOPED_FD system = fsopen("mqueue", FSOPEN_CLOEXEC);

	if (system < 0 || fsconfig(system, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return open("/dev/mqueue", DIRECTORY_FLAGS);
	return fsmount(system, FSMOUNT_CLOEXEC, 0);
}

static int remove_segment(int id)
{
	return shmctl(id, IPC_RMID, NULL);
}

static int remove_queue(int id)
{
	return msgctl(id, IPC_RMID, NULL);
}

static int remove_semaphores(int id)
{
	return semctl(id, 0, IPC_RMID);
}

/* By creator, since an object's owner can be changed at will. */
static int delete_system_v(struct context *cx, uid_t uid)
{
	static const struct {
		const char *path;
		size_t creator_column;
		int (*remove)(int id);
	} tables[] = {{"/proc/sysvipc/shm", 9, remove_segment},
		      {"/proc/sysvipc/msg", 9, remove_queue},
		      {"/proc/sysvipc/sem", 6, remove_semaphores}};

	for (size_t i = 0; i < COUNT(tables); i++) {
		struct content content = {0};
		int result = file_read_at(cx, AT_FDCWD, tables[i].path, (size_t)64 * MIB, &content);

		if (result != -ENOENT)
			TRY(result);
		for (const char *line; (line = strsep(&content.bytes, "\n"));) {
			struct words columns = {0};

			TRY(words_split(cx, line, " ", &columns));
			if (columns.count > tables[i].creator_column &&
			    id_belongs_to((id_t)strtoul(columns.items[tables[i].creator_column],
							NULL, 10),
					  uid) &&
			    tables[i].remove((int)strtol(columns.items[1], NULL, 10)) < 0 &&
			    errno != EINVAL)
				return fail_errno(cx, "cannot remove an object in %s",
						  tables[i].path);
		}
	}
	return 0;
}

int delete_uid_directory(struct context *cx, const char *base, uid_t uid)
{
	SCOPED_FD parent = open(base, DIRECTORY_FLAGS);

	if (parent < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0
							   : fail_errno(cx, "cannot open %s", base);
	return tree_delete(cx, parent, format(cx, "%u", uid));
}

/* Ours, and those that logind starts for a user who lingers. A granted command may run to its end,
 * and its slice goes with it. */
static int delete_units(struct context *cx, uid_t uid)
{
	const char *const units[] = {
		format(cx, SLICE_NAME, uid), format(cx, "user@%u.service", uid),
		format(cx, "user-runtime-dir@%u.service", uid), format(cx, "user-%u.slice", uid)};
	struct systemd *systemd = NULL;

	/* su and its kin are root's, and so still there, frozen, if the project was disabled. */
	TRY(slice_thaw(cx, uid));
	TRY(systemd_connect(cx, &systemd));
	for (size_t i = 0; i < COUNT(units); i++) {
		NEED(units[i]);
		TRY(systemd_stop(systemd, units[i]));
	}

	SCOPED_FD settings = open("/run/systemd/system.control", DIRECTORY_FLAGS);

	return settings < 0 ? 0 : tree_delete(cx, settings, format(cx, SLICE_NAME ".d", uid));
}

int leftovers_delete(struct context *cx, const struct project *project)
{
	static const char *const by_name[] = {"/var/spool/cron/crontabs", "/var/lib/systemd/linger",
					      "/var/mail"};
	static const char *const by_owner[] = {"/tmp",	    "/var/tmp",	  "/dev/shm",
					       "/run/lock", "/var/crash", "/var/spool/cron/atjobs"};
	static const char *const by_uid[] = {"/run/user", SHM_DIR, RUN_DIR, DEVICE_NODE_DIR,
					     REQUEST_DIR};

	for (size_t i = 0; i < COUNT(by_name); i++)
		TRY(file_remove(cx, AT_FDCWD, format(cx, "%s/%s", by_name[i], project->user)));
	/* From a chroot, the rest may be the machine's outside, where the uid is another's. */
	if (is_chrooted())
		return delete_uid_directory(cx, REQUEST_DIR, project->uid);
	if (slices_exist())
		TRY(delete_units(cx, project->uid));
	for (size_t i = 0; i < COUNT(by_owner); i++)
		TRY(delete_owned(cx, open(by_owner[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC),
				 project->uid));
	TRY(delete_owned(cx, open_message_queues(), project->uid));
	TRY(delete_system_v(cx, project->uid));
	TRY(unmount_within(cx, format(cx, "/run/user/%u", project->uid)));
	TRY(unmount_within(cx, format(cx, RUN_DIR "/%u", project->uid)));
	for (size_t i = 0; i < COUNT(by_uid); i++)
		TRY(delete_uid_directory(cx, by_uid[i], project->uid));
	return 0;
}
