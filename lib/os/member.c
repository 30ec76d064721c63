#include "lib/os/member.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/locations.h"

bool uid_is_marked(uid_t uid)
{
	char path[sizeof(MARKER_DIR) + 16];
	struct stat status;

	if (uid == 0)
		return false;
	(void)snprintf(path, sizeof(path), MARKER_DIR "/%u", uid);
	return lstat(path, &status) == 0;
}

uid_t subid_owner(id_t id)
{
	char path[sizeof(SUBID_DIR) + 16];
	char marker[32] = "";

	if (!subid_block(id))
		return 0;
	(void)snprintf(path, sizeof(path), SUBID_DIR "/%u", subid_block(id));
	if (readlink(path, marker, sizeof(marker) - 1) < 0)
		return 0;
	return (uid_t)strtoul(basename(marker), NULL, 10);
}

bool uid_is_held(uid_t uid)
{
	char path[sizeof(MARKER_DIR RUN_DIR RUN_HELD) + 16];
	struct stat status;

	(void)snprintf(path, sizeof(path), MARKER_DIR "/%u", uid);
	if (lstat(path, &status) == 0 && (status.st_mode & S_ISVTX))
		return true;
	(void)snprintf(path, sizeof(path), RUN_DIR "/%u/" RUN_HELD, uid);
	return lstat(path, &status) == 0;
}

/* NSS would also answer for LDAP. If the file cannot be read, the answer is yes. */
static bool is_local_user(const char *name)
{
	FILE *passwd = fopen("/etc/passwd", "re");
	size_t length = strlen(name);
	char *line = NULL;
	size_t room = 0;
	bool found = false;

	if (!passwd)
		return true;
	while (!found && getline(&line, &room, passwd) > 0)
		found = strncmp(line, name, length) == 0 && line[length] == ':';
	found = found || !feof(passwd);
	free(line);
	(void)fclose(passwd);
	return found;
}

bool has_project_prefix(const char *name)
{
	return strncmp(name, USER_PREFIX, strlen(USER_PREFIX)) == 0;
}

bool is_project_user_name(const char *name)
{
	return has_project_prefix(name) && is_local_user(name);
}

bool is_project_user(const char *name, uid_t uid)
{
	return uid != 0 && (id_is_projects(uid) || is_project_user_name(name));
}
