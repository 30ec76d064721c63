#include "useradm/decider/reports.h"

#include "lib/base/clock.h"
#include "lib/base/document.h"
#include "lib/base/locations.h"
#include "lib/check/installed.h"
#include "lib/model/verdict.h"
#include "lib/os/file.h"
#include "lib/store/project_line.h"
#include "lib/syntax/dpkg_status.h"

/* Sorted, as "NAME VERSION ARCHITECTURE". */
static int list_installed(struct context *cx, struct content content, struct words *out)
{
	struct packages packages = {0};

	TRY(packages_parse(cx, content, &packages));
	for (size_t i = 0; i < packages.count; i++) {
		const struct package *package = &packages.items[i];

		if (!ends_with(package->status, " not-installed") &&
		    !ends_with(package->status, " config-files"))
			TRY(words_add(cx, out,
				      format(cx, "%s %s %s", package->name, package->version,
					     package->architecture)));
	}
	words_sort(*out);
	return 0;
}

static int add_line(struct context *cx, const char *call, const char *installed,
		    struct words *lines)
{
	struct words fields = {0};

	TRY(words_split(cx, installed, " ", &fields));
	if (fields.count != 3)
		return 0;

	json_auto_t *object = json_pack("{ss ss ss ss ss}", "time", clock_text(cx, clock_now()),
					"package", fields.items[0], "version", fields.items[1],
					"architecture", fields.items[2], "call", call);

	return words_add(cx, lines, document_line(cx, object));
}

int report_packages(struct context *cx, int earlier, const char *call, struct words *out)
{
	struct words before = {0};
	struct words after = {0};
	struct content content;
	size_t at = 0;

	TRY(file_read_fd(cx, earlier, DPKG_STATUS, MAX_STATUS_SIZE, &content));
	TRY(list_installed(cx, content, &before));
	TRY(file_read_at(cx, AT_FDCWD, DPKG_STATUS, MAX_STATUS_SIZE, &content));
	TRY(list_installed(cx, content, &after));
	for (size_t i = 0; i < after.count; i++) {
		while (at < before.count && strcmp(before.items[at], after.items[i]) < 0)
			at++;
		if (at == before.count || !same(before.items[at], after.items[i]))
			TRY(add_line(cx, call, after.items[i], out));
	}
	return 0;
}

int report_grants(struct context *cx, const struct project *project, struct words *out)
{
	struct words lines = {0};

	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (kind_is_command(grant->kind) && !has_expired(grant->expires_at, clock_now()))
			TRY(words_add(cx, &lines, grant_describe(cx, grant)));
	}
	TRY(words_add(cx, out,
		      format(cx,
			     lines.count
				     ? "Project %s may use sudo under these grants:"
				     : "Project %s has no sudo grants. Try a command: its refusal "
				       "says how to get one.",
			     project->name)));
	for (size_t i = 0; i < lines.count; i++)
		TRY(words_add(cx, out, format(cx, "    %s", lines.items[i])));
	return 0;
}

int report_policy(struct context *cx, const struct policy *policy, struct words *out)
{
	const char *line = NULL;

	TRY(project_encode(cx, &policy->project, &line));
	TRY(words_add(cx, out, line));
	return words_extend(cx, out, policy->shared);
}
