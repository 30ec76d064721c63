/* Starts netd, and returns once it has put the rules in force or found that it cannot. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/host/netd.h"
#include "lib/os/run.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/background.h"
#include "useradm/netd/neighbours.h"
#include "useradm/netd/netd.h"

static int run_daemon(struct context *cx, int listener)
{
	struct netd *netd = allocate(cx, 1, sizeof(*netd));

	NEED(netd);
	netd->cx = cx;
	netd->listener = listener;
	TRY(shed_inheritance(cx));
	netd_open(netd);

	int result = netd_serve(netd);

	/* The next netd needs their ports. The table useradm stays, and keeps projects in. */
	for (size_t i = 0; i < ENGINE_SLOTS; i++)
		engine_stop(&netd->engines[i]);
	parser_stop(&netd->parser);
	return result;
}

static int open_lock(struct context *cx)
{
	SCOPED_FD run = directory_ensure(cx, AT_FDCWD, RUN_DIR, 0700);

	TRY(run);

	SCOPED_FD directory = directory_ensure(cx, AT_FDCWD, NETD_DIR, 0700);

	TRY(directory);
	return take_fd(&directory);
}

/* One that cannot use nftables ends after its first answer, which is left for whoever asked for it.
 */
static int await_rules(struct context *cx)
{
	struct netd_answer answer;

	TRY(netd_ask(cx, NETD_START, &answer));
	if (answer.failure || answer.trouble)
		(void)fprintf(stderr, "useradm: %s\n",
			      answer.failure ? answer.failure : answer.trouble);
	return 0;
}

/* The lock is held until the process is quite gone, and with it the table that its socket owns. */
static int launch(struct context *cx)
{
	int lock = open_lock(cx);

	TRY(lock);
	if (sodium_init() < 0)
		return fail(cx, EIO, "libsodium did not start");
	if (flock(lock, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? 0 : fail_errno(cx, "cannot lock " NETD_DIR);

	SCOPED_FD listener = socket_listen(cx, NETD_SOCKET);

	TRY(listener);

	pid_t pid = fork();

	if (pid < 0)
		return fail_errno(cx, "cannot start netd");
	if (pid == 0)
		return run_daemon(cx, listener);
	close_fd(&listener);
	close_fd(&lock);

	const char *text = format(cx, "%d\n", pid);

	NEED(text);
	TRY(file_replace(cx, NETD_PID_FILE, content_of(text), (struct access){.mode = 0600}));
	return await_rules(cx);
}

/* For add-project, which must not give them out. It needs no running netd, and takes no slot. */
static int print_neighbours(struct context *cx)
{
	enum tenant tenants[SLOT_COUNT];
	struct rules rules = {0};
	struct words uids = {0};

	TRY(rules_open(cx, &rules));
	TRY(slots_read(cx, &rules, tenants));
	for (int number = 0; number < SLOT_COUNT; number++)
		if (tenants[number] == TENANT_OTHER)
			TRY(slot_uids(cx, &rules, number, &uids));

	const char *text = joined(cx, uids, "\n");

	NEED(text);
	return file_write_all(cx, STDOUT_FILENO, "the uids", content_of(text));
}

int main(int argc, char **argv)
{
	SCOPED_CONTEXT cx = {0};
	bool only_prints = argc == 2 && same(argv[1], NETD_NEIGHBOURS_OPTION);

	umask(077);
	if ((only_prints ? print_neighbours(&cx) : launch(&cx)) == 0)
		return EXIT_SUCCESS;
	print_failure(&cx);
	return EXIT_FAILURE;
}
