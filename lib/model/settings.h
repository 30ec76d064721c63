/* The table of a project's settings.
 *
 * sudo and PAM link this, so a row holds only the key that a profile has for it. All the rest of a
 * setting is its `KEY_setting` in useradm/settings/. CONTRIBUTING.md shows how to add one.
 */
#pragma once

/* In the order in which a profile lists them. */
#define SETTINGS(ROW) \
	ROW(SETTING_NETWORK, network) \
	ROW(SETTING_HOST_USER, host_user) \
	ROW(SETTING_EXPIRES, expires) \
	ROW(SETTING_MAX_SESSIONS, max_sessions) \
	ROW(SETTING_MAX_PROCESSES, max_processes) \
	ROW(SETTING_MEMORY, memory) \
	ROW(SETTING_CPU, cpu) \
	ROW(SETTING_DISK, disk) \
	ROW(SETTING_MAX_PUSH, max_push) \
	ROW(SETTING_CONTAINERS, containers) \
	ROW(SETTING_UMASK, umask) \
	ROW(SETTING_LOCALHOST, localhost)

/* A project's list of settings also holds its variables, each as env.KEY=VALUE. */
#define VARIABLE_PREFIX "env."
/* And, once it has had containers, the first id of its range. No profile has that. */
#define SUBIDS_KEY "subids"

#define SETTING_CONSTANT(constant, key) constant,
enum setting { SETTINGS(SETTING_CONSTANT) SETTING_COUNT };

extern const char *const setting_keys[SETTING_COUNT];
