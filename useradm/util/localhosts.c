#include "useradm/util/localhosts.h"

#include "lib/os/file.h"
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
