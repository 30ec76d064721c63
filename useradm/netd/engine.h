/* A program that netd runs without privilege, and that ends with it.
 *
 * netd reads its output only until it has started. What follows tells of projects' traffic, and is
 * for the parser.
 */
#pragma once

#include "lib/os/file.h"
#include "useradm/netd/users.h"

enum { DIGEST_SIZE = 16, ENGINE_LINE = 1024, MOST_PASSED = 6 };

struct digest {
	unsigned char bytes[DIGEST_SIZE];
};

/* For health.c. */
struct health {
	int question; /* a socket, or -1 between questions */
	int quiet_ticks;
	int silent_ticks;
	bool has_answered;
};

struct engine {
	const char *name;
	const char *control; /* the path of its control socket, or NULL */

	pid_t pid; /* 0 while it does not run */
	int output;
	struct digest recipe;
	struct digest entries; /* what its maps hold */
	struct digest files;   /* what it read only as it started, or was last told to */
	struct health health;
	unsigned hangs; /* how often it was replaced for that */
	bool has_started;
	bool is_attached; /* the parser has its output */
	bool has_ended;	  /* by itself, or because it hung */
	char line[ENGINE_LINE];
	size_t filled;
	char complaint[ENGINE_LINE]; /* the first that it made */
};

struct recipe {
	struct words argv;
	const char *input;
	const char *stamp; /* whatever else it must start anew for */
	struct account user;
	bool binds_low_ports;
	/* Descriptors that it finds from 3 on, 0 for none. A control socket takes the first. */
	int passed[MOST_PASSED];
	struct words environment; /* only PATH, if empty */
	/* Runs in the child, once it has given up root. May be NULL. */
	int (*prepare)(struct context *cx);
};

/* Starts it, unless it runs by this recipe already. Returns 1 if it did. */
CHECKED int engine_ensure(struct context *cx, struct engine *engine, const struct recipe *recipe);
void engine_stop(struct engine *engine);
/* Reads what it has printed, unless it has started. */
void engine_read_start(struct engine *engine);
/* Stops it, to be started again. */
void engine_stop_hung(struct engine *engine);
/* Notices if it has ended, or has been stopped by a signal. */
void engine_check(struct engine *engine);
/* Stops it, and fails with what it complained of. */
CHECKED int engine_blame(struct context *cx, struct engine *engine);

/* Returns whether the lines differ from those that the digest was of, and makes it theirs. */
bool digest_update(struct digest *digest, struct words lines);
/* Changes when any of the files does. */
CHECKED const char *files_stamp(struct context *cx, struct words paths);
/* A socket that only root can connect to. */
CHECKED int socket_listen(struct context *cx, const char *path);
