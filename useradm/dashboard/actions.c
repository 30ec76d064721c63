#include "useradm/dashboard/actions.h"

#include <signal.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/os/run.h"
#include "useradm/cli/cli.h"
#include "useradm/dashboard/order.h"
#include "useradm/dashboard/request_card.h"

/* In the child, where waiting for a lock holds up no key. */
static int prepare(struct context *cx, const void *data)
{
	const struct screen_order *order = data;
	sigset_t none;

	if ((!needs_terminal(order->action) && setsid() < 0) || sigemptyset(&none) < 0 ||
	    sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return fail_errno(cx, "cannot prepare a process");
	if (is_answer(order->action) && order->action != ACTION_DENY)
		return card_check(cx, order);
	return 0;
}

int action_start(struct context *cx, const struct screen_order *order, struct running_verb *out)
{
	struct job job = {.prepare = prepare, .data = order};

	TRY(words_add(cx, &job.argv, COMMAND_FILE));
	TRY(order_words(cx, order, &job.argv));

	const char *line = joined(cx, words_from(job.argv, 1), " ");
	SCOPED_FD output = input_of(cx, content_of(""));

	NEED(line);
	TRY(output);
	*out = (struct running_verb){.notice.type = NOTICE_STARTED};
	(void)snprintf(out->notice.line, sizeof(out->notice.line), "%suseradm %s",
		       same(invoking_user(), "root") ? "" : "sudo ", line);
	job.errors = JOB_FD(output);
	if (needs_terminal(order->action)) {
		(void)dprintf(STDOUT_FILENO, "$ %s\n", out->notice.line);
	} else {
		job.input = JOB_NOTHING;
		job.output = JOB_FD(output);
	}
	TRY(job_start(cx, &job, &out->pid));
	out->output = take_fd(&output);
	return 0;
}

void action_finish(struct running_verb *verb, int wait_status)
{
	struct notice *notice = &verb->notice;
	const off_t room = sizeof(notice->output) - 1;
	off_t size = lseek(verb->output, 0, SEEK_END);
	/* The outcome stands last. */
	ssize_t got =
		pread(verb->output, notice->output, (size_t)room, size > room ? size - room : 0);

	notice->output[got > 0 ? got : 0] = '\0';
	notice->type = NOTICE_ENDED;
	notice->status = shell_status(wait_status);
	close_fd(&verb->output);
	verb->pid = 0;
}
