#include "useradm/util/localhosts.h"

#include "lib/os/run.h"
#include "useradm/util/chroot.h"

int localhost_ask_if_up(struct context *cx, uid_t uid, enum localhost_question question)
{
	const char *pin = format(cx, LOCALHOST_PIN, uid);

	NEED(pin);
	if (access(pin, F_OK) < 0 || is_chrooted())
		return 0;

	int result = localhost_ask(cx, uid, question);

	/* Without the pin, it has just ended by itself. */
	if (result != -ECONNREFUSED)
		return result;
	return access(pin, F_OK) < 0 ? 0 : localhost_ensure(cx, uid, question);
}

int localhosts_ask(struct context *cx, enum localhost_question question)
{
	struct words uids = {0};
	int result = 0;

	TRY(directory_list(cx, AT_FDCWD, LOCALHOST_DIR, &uids));
	for (size_t i = 0; i < uids.count; i++) {
		SCOPED_CONTEXT one = {0};
		int64_t uid = 0;

		if (parse_number(uids.items[i], &uid) &&
		    localhost_ask_if_up(&one, (uid_t)uid, question) < 0)
			result = fail(cx, EIO, "the private localhost of uid %s: %s", uids.items[i],
				      one.error);
	}
	return result;
}

int localhost_check(struct context *cx)
{
	/* A profile may ask for thousands. */
	static bool has_worked;
	struct job job = job_for_query(NULL);
	struct content said;

	/* A chroot is an image for another machine. */
	if (has_worked || geteuid() != 0 || is_chrooted())
		return 0;
	job.argv = WORDS(LOCALHOSTD_FILE, LOCALHOSTD_CHECK);

	int status = job_capture(cx, job, &said);

	TRY(status);
	has_worked = status == 0;
	if (has_worked)
		return 0;

	const char *why = first_line(said);

	return fail(cx, EOPNOTSUPP, "a private localhost cannot work here: %s",
		    starts_with(why, "useradm: ") ? why + strlen("useradm: ") : why);
}
