#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/os/file.h"
#include "useradm/localhostd/worker.h"

/* Silence is counted in our own ticks, so that a machine which has slept loses no connection. */
enum { MOST_SILENT_TICKS = 10, START_MS = 10000, MOST_SIGNS = 64 };

static struct worker {
	const struct worker_kind *kind;
	pid_t pid; /* 0 unless it runs */
	int channel;
	int silent_ticks;
	char description[MOST_DESCRIPTION];
} workers[] = {
	{.kind = &gateway_worker},
	{.kind = &publisher_worker},
};

static void forget(struct worker *worker)
{
	worker->pid = 0;
	close_fd(&worker->channel);
}

static void stop(struct worker *worker)
{
	if (!worker->pid)
		return;
	if (kill(worker->pid, SIGKILL) == 0)
		(void)TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
	forget(worker);
}

/* One that does not take it is replaced, and its successor gets it. */
static void send_description(struct worker *worker)
{
	if (worker->pid && worker->kind->describe &&
	    send(worker->channel, worker->description, strlen(worker->description) + 1,
		 MSG_DONTWAIT) < 0)
		stop(worker);
}

int workers_describe(struct context *cx, const struct project *project)
{
	for (struct worker *worker = workers; worker < workers + COUNT(workers); worker++) {
		const char *text = "";

		if (worker->kind->describe)
			TRY(worker->kind->describe(cx, project, &text));
		if (strlen(text) >= MOST_DESCRIPTION)
			return fail(cx, E2BIG, "the %s's settings are too long",
				    worker->kind->name);
		if (same(text, worker->description))
			continue;
		memcpy(worker->description, text, strlen(text) + 1);
		send_description(worker);
	}
	return 0;
}

static int start(struct context *cx, struct worker *worker, const struct namespace *namespace)
{
	char said[256] = "it ended";
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(cx, "cannot start the %s", worker->kind->name);

	SCOPED_FD ours = ends[0];
	SCOPED_FD theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(cx, "cannot start the %s", worker->kind->name);
	if (pid == 0)
		worker_run(worker->kind, namespace, theirs);
	close_fd(&theirs);
	worker->pid = pid;
	worker->channel = take_fd(&ours);
	worker->silent_ticks = 0;
	/* It has not read anything of the project's yet, so its words can be shown. */
	if (poll(&(struct pollfd){worker->channel, POLLIN, 0}, 1, START_MS) <= 0 ||
	    recv(worker->channel, said, sizeof(said) - 1, 0) <= 0 || *said) {
		stop(worker);
		return fail(cx, EIO, "the %s did not start: %s", worker->kind->name, said);
	}
	send_description(worker);
	return 0;
}

int workers_ensure(struct context *cx, const struct namespace *namespace)
{
	for (struct worker *worker = workers; worker < workers + COUNT(workers); worker++) {
		int status = 0;

		if (worker->pid && waitpid(worker->pid, &status, WNOHANG | WUNTRACED) > 0) {
			if (WIFSTOPPED(status))
				stop(worker);
			else
				forget(worker);
		}
		if (!worker->pid)
			TRY(start(cx, worker, namespace));
	}
	return 0;
}

void workers_tick(void)
{
	for (struct worker *worker = workers; worker < workers + COUNT(workers); worker++) {
		char sign = 0;

		if (!worker->pid)
			continue;
		worker->silent_ticks++;
		for (int i = 0; i < MOST_SIGNS && recv(worker->channel, &sign, 1, MSG_DONTWAIT) > 0;
		     i++)
			worker->silent_ticks = 0;
		if (worker->silent_ticks >= MOST_SILENT_TICKS)
			stop(worker);
	}
}

void workers_stop(void)
{
	for (struct worker *worker = workers; worker < workers + COUNT(workers); worker++)
		stop(worker);
}
