#include "lib/check/notify.h"

#include <grp.h>

#include "lib/base/locations.h"
#include "lib/check/risk.h"
#include "lib/os/run.h"

/* Runs in a child. The grandchild is nobody's to wait for, and has nothing of the caller's. */
static int detach(struct context *cx, const void *data)
{
	(void)data;
	if (setsid() < 0 || chdir("/") < 0 || setgroups(0, NULL) < 0 || setresgid(0, 0, 0) < 0)
		return fail_errno(cx, "cannot detach " NOTIFY_FILE);
	closefrom(STDERR_FILENO + 1);
	umask(022);

	pid_t pid = fork();

	if (pid != 0)
		_exit(pid < 0);
	alarm(NOTIFY_TIMEOUT);
	return 0;
}

int notify_owner(struct context *cx, const struct policy *policy, const struct approval *request)
{
	const char *project = policy->project.name;
	struct risks risks = {0};
	struct stat status;
	SCOPED_FD program = file_open_trusted(cx, NOTIFY_FILE, 0022, &status);

	if (program == -ENOENT)
		return 0;
	TRY(program);
	TRY(risks_of_program(cx, policy->shared, NOTIFY_FILE, &risks));
	if (risks.holes.count)
		return fail(cx, EPERM, "%s", risks.reasons.items[0]);

	json_auto_t *object = approval_json(cx, project, request);
	const char *line = document_line(cx, object);

	NEED(line && (line = format(cx, "%s\n", line)));

	SCOPED_FD input = input_of(cx, content_of(line));
	struct job job = {WORDS(LAUNCHER_FILE, "-", NOTIFY_FILE, request->id, project),
			  WORDS("PATH=" SECURE_PATH, "HOME=/root", "LANG=C.UTF-8"),
			  .input = JOB_FD(input),
			  .output = JOB_NOTHING,
			  .errors = JOB_NOTHING,
			  .prepare = detach};

	TRY(input);
	return job_run(cx, &job);
}
