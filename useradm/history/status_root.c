/* The part of `useradm status` that runs as root, on a project's call too.
 *
 * The plugin lets a project pass no argument but --json or --recent, and names the caller itself.
 * Root reads the state, opens the logs, and copies the requests' bytes. It parses neither logs nor
 * requests, which hold the project's words: status.c does, after root is given up for good.
 */
#include <stdlib.h>
#include <sys/file.h>

#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "lib/os/lock.h"
#include "lib/os/member.h"
#include "lib/store/approval.h"
#include "lib/store/log.h"
#include "lib/store/state.h"
#include "useradm/accounts/describe.h"
#include "useradm/history/status.h"
#include "useradm/util/unprivileged.h"

enum { LOCK_SECONDS = 10, MOST_AT_ONCE = 8 };

/* Each call takes netd's time, and then a process of nobody's for as long as the project leaves
 * its output unread. So a project has a few turns. Returns the one that we hold. */
static int take_turn(struct context *cx, uid_t uid)
{
	SCOPED_FD dir = directory_in_run(cx, uid, "status");

	TRY(dir);
	for (int tries = 0;; tries++) {
		const char *name = format(cx, "%d", (getpid() + tries) % MOST_AT_ONCE);

		NEED(name);

		SCOPED_FD turn = openat(dir, name, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

		if (turn < 0)
			return fail_errno(cx, "cannot take a turn in " RUN_DIR);
		if (flock(turn, LOCK_EX | LOCK_NB) == 0)
			return take_fd(&turn);
		if (tries < MOST_AT_ONCE)
			continue;
		if (lock_within(cx, turn, "the turn", LOCK_SECONDS) < 0)
			return fail(cx, EBUSY,
				    "%d calls of 'useradm status' are under way in this project, "
				    "which is the most at once; end them, or read their output",
				    MOST_AT_ONCE);
		return take_fd(&turn);
	}
}

static int copy_requests(struct context *cx, uid_t uid, struct status_sources *out)
{
	SCOPED_FD dir = directory_for_uid(cx, REQUEST_DIR, uid);
	struct words names = {0};

	TRY(dir);
	TRY(lock_within(cx, dir, "the queue of requests", LOCK_SECONDS));
	TRY(directory_list(cx, dir, ".", &names));
	NEED(out->requests = allocate(cx, names.count, sizeof(*out->requests)));
	NEED(out->request_times = allocate(cx, names.count, sizeof(*out->request_times)));
	for (size_t i = 0; i < names.count; i++) {
		struct stat status;

		if (strlen(names.items[i]) != APPROVAL_ID_LENGTH)
			continue;
		TRY(file_read_at(cx, dir, names.items[i], MIB,
				 &out->requests[out->request_ids.count]));
		if (fstatat(dir, names.items[i], &status, 0) < 0)
			return fail_errno(cx, "cannot examine the request %s", names.items[i]);
		out->request_times[out->request_ids.count] = status.st_mtim;
		TRY(words_add(cx, &out->request_ids, names.items[i]));
	}
	return 0;
}

static void close_sources(struct status_sources *sources)
{
	log_files_close(&sources->refusals);
	egress_close(&sources->egress);
}

int verb_status(struct invocation *in)
{
	__attribute__((cleanup(close_sources))) struct status_sources sources = {0};
	const char *name = getenv("USERADM_CALLER");
	struct context *cx = in->cx;
	struct policy policy;

	if (has_option(in, OPTION_HOOK))
		return status_hook(in);
	if (has_option(in, OPTION_WAIT))
		return status_wait(in);
	if (has_option(in, OPTION_TIMEOUT))
		return fail_usage(cx, "--timeout goes with --wait");
	if (geteuid() != 0)
		return status_ask_through_sudo(in);
	if (!name && !(name = optional_operand(in, 0)))
		return fail_usage(cx, "outside a session, name the project: useradm status NAME");
	TRY(policy_load(cx, (struct lookup){.name = name}, &policy));
	/* An owner's call needs no turn. A project's is held until the output has been flushed. */
	if (getenv("USERADM_CALLER"))
		TRY(take_turn(cx, policy.project.uid));
	sources.project = policy.project;
	TRY(log_files_open(cx, policy.project.uid, LOG_NOISE, &sources.refusals));
	sources.blocked_counts = egress_counts(cx);
	TRY(copy_requests(cx, policy.project.uid, &sources));
	TRY(egress_open(cx, policy.project.uid, &sources.egress));
	/* A rating starts from an owner's grant, and looks where only root can. */
	if (has_option(in, OPTION_JSON))
		TRY(project_describe_rated(&(struct ratings){cx, .shared = policy.shared},
					   &policy.project, &sources.description));
	TRY(become_nobody(cx));
	if (has_option(in, OPTION_RECENT))
		return recent_print(cx, &sources);
	return status_print(cx, &sources);
}
