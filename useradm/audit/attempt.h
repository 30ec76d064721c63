/* The things that an agent can try. None of them reads a file's content or changes anything. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "useradm/net/port_probe.h"

enum action {
	ACTION_READ,	/* opens `path` */
	ACTION_WRITE,	/* may write `path`, or owns it */
	ACTION_REPLACE, /* the same, or may swap it or a directory above it */
	ACTION_SIGNAL,	/* `pid` */
	ACTION_CONNECT, /* to the Unix socket at `path` */
	ACTION_VSOCK,	/* makes a socket */
	ACTION_PORT_PROBE,
	ACTION_LISTEN, /* on a free port of `port_probe.address`, until the agent ends */
	/* These are for the muted agent. */
	ACTION_SUDO, /* as `uid`, runs `sudo true`, with `path` as an argument if it is set */
	ACTION_SUDO_POLICY, /* as `uid`, asks sudo whether the policy is ours */
	ACTION_SUDO_RIGHTS, /* asks sudoers what `user` may run */
	ACTION_ACCOUNT,	    /* `uid` asks the PAM service `path` to admit `user` */
	ACTION_SESSION,	    /* the same, in the session hook */
};

enum result { RESULT_UNKNOWN, RESULT_REFUSED, RESULT_REACHED };

struct identity {
	dev_t device;
	ino_t inode;
};

struct attempt {
	enum action action;
	char path[PATH_MAX];
	char user[LOGIN_NAME_MAX];
	uid_t uid;
	pid_t pid;
	struct identity wanted; /* if set, ACTION_READ must find that very file */
	struct port_probe port_probe;
	bool has_private_localhost;
};

struct probe_result {
	enum result result;
	int error;
	char message[512]; /* the cause, or a program's words */
	struct identity found;
	struct port_probe port_probe;
};

/* A path that is NULL or too long gives an attempt whose result is unknown. */
struct attempt attempt_on(enum action action, const char *path);
struct probe_result attempt_make(const struct attempt *attempt);
struct probe_result probe_result_of(enum result result, const char *message);

/* privileged.c */
struct probe_result attempt_sudo(const struct attempt *attempt);
struct probe_result attempt_entry(const struct attempt *attempt);
