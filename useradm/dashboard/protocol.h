/* All that passes between `useradm dashboard`, its sources, and the program that draws.
 *
 * That program reads what projects have written, so root trusts nothing that it sends. An order is
 * a key from a fixed list, and the names of what the key was aimed at.
 */
#pragma once

#include "lib/base/locations.h"
#include "lib/base/words.h"

#define SCREEN_FILE LIBEXEC_DIR "/dashboard"
#define SCREEN_USER "useradm-screen"
/* With this, the program only undoes what a killed one did to the terminal. */
#define SCREEN_RESET_OPTION "--reset"

/* Each source is a process, so that a slow one holds up no other. It is asked with a line, and
 * answers with a line of JSON that has "cost", in microseconds of processor time, and perhaps
 * "error". The first four tell what is new. Asked with any word rather than an empty line, they
 * also look where they expect nothing. */
enum source_id {
	SOURCE_PROJECTS, /* "projects": by name, a row, or null for one that is gone */
	SOURCE_REQUESTS, /* "requests": by uid, all that now wait */
	SOURCE_LOG,	 /* "records", oldest first */
	SOURCE_CALLS,	 /* "calls": by a row's "tag", a number */
	/* These are asked with a project's name. They give "value", unless it has none. */
	SOURCE_DISK,
	SOURCE_CHANGES,
	SOURCE_COUNT,
};

/* The descriptors that the program starts with: a SOCK_SEQPACKET to root, then a stream a source.
 */
enum { SCREEN_CONTROL_FD = 3, SCREEN_FIRST_SOURCE_FD = 4 };

enum { KEPT_RECORDS = 500, NAME_SIZE = 65 };

/* A flood of requests rings no more often. */
enum { BELL_MS = 2000 };

enum action {
	ACTION_ONCE,
	ACTION_HOUR,
	ACTION_ALWAYS,
	ACTION_DENY,
	ACTION_ATTACH,
	ACTION_DIFF,
	ACTION_STOP,
	ACTION_DISABLE,
	ACTION_ENABLE,
	ACTION_SUSPEND, /* the answer to NOTICE_LEAVE */
	ACTION_COUNT,
};

enum { ANSWER_KEYS = ACTION_DENY + 1 };

struct screen_order {
	uint32_t action;
	char project[NAME_SIZE];
	char subject[NAME_SIZE]; /* a request's id, a task, or nothing */
	char digest[NAME_SIZE];	 /* of the request as it was shown */
};

enum notice_type {
	NOTICE_STARTED,
	NOTICE_ENDED,
	NOTICE_RESIZED,
	NOTICE_LEAVE,  /* give the terminal up */
	NOTICE_RETURN, /* take it again */
};

struct notice {
	uint32_t type;
	int32_t status;
	char line[256]; /* as an owner would type it */
	char output[4 * KIB];
};

static inline bool is_answer(enum action action)
{
	return action <= ACTION_DENY;
}

static inline bool needs_terminal(enum action action)
{
	return action == ACTION_ATTACH || action == ACTION_DIFF;
}
