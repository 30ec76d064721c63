#include "useradm/accounts/processes.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/os/file.h"
#include "lib/os/subid.h"
#include "useradm/accounts/range_claim.h"

enum { ROUNDS = 200, PAUSE_MS = 25, HIGHEST_PRIORITY = -20 };
enum { CHASE_MS = 400, UNBORN_PIDS = 32 };

/* No process has this uid. 65535 will not do, as the relays of apt's output have that. */
#define NO_USER ((uid_t)-3)

static const char *field(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? line + strlen(label) : "";
}

/* The two uids that kill(2) goes by. */
struct ids {
	uid_t real;
	uid_t saved;
};

static struct ids ids_of(const char *status)
{
	char *rest = NULL;
	uid_t real = (uid_t)strtoul(field(status, "\nUid:\t"), &rest, 10);

	(void)strtoul(rest, &rest, 10);
	return (struct ids){real, (uid_t)strtoul(rest, NULL, 10)};
}

static char state_of(const char *status)
{
	return *field(status, "\nState:\t");
}

/* One that waits on a disk (D) stops as soon as it is back. */
static bool is_awake(const char *status)
{
	return state_of(status) == 'R' || state_of(status) == 'S';
}

/* A zombie leader may still have threads. */
static bool has_ended(const char *status)
{
	return state_of(status) == 'Z' && strtoul(field(status, "\nThreads:\t"), NULL, 10) <= 1;
}

static bool is_wanted(const char *status, uid_t uid, bool awake_only)
{
	struct ids ids = ids_of(status);

	if (!id_belongs_to(ids.real, uid) && !id_belongs_to(ids.saved, uid))
		return false;
	return awake_only ? is_awake(status) : !has_ended(status);
}

/* NULL if the name in /proc is no process's, or no longer. */
static const char *read_status(struct context *cx, const char *pid)
{
	const char *path =
		is_spelled(pid, DIGITS, DIGITS) ? format(cx, "/proc/%s/status", pid) : NULL;
	struct content status;

	return path && file_read_at(cx, AT_FDCWD, path, MIB, &status) == 0 ? status.bytes : NULL;
}

static const char *status_of(struct context *cx, pid_t pid)
{
	const char *name = format(cx, "%d", pid);

	return name ? read_status(cx, name) : NULL;
}

bool process_belongs_to(pid_t pid, uid_t uid)
{
	SCOPED_CONTEXT cx = {0};
	const char *status = status_of(&cx, pid);

	return status && is_wanted(status, uid, false);
}

bool process_is_untraced(pid_t pid)
{
	SCOPED_CONTEXT cx = {0};
	const char *status = status_of(&cx, pid);

	return status && starts_with(field(status, "\nTracerPid:\t"), "0\n");
}

int processes_list(struct context *cx, uid_t uid, bool awake_only, struct words *out)
{
	struct words pids = {0};

	TRY(directory_list(cx, AT_FDCWD, "/proc", &pids));
	for (size_t i = 0; i < pids.count; i++) {
		SCOPED_CONTEXT one = {0};
		const char *status = read_status(&one, pids.items[i]);

		if (!status || !is_wanted(status, uid, awake_only))
			continue;

		const char *name = field(status, "Name:\t");

		TRY(words_add(
			cx, out,
			format(cx, "%s (%.*s)", pids.items[i], (int)strcspn(name, "\n"), name)));
	}
	return 0;
}

int processes_uids(struct context *cx, struct index *out)
{
	struct words pids = {0};

	TRY(directory_list(cx, AT_FDCWD, "/proc", &pids));
	for (size_t i = 0; i < pids.count; i++) {
		SCOPED_CONTEXT one = {0};
		const char *status = read_status(&one, pids.items[i]);

		if (!status)
			continue;

		const char *line = field(status, "\nUid:\t");

		for (size_t length; (length = strspn(line, DIGITS)); line += length + 1) {
			uid_t owner = subid_owner((uid_t)strtoul(line, NULL, 10));

			TRY(index_add(
				cx, out,
				owner ? format(cx, "%u", owner) : copy_bytes(cx, line, length), 0));
		}
	}
	return 0;
}

/* The effective uid gives the right to signal the project, while only the other two would give it
 * the right to signal us. Root is kept as the saved one, as a way on to the next project. */
static bool signal_as_each(const uid_t *uids, size_t count, int number)
{
	for (size_t i = 0; i < count; i++) {
		if (uids[i] == 0)
			return false;
		/* A container may not map NO_USER. Our caller notices if we are then signalled. */
		if (setresuid(NO_USER, uids[i], 0) < 0 && setresuid(uids[i], uids[i], 0) < 0)
			return false;
		if ((kill(-1, number) < 0 && errno != ESRCH) || setresuid(0, 0, 0) < 0)
			return false;
	}
	return true;
}

struct chase {
	struct context *cx;
	struct index projects; /* the uids of those that have a range, in decimal */
	struct index caught;   /* "PID UID" */
	int number;
	int64_t deadline;
	bool needs_another_pass;
};

static bool is_chased(const struct chase *chase, uid_t id)
{
	char project[16];

	(void)snprintf(project, sizeof(project), "%u", subid_owner(id) ? subid_owner(id) : id);
	return index_find(&chase->projects, project);
}

static bool is_pending(const char *status, int number)
{
	return strtoull(field(status, "\nShdPnd:\t"), NULL, 16) >> (number - 1) & 1;
}

static bool lacks_signal(const char *status, int number)
{
	char state = state_of(status);
	bool is_stopped = state == 'T' || state == 't' || is_pending(status, SIGSTOP);

	if (number == SIGKILL)
		return !is_pending(status, SIGKILL);
	/* A leader that has ended does not show whether its threads are stopped. */
	return number == SIGSTOP ? !is_stopped : is_stopped || state == 'Z';
}

/* At once and to all with that uid, so that it also reaches a child that is just being born. */
static int catch_process(struct chase *chase, pid_t pid)
{
	SCOPED_CONTEXT cx = {0};
	const char *status = status_of(&cx, pid);

	if (!status || has_ended(status) || !lacks_signal(status, chase->number))
		return 0;

	struct ids ids = ids_of(status);
	uid_t uid = is_chased(chase, ids.real) ? ids.real : ids.saved;

	if (!is_chased(chase, uid))
		return 0;

	const char *key = format(chase->cx, "%d %u", pid, uid);

	NEED(key);
	/* One that stays and does not heed it is for our callers, whose listings show it. */
	if (index_find(&chase->caught, key))
		return 0;
	TRY(index_add(chase->cx, &chase->caught, key, 0));
	/* It may have taken another uid just now. */
	chase->needs_another_pass |= chase->number != SIGCONT;
	return signal_as_each(&uid, 1, chase->number) ? 0 : -EPERM;
}

static pid_t newest_pid(void)
{
	SCOPED_CONTEXT cx = {0};
	struct content load;

	if (file_read_at(&cx, AT_FDCWD, "/proc/loadavg", KIB, &load) < 0)
		return 0;

	const char *last = strrchr(load.bytes, ' ');

	return last ? listed_pid(last) : 0;
}

/* Looks at every process, and then at each pid given out meanwhile, until it has caught up. One
 * that ends before its turn leaves its children further on, so none gets by unseen. */
static int chase_once(struct chase *chase)
{
	SCOPED_CONTEXT cx = {0};
	struct words pids = {0};
	/* A pid is given out a moment before its process shows. */
	pid_t done = newest_pid() - UNBORN_PIDS;

	chase->needs_another_pass = false;
	TRY(directory_list(&cx, AT_FDCWD, "/proc", &pids));
	for (size_t i = 0; i < pids.count; i++)
		TRY(catch_process(chase, listed_pid(pids.items[i])));
	for (pid_t newest; (newest = newest_pid()) != done;) {
		/* The pids have wrapped around, or come too fast. */
		if (newest < done || clock_milliseconds() >= chase->deadline) {
			chase->needs_another_pass = true;
			break;
		}
		while (done < newest)
			TRY(catch_process(chase, ++done));
	}
	return 0;
}

/* A project's own signal reaches all that runs in its user namespaces. Outside them, setuid files
 * can give a process another subuid at each fork, and only that very uid can signal it. */
static int chase_ranges(struct context *cx, const uid_t *uids, size_t count, int number)
{
	struct chase chase = {cx, .number = number, .deadline = clock_milliseconds() + CHASE_MS};

	for (size_t i = 0; i < count; i++)
		if (range_of_uid(uids[i]))
			TRY(index_add(cx, &chase.projects, format(cx, "%u", uids[i]), 0));
	if (chase.projects.count == 0)
		return 0;
	do
		TRY(chase_once(&chase));
	while (chase.needs_another_pass && clock_milliseconds() < chase.deadline);
	return chase.needs_another_pass ? -EBUSY : 0;
}

/* kill(-1) as the user reaches all its processes at one instant, which no fork outruns. Two
 * commands' helpers can hit each other, so this returns 1 only if the helper saw it through. */
static int broadcast_once(struct context *cx, const uid_t *uids, size_t count, int number)
{
	uid_t uid = uids[0];
	int status = 0;

	if (uid == 0 || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
		return fail(cx, EINVAL, "cannot signal the processes of uid %u", uid);

	pid_t pid = fork();

	if (pid == 0)
		_exit(!signal_as_each(uids, count, number) ||
		      chase_ranges(cx, uids, count, number) < 0);
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, WUNTRACED)) < 0)
		return fail_errno(cx, "cannot signal the processes of uid %u", uid);
	if (WIFSTOPPED(status) &&
	    (kill(pid, SIGKILL) < 0 || TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0)) < 0))
		return fail_errno(cx, "cannot end a helper process");
	return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

/* For when the helper failed, or the machine has no room for it. */
static int signal_one_by_one(struct context *cx, uid_t uid, int number)
{
	struct words processes = {0};

	TRY(uid ? processes_list(cx, uid, false, &processes) : -EINVAL);
	for (size_t i = 0; i < processes.count; i++)
		if (kill(listed_pid(processes.items[i]), number) < 0 && errno != ESRCH)
			return fail_errno(cx, "cannot signal process %s", processes.items[i]);
	return 0;
}

int processes_signal_all(struct context *cx, const uid_t *uids, size_t count, int number)
{
	if (broadcast_once(cx, uids, count, number) <= 0)
		for (size_t i = 0; i < count; i++)
			TRY(signal_one_by_one(cx, uids[i], number));
	return 0;
}

int processes_signal(struct context *cx, uid_t uid, int number)
{
	return processes_signal_all(cx, &uid, 1, number);
}

static int broadcast(struct context *cx, uid_t uid, int number)
{
	struct words left = {0};

	for (int round = 0; round < ROUNDS; round++) {
		TRY(processes_signal(cx, uid, number));
		left = (struct words){0};
		if (number != SIGCONT)
			TRY(processes_list(cx, uid, number == SIGSTOP, &left));
		if (left.count == 0)
			return 0;
		if (clock_sleep(PAUSE_MS) < 0)
			break;
	}
	return fail(cx, EBUSY, "process %s does not heed SIG%s; try again",
		    left.count ? left.items[0] : "?", sigabbrev_np(number));
}

int processes_stop(struct context *cx, uid_t uid)
{
	return broadcast(cx, uid, SIGSTOP);
}

int processes_resume(struct context *cx, uid_t uid)
{
	return broadcast(cx, uid, SIGCONT);
}

int processes_end(struct context *cx, uid_t uid)
{
	return broadcast(cx, uid, SIGKILL);
}

/* One helper and one look at /proc serve all, but for those that turn out to have processes. */
int processes_end_all(struct context *cx, const uid_t *uids, size_t count)
{
	struct index busy = {0};
	int sent = count > 1 ? broadcast_once(cx, uids, count, SIGKILL) : 0;

	TRY(sent);
	if (sent)
		TRY(processes_uids(cx, &busy));
	for (size_t i = 0; i < count; i++) {
		const char *uid = format(cx, "%u", uids[i]);

		NEED(uid);
		if (!sent || index_find(&busy, uid) || range_of_uid(uids[i]))
			TRY(processes_end(cx, uids[i]));
	}
	return 0;
}

int hurry(void)
{
	int niceness = getpriority(PRIO_PROCESS, 0);

	(void)setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
	return niceness;
}

void hurry_end(int niceness)
{
	(void)setpriority(PRIO_PROCESS, 0, niceness);
}

/* Returns whether one was under way. Its helper's children end with it, and the dashboard counts
 * again later. */
static bool end_counts(struct words processes)
{
	bool has_found = false;

	for (size_t i = 0; i < processes.count; i++) {
		SCOPED_CONTEXT one = {0};
		pid_t pid = listed_pid(processes.items[i]);
		const char *status = status_of(&one, pid);

		if (status)
			status = status_of(&one, listed_pid(field(status, "\nPPid:\t")));
		if (status && starts_with(status, "Name:\t" COUNTER_NAME "\n") &&
		    starts_with(field(status, "\nUid:\t"), "0\t") && kill(pid, SIGKILL) == 0)
			has_found = true;
	}
	return has_found;
}

int processes_list_lasting(struct context *cx, uid_t uid, struct words *out)
{
	enum { TIMEOUT_MS = 1000 };
	int64_t deadline = clock_milliseconds() + TIMEOUT_MS;
	bool may_end = range_of_uid(uid);

	/* Twice at least, as a count may have ended by itself just after the first look. */
	for (int round = 0;; round++) {
		*out = (struct words){0};
		TRY(processes_list(cx, uid, false, out));
		if (out->count == 0 || (round && (!may_end || clock_milliseconds() >= deadline)))
			return 0;
		may_end = end_counts(*out) || may_end;
		(void)!clock_sleep(PAUSE_MS);
	}
}
