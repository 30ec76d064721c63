/* Asking apt which packages it takes a command's operands for.
 *
 * The guard leaves apt three ways from one name to another: a virtual name, NAME=VERSION or
 * NAME:ARCH where only a provider has that version or architecture, and a final "+".
 */
#include "lib/check/apt.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/os/run.h"

#define SKIPPING "Skipping "

enum { APT_ERROR = 100, QUERY_TIMEOUT = 2 * MINUTE };

/* A line that the guard has built. */
struct install {
	struct words options; /* from the program's path to before the "--" */
	struct words operands;
};

struct words apt_operands(const struct plan *plan)
{
	struct words options = {plan->argv.items, 0};

	while (options.count < plan->argv.count && !same(options.items[options.count], "--"))
		options.count++;
	if (plan->kind != KIND_APT || options.count == plan->argv.count ||
	    !words_have(options, "install"))
		return (struct words){0};
	return words_from(plan->argv, options.count + 1);
}

static int split_install(struct context *cx, const struct plan *plan, struct install *out)
{
	for (size_t i = 0; i < plan->argv.count && !same(plan->argv.items[i], "--"); i++)
		TRY(words_add(cx, &out->options, plan->argv.items[i]));
	out->operands = apt_operands(plan);
	return 0;
}

/* Of NAME[:ARCH][=VERSION]. */
static const char *name_of(struct context *cx, const char *operand)
{
	return copy_bytes(cx, operand, strcspn(operand, ":="));
}

static bool have_name(struct words operands, const char *name)
{
	for (size_t i = 0; i < operands.count; i++)
		if (starts_with(operands.items[i], name) &&
		    strcspn(operands.items[i], ":=") == strlen(name))
			return true;
	return false;
}

/* `data` is not NULL if apt is to read what only root can. The session of its own keeps the
 * caller's Ctrl-Z from stopping it while others wait. */
static int confine_query(struct context *cx, const void *data)
{
	const struct passwd *user = !data && geteuid() == 0 ? getpwnam("_apt") : NULL;

	closefrom(STDERR_FILENO + 1);
	if (setsid() < 0 || chdir("/") < 0 ||
	    (user &&
	     (setgroups(0, NULL) < 0 || setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0)))
		return fail_errno(cx, "cannot prepare to ask apt");
	/* The sudo plugin's verifier is not root, and passes on its right to read. */
	if (data && geteuid() != 0 &&
	    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_READ_SEARCH, 0, 0) < 0 &&
	    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0) < 0)
		return fail_errno(cx, "cannot let apt read its settings");
	alarm(QUERY_TIMEOUT);
	return 0;
}

/* The real packages behind the operands, without dependencies; none if apt rejects an operand.
 * Told both to upgrade nothing and to only upgrade, apt names each one as it skips it. */
static int query(struct context *cx, struct words options, struct words operands, struct words *out)
{
	struct job job = job_for_query(confine_query);
	struct content output;

	TRY(words_extend(cx, &job.argv, WORDS(LAUNCHER_FILE, "-")));
	TRY(words_extend(cx, &job.argv, options));
	TRY(words_extend(cx, &job.argv,
			 WORDS("--simulate", "--no-upgrade", "--only-upgrade", "--quiet=1", "--")));
	TRY(words_extend(cx, &job.argv, operands));

	int status = job_capture(cx, job, &output);

	TRY(status);
	/* apt goes on without a source or a pin that only root may read, and may then differ. */
	if (strstr(output.bytes, "Permission denied")) {
		job.data = "as a reader of all";
		TRY(status = job_capture(cx, job, &output));
	}
	/* It has the status of a rejected name, and would be answered by a mere simulation. */
	if (strstr(output.bytes, "Failed to fork"))
		return fail(cx, EAGAIN, "apt cannot be asked under so low a limit on processes");
	for (const char *line; (line = strsep(&output.bytes, "\n"));) {
		if (!starts_with(line, SKIPPING) || !strstr(line, ", it is "))
			continue;
		line += strlen(SKIPPING);
		TRY(words_add_new(cx, out, copy_bytes(cx, line, strcspn(line, ","))));
	}
	if (status == APT_ERROR || (status == 0 && out->count))
		return 0;
	return fail(cx, EIO, "apt did not say what it would install (status %d)", status);
}

static bool is_granted_by_name(const struct project *project, const char *name)
{
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (grant->kind == KIND_APT && same(grant->value, name) &&
		    !has_expired(grant->expires_at, clock_now()))
			return true;
	}
	return false;
}

/* An owner who grants `awk` has chosen whatever apt takes that name for, but not what it makes of
 * a version, an architecture or a final "+". So those, and all other names, are `unchosen`.
 * `chosen` gets their granted names, spelled so that apt cannot drop a "+". */
static int sort_operands(struct context *cx, const struct project *project, struct words operands,
			 struct words *unchosen, struct words *chosen)
{
	for (size_t i = 0; i < operands.count; i++) {
		const char *name = name_of(cx, operands.items[i]);

		NEED(name);

		bool is_granted = is_granted_by_name(project, name);

		if (is_granted && same(name, operands.items[i]) && !ends_with(name, "+"))
			continue;
		TRY(words_add(cx, unchosen, operands.items[i]));
		if (is_granted)
			TRY(words_add_new(cx, chosen, format(cx, "%s:native", name)));
	}
	return 0;
}

/* Adds those of `packages` whose names are not among `known`. */
static int add_unknown(struct context *cx, struct words packages, struct words known,
		       struct words *out)
{
	for (size_t i = 0; i < packages.count; i++) {
		const char *name = name_of(cx, packages.items[i]);

		NEED(name);
		if (!have_name(known, name))
			TRY(words_add(cx, out, packages.items[i]));
	}
	return 0;
}

int apt_plan_names(struct context *cx, const struct plan *plan, struct words packages)
{
	struct install install = {0};
	struct words missing = {0};

	TRY(split_install(cx, plan, &install));
	TRY(add_unknown(cx, packages, install.operands, &missing));
	return plan->kind == KIND_APT && missing.count == 0;
}

/* apt is left to say what is wrong with its own words and status, but can install nothing. */
static int simulate_only(struct context *cx, struct install install, struct words *argv)
{
	*argv = install.options;
	TRY(words_extend(cx, argv, WORDS("--simulate", "--")));
	return words_extend(cx, argv, install.operands);
}

int apt_verify(struct context *cx, const struct project *project, const struct plan *plan,
	       struct findings *out)
{
	struct install install = {0};
	struct words unchosen = {0};
	struct words chosen = {0};
	struct words selected = {0};
	struct words unnamed = {0};

	if (plan->kind != KIND_APT)
		return 0;
	TRY(split_install(cx, plan, &install));
	TRY(sort_operands(cx, project, install.operands, &unchosen, &chosen));
	if (unchosen.count == 0)
		return 0;
	TRY(query(cx, install.options, unchosen, &selected));
	if (selected.count == 0)
		return simulate_only(cx, install, &out->argv);
	TRY(add_unknown(cx, selected, install.operands, &unnamed));
	if (unnamed.count == 0)
		return 0;

	struct words providers = {0};
	struct words virtual = {0};

	if (chosen.count)
		TRY(query(cx, install.options, chosen, &providers));
	TRY(add_unknown(cx, unnamed, providers, &out->others));
	if (out->others.count == 0)
		return 0;
	TRY(add_unknown(cx, unchosen, selected, &virtual));
	return add_unknown(cx, virtual, chosen, &out->aliases);
}
