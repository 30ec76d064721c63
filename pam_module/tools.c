/* The plans that useradm has made for the `tool` grants, as useradm/tools/plan.h has them. */
#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/host/mount_make.h"
#include "lib/os/file.h"
#include "pam_module/session.h"

/* An agent that is not granted gets only our hooks. An admin's own policy stays in force, and so
 * does a link, which may lead to where the session cannot see. */
static int add_hooks(struct context *cx, const char *source, const char *target, struct words *out)
{
	struct words present = {0};
	struct stat status;

	if (words_have(*out, target) || lstat(target, &status) < 0 || !S_ISDIR(status.st_mode))
		return 0;

	int listed = directory_list(cx, AT_FDCWD, target, &present);

	if (listed < 0 || present.count)
		return listed == -ENOMEM ? listed : 0;
	return words_extend(cx, out, WORDS("mount", source, target));
}

int tool_plans_read(struct context *cx, const struct project *project, struct words *out)
{
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];
		struct content plan;

		if (grant->kind != KIND_TOOL || has_expired(grant->expires_at, clock_now()))
			continue;

		const char *path = format(cx, MARKER_DIR "/%u/" TOOL_DIRECTORY "/%s", project->uid,
					  grant->value);

		NEED(path);
		if (access(path, F_OK) < 0)
			continue;
		TRY(file_read_trusted(cx, path, MIB, &plan));
		TRY(words_split(cx, plan.bytes, "\t\n", out));
	}
	TRY(add_hooks(cx, STOCK_TOOL_DIR "/hooks/claude-code", "/etc/claude-code", out));
	return add_hooks(cx, STOCK_TOOL_DIR "/hooks/codex", "/etc/codex", out);
}

/* They lie on our covers. Where two tools want one name, the first keeps it. */
int tool_links_make(struct context *cx, struct words plans)
{
	for (size_t i = 0; i + 2 < plans.count; i += 3) {
		const char **line = plans.items + i;

		if (!same(line[0], "link"))
			continue;
		TRY(make_parents(cx, line[2]));
		if (symlink(line[1], line[2]) < 0 && errno != EEXIST)
			return fail_errno(cx, "cannot make %s", line[2]);
	}
	return 0;
}
