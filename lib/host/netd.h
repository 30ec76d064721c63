/* Talking to netd, the one process that holds the network rules to the state.
 *
 * It brings them up to date before it answers, so an answer is never stale.
 */
#pragma once

#include "lib/base/document.h"

/* netd keeps a copy of resolv.conf for sessions to mount. */
#define RESOLVER_FILE "/etc/resolv.conf"
#define NETD_RESOLVER_COPY NETD_DIR "/resolv.conf"

#define NETD_SYNC "sync"
/* The same, from the process that started it. */
#define NETD_START "start"
/* Adds "blocked", an object from a uid to its count of packets. */
#define NETD_COUNT "count"
/* Removes the rules and the tunnel, and ends. */
#define NETD_DOWN "down"

/* With this, the program only prints the uids of other installations' projects, one on a line. */
#define NETD_NEIGHBOURS_OPTION "--neighbours"

/* Engines run with ids from this to 65533, which neither Debian nor systemd gives out. */
enum { FIRST_ENGINE_ID = 65520 };

/* The audit's probes are evaluated like any traffic, but are kept out of the projects' logs:
 * sockets of this gid, which no account may have (also in rules.nft), and refusals of this name. */
enum { PROBE_GID = 65535 };
#define AUDIT_NAME "useradm-audit.invalid"

/* With a project's name and uid. The answer's "yielded" is an object with such uids as keys. */
#define UID_IS_TAKEN \
	"%s's uid %u is also a project's in another distribution on this kernel, whose rules " \
	"came first. Run 'sudo useradm net down' there, or if it has stopped, " \
	"'wsl.exe --shutdown'. To run both at once, add one of the projects again with " \
	"another --uid"

struct netd_answer {
	bool is_available;   /* whether nftables answers at all */
	const char *failure; /* why the rules are not in force, or NULL */
	const char *trouble; /* why an engine or the tunnel is not running, or NULL */
	json_t *object;
};

/* Fails with -ECONNREFUSED if no netd runs. */
CHECKED int netd_ask(struct context *cx, const char *question, struct netd_answer *out);
/* The same, but starts one if need be. */
CHECKED int netd_ensure(struct context *cx, const char *question, struct netd_answer *out);

/* What netd checks a question against: this version and this network namespace. */
CHECKED int netd_greeting(struct context *cx, const char **out);
/* A connected stream socket that gives up after some seconds. */
CHECKED int socket_connect(struct context *cx, const char *path, int seconds);
/* Sends the question, closes that direction, and reads all that comes. */
CHECKED int socket_exchange(struct context *cx, int fd, struct content question,
			    struct content *out);
