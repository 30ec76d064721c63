#include "useradm/dashboard/sources.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "lib/os/file.h"
#include "useradm/accounts/processes.h"

enum { SOCKET_FD = STDERR_FILENO + 1, MICROSECONDS = 1000 * 1000 };

static const struct {
	const char *process_name;
	int (*answer)(const struct source_call *call);
} sources[SOURCE_COUNT] = {
	[SOURCE_PROJECTS] = {"useradm-ps", gather_projects},
	[SOURCE_REQUESTS] = {"useradm-asks", gather_requests},
	[SOURCE_LOG] = {"useradm-records", gather_log},
	[SOURCE_CALLS] = {"useradm-calls", gather_calls},
	[SOURCE_DISK] = {"useradm-disk", gather_disk},
	[SOURCE_CHANGES] = {COUNTER_NAME, gather_changes},
};

bool state_has_changed(struct stat *known)
{
	struct stat now = {0};

	(void)stat(STATE_FILE, &now);

	bool is_same = now.st_ino == known->st_ino && now.st_size == known->st_size &&
		       !is_modified_after(&now, known) && !is_modified_after(known, &now);

	*known = now;
	return !is_same;
}

static int64_t processor_time(int whose)
{
	struct rusage usage = {0};

	(void)getrusage(whose, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * MICROSECONDS +
	       usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

static int answer_one(enum source_id id, const char *question)
{
	int64_t before = processor_time(RUSAGE_SELF) + processor_time(RUSAGE_CHILDREN);
	SCOPED_CONTEXT cx = {0};
	json_t *answer = json_object();

	TRY(document_keep(&cx, answer));
	if (sources[id].answer(&(struct source_call){&cx, question, answer}) < 0)
		TRY(document_set(&cx, answer, "error", document_string(&cx, cx.error)));

	int64_t after = processor_time(RUSAGE_SELF) + processor_time(RUSAGE_CHILDREN);

	TRY(document_set(&cx, answer, "cost", json_integer(after - before)));

	const char *line = document_line(&cx, answer);

	NEED(line && (line = format(&cx, "%s\n", line)));
	return file_write_all(&cx, SOCKET_FD, "the screen", content_of(line));
}

/* Away from the terminal: it must get neither its signals nor a source's warnings. */
static bool detach(int socket, pid_t parent)
{
	int nothing = open("/dev/null", O_RDWR);
	sigset_t none;

	if (nothing < 0 || setsid() < 0 || chdir("/") < 0 || sigemptyset(&none) < 0 ||
	    sigprocmask(SIG_SETMASK, &none, NULL) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
	    getppid() != parent)
		return false;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (dup2(nothing, fd) < 0)
			return false;
	if (dup2(socket, SOCKET_FD) < 0 || fcntl(SOCKET_FD, F_SETFD, FD_CLOEXEC) < 0)
		return false;
	closefrom(SOCKET_FD + 1);
	return true;
}

static void serve(enum source_id id)
{
	FILE *questions = fdopen(SOCKET_FD, "r");
	char line[NAME_SIZE + 1];

	(void)prctl(PR_SET_NAME, sources[id].process_name);
	while (questions && fgets(line, sizeof(line), questions)) {
		line[strcspn(line, "\n")] = '\0';
		if ((*line && !is_word(line)) || answer_one(id, line) < 0)
			break;
	}
	if (questions)
		(void)fclose(questions);
}

int sources_start(struct context *cx, int sockets[SOURCE_COUNT])
{
	pid_t parent = getpid();

	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		int ends[2];

		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
			return fail_errno(cx, "cannot make a socket");

		SCOPED_FD theirs = ends[1];
		pid_t pid = fork();

		sockets[id] = ends[0];
		if (pid < 0)
			return fail_errno(cx, "cannot start a process");
		if (pid == 0) {
			if (detach(theirs, parent))
				serve(id);
			_exit(EXIT_SUCCESS);
		}
	}
	return 0;
}
