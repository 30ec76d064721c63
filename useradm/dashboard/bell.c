#include "useradm/dashboard/bell.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/os/file.h"
#include "useradm/dashboard/sources.h"

/* `heard` has the ids that it has rung for as its keys. */
static bool has_new_request(json_t *heard, int64_t since)
{
	SCOPED_CONTEXT cx = {0};
	json_auto_t *answer = json_object();
	size_t before = json_object_size(heard);
	const char *uid = NULL;
	json_t *queue = NULL;

	/* One queue that cannot be read leaves the others in the answer. */
	(void)!gather_requests(&(struct source_call){&cx, "", answer});
	json_object_foreach(json_object_get(answer, "requests"), uid, queue) {
		for (size_t i = 0; i < json_array_size(queue); i++) {
			const json_t *card = json_array_get(queue, i);

			if (json_integer_value(json_object_get(card, "asked_at")) >= since)
				(void)json_object_set(heard, document_text(card, "id"),
						      json_true());
		}
	}
	return json_object_size(heard) > before;
}

static void ring_for_ever(int64_t since)
{
	json_auto_t *heard = json_object();

	while (clock_sleep(BELL_MS) == 0)
		if (has_new_request(heard, since) && write(STDOUT_FILENO, "\a", 1) < 0)
			return;
}

pid_t bell_start(void)
{
	int64_t since = clock_now();
	pid_t parent = getpid();
	pid_t pid = fork();

	if (pid != 0)
		return pid;
	/* Neither a warning nor our hold on the screen's socket belongs here. */
	closefrom(STDERR_FILENO + 1);

	SCOPED_FD nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (dup2(nothing, STDERR_FILENO) >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
	    getppid() == parent)
		ring_for_ever(since);
	_exit(EXIT_SUCCESS);
}

void bell_end(pid_t pid)
{
	if (pid > 0 && kill(pid, SIGKILL) == 0)
		(void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}
