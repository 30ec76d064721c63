/* The setting `localhost`. useradm/localhostd/ puts it in force. */
#include "useradm/settings/localhost.h"

#include "lib/host/localhost.h"
#include "lib/os/run.h"
#include "useradm/settings/settings.h"
#include "useradm/util/chroot.h"

static const char *const choices[] = {"shared", "private"};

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

/* `shared` is stored too: in an owner's defaults, it overrules what `start` would choose. */
static int normalize(struct context *cx, const char *typed, const char **out)
{
	if (name_index(choices, COUNT(choices), typed) < 0)
		return fail(cx, EINVAL, "localhost is shared or private, not '%.40s'", typed);
	*out = typed;
	return same(typed, "private") ? localhost_check(cx) : 0;
}

static json_t *json(struct context *cx, const struct project *project)
{
	(void)cx;
	return json_string(choices[project_is_private(project)]);
}

const struct setting_rules localhost_setting = {
	.name = "localhost",
	.sample = "shared or private",
	.normalize = normalize,
	.choices = {(const char **)choices, COUNT(choices)},
	.schema = "{\"enum\": [\"shared\", \"private\"], \"default\": \"shared\"}",
	.ending = ", in sessions that begin from now on.",
	.json = json,
};
