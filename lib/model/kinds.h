/* The table of grant kinds.
 *
 * sudo and PAM link this, so a row holds only a name and what they must know. All the rest of a
 * kind is its `NAME_rules` in useradm/grants/. CONTRIBUTING.md shows how to add one.
 */
#pragma once

#include <stdbool.h>

enum {
	THROUGH_SUDO = 1 << 0, /* it allows commands, which reach us through sudo */
	BY_OWN_GUARD = 1 << 1, /* the stock guard of the kind's name says which commands */
	BY_NETD = 1 << 2,      /* netd puts it in force */
};

/* In the order in which the help, `status` and a profile list them. */
#define KINDS(ROW) \
	ROW(KIND_RUN, run, THROUGH_SUDO) \
	ROW(KIND_APT, apt, THROUGH_SUDO | BY_OWN_GUARD) \
	ROW(KIND_SERVICE, service, THROUGH_SUDO | BY_OWN_GUARD) \
	ROW(KIND_GUARD, guard, THROUGH_SUDO) \
	ROW(KIND_LOGIN, login, 0) \
	ROW(KIND_MOUNT, mount, 0) \
	ROW(KIND_TOOL, tool, 0) \
	ROW(KIND_DEVICE, device, 0) \
	ROW(KIND_SHADOW, shadow, THROUGH_SUDO) \
	ROW(KIND_PUSH, push, THROUGH_SUDO) \
	ROW(KIND_REPO, repo, 0) \
	ROW(KIND_NET, net, BY_NETD) \
	ROW(KIND_PORT, port, 0) \
	ROW(KIND_API, api, BY_NETD)

/* The one `device` grant that is no path. */
#define GPU_PRESET "@gpu"

#define KIND_CONSTANT(constant, name, flags) constant,
enum kind { KINDS(KIND_CONSTANT) KIND_COUNT };

extern const char *const kind_names[KIND_COUNT];
extern const unsigned kind_flags[KIND_COUNT];

static inline bool kind_is_command(enum kind kind)
{
	return kind_flags[kind] & THROUGH_SUDO;
}

static inline bool kind_has_own_guard(enum kind kind)
{
	return kind_flags[kind] & BY_OWN_GUARD;
}

static inline bool kind_is_for_netd(enum kind kind)
{
	return kind_flags[kind] & BY_NETD;
}
