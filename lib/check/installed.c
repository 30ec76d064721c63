#include "lib/check/installed.h"

#include "lib/base/locations.h"
#include "lib/check/apt.h"
#include "lib/os/file.h"
#include "lib/syntax/dpkg_status.h"

#define DPKG_JOURNAL "/var/lib/dpkg/updates"

/* Gives none while dpkg runs or after it was interrupted, as the file is then out of date. */
static int load_packages(struct context *cx, struct packages *out)
{
	struct words journal = {0};
	struct content content = {0};
	int result = directory_list(cx, AT_FDCWD, DPKG_JOURNAL, &journal);

	if (result == 0 && journal.count)
		return 0;
	if (result == 0)
		result = file_read_at(cx, AT_FDCWD, DPKG_STATUS, MAX_STATUS_SIZE, &content);
	if (result < 0)
		return result == -ENOMEM ? result : 0;
	return packages_parse(cx, content, out);
}

int installed_operands(struct context *cx, const struct verdict *verdict, struct words *operands,
		       struct words *lines)
{
	struct words asked = apt_operands(&verdict->plan);
	struct packages packages = {0};

	/* For --only-upgrade, --download-only and --simulate, the remedy is a `run` grant. */
	if (asked.count == 0 || verdict->remedy.kind != KIND_APT ||
	    words_have(verdict->plan.argv, "--reinstall") ||
	    words_have(verdict->plan.argv, "--only-upgrade"))
		return 0;
	TRY(load_packages(cx, &packages));
	for (size_t i = 0; i < asked.count; i++) {
		const struct package *package = package_installed(packages, asked.items[i]);

		if (!package || !words_have(verdict->remedy.values, package->name))
			continue;
		TRY(words_add(cx, operands, asked.items[i]));
		TRY(words_add_new(cx, lines,
				  format(cx, "%s (%s)", package->name, package->version)));
	}
	return 0;
}

int verdict_say_only(struct context *cx, const char *text, struct verdict *out)
{
	NEED(text);
	*out = (struct verdict){0};
	TRY(words_add(cx, &out->plan.argv, ECHO_FILE));
	TRY(words_add(cx, &out->plan.argv, format(cx, "useradm: %s", text)));
	verdict_allow(out, REASON_BUILT_IN);
	out->detail = text;
	return 0;
}
