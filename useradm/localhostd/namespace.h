/* A project's network namespace, and the sockets in it that the gateway needs.
 *
 * It belongs to the first user namespace, so the project has no capability in it. */
#pragma once

#include <sys/types.h>

#include "lib/base/words.h"

/* IPv4, then IPv6. */
enum { FAMILY_COUNT = 2 };

/* What the rules do with a packet that the gateway sends in. Its mark is one more. */
enum outcome {
	OUTCOME_DELIVER,
	OUTCOME_CONNECTED,
	OUTCOME_REFUSED,
	OUTCOME_NO_ROUTE,
	OUTCOME_NO_HOST,
	OUTCOME_PROHIBITED,
	OUTCOME_COUNT
};

/* The sockets of a family that the kernel lacks are -1. */
struct namespace
{
	uid_t uid;
	int fd;
	ino_t proc_inode; /* of /proc/PID/net/dev, for a process in it */
	int packets;
	int missed_calls[2]; /* a pipe of port numbers, from the gateway to localhostd */
	int listeners[FAMILY_COUNT];
	int injectors[FAMILY_COUNT][OUTCOME_COUNT];
	struct nft_ctx *nft;
};

/* Takes over the namespace that is bound at `pin`, or makes one and binds it there. Without a pin,
 * it only makes one. After a failure the process must end, as it may be left inside. */
CHECKED int namespace_open(struct context *cx, const char *pin, struct namespace *out);
CHECKED int namespace_run_rules(struct context *cx, const struct namespace *namespace,
				const char *commands);
/* Whether a process is in it. */
bool namespace_has_processes(const struct namespace *namespace);
