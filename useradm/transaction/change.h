/* A change to the state: lock, read, finish what a crash left, and write once. */
#pragma once

#include "lib/store/seal.h"
#include "lib/store/state.h"
#include "useradm/cli/cli.h"
#include "useradm/transaction/disks.h"
#include "useradm/transaction/pending.h"

#define SCOPED_CHANGE __attribute__((cleanup(change_end))) struct change
#define NO_CHANGE \
	{ \
		.lock = -1 \
	}

struct change {
	struct context *cx;
	const struct invocation *in;
	int lock;
	struct state state;
	struct project *project;
	const char *before; /* the project as it was found */
	struct project found;
	const char *network_before;
	struct words shared_before;
	/* What is left for change_finish(). */
	const char *network_for; /* as in struct pending */
	bool needs_rules;	 /* for this change, and not only for an earlier one */
	bool was_saved;
	struct project_list changed;
	struct disk_changes disks;
};

/* Takes the lock and reads nothing, for when the state may be damaged. */
CHECKED int change_lock(const struct invocation *in, struct change *out);
/* Also selects a project, unless `name` is NULL. */
CHECKED int change_begin(const struct invocation *in, const char *name, struct change *out);
/* Waits only that long for the lock, and selects nothing. */
CHECKED int change_begin_within(const struct invocation *in, int seconds, struct change *out);
/* For adding a project with no grants, which is quick beside thousands: all but the project of that
 * name may be outlines (see state_load_outlines()). It selects nothing. */
CHECKED int change_begin_adding(const struct invocation *in, const char *name, struct change *out);
/* For a verb that may call state_lock_pause(): runs it again while another change overtakes it. */
CHECKED int change_retrying(int (*attempt)(struct invocation *in, const void *data),
			    struct invocation *in, const void *data);
CHECKED int change_select(struct change *change, struct lookup lookup);
/* Saves and logs, and returns 1, if the selected project differs from what was found. */
CHECKED int change_commit(struct change *change);
/* For a verb that has saved the state by itself: takes the steps that it noted. */
CHECKED int change_follow_up(struct change *change, const struct pending *pending);
/* Lets go of the lock, and then does what can be slow: it waits for netd, and moves files to or
 * from a project's disk. */
CHECKED int change_finish(struct change *change);
/* Notes the command line in a project's log. The change has been made, so a failure only warns. */
void change_log(const struct change *change, const struct project *project);
void change_log_detail(const struct change *change, const struct project *project,
		       const char *detail);
/* Finishes, and prints the selected project if --json was given, and else the sentence. */
CHECKED int change_report(struct change *change, bool changed, const char *sentence);
/* Finishes, if that is still to do; a failure then only warns. */
void change_end(struct change *change);
/* A directory counts as writable by projects until the sessions that have it mounted have ended. */
CHECKED int note_released(struct context *cx, struct words shared_before, struct project *project);
