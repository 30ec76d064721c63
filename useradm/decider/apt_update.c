/* In `sudo apt update && sudo apt install jq`, a refusal of the update would keep the install from
 * ever being asked for. So the update succeeds without running, and the install's approval lets it
 * run the next time. What the caller's processes say chooses only between that and a refusal. */
#include "useradm/decider/apt_update.h"

#include "lib/base/locations.h"
#include "lib/check/installed.h"
#include "lib/check/settle.h"
#include "lib/os/file.h"

#define APT_NAMES "apt apt-get"
#define PARENT_FIELD "\nPPid:\t"

/* The shell, and wrappers such as timeout between it and sudo. */
enum { MOST_ANCESTORS = 3 };

int request_files_read(struct context *cx, uid_t uid, const struct parsed *parsed,
		       struct request_files *out)
{
	const struct command *command = parsed->env_length ? &parsed->inner : &parsed->whole;
	const char *directory = format(cx, REQUEST_DIR "/%u", uid);
	struct words names = {0};

	NEED(directory);
	if (!command->request.name || !is_listed(APT_NAMES, basename(command->request.name)))
		return 0;
	TRY(directory_list(cx, AT_FDCWD, directory, &names));
	for (size_t i = 0; i < names.count; i++) {
		const char *path = format(cx, "%s/%s", directory, names.items[i]);
		struct content content;

		NEED(path);

		/* Without the lock, one may go meanwhile. The plugin looks again with it. */
		int result = file_read_at(cx, AT_FDCWD, path, MIB, &content);

		if (result == -ENOMEM)
			return result;
		if (result < 0 || strlen(names.items[i]) != APPROVAL_ID_LENGTH)
			continue;
		TRY(words_add(cx, &out->ids, names.items[i]));
		TRY(words_add(cx, &out->texts, content.bytes));
	}
	return 0;
}

/* Sets the request that would let this update run, or else one that waits for an install. */
static int find_request(struct context *cx, struct request_files files, struct words argv,
			struct approval *out)
{
	for (size_t i = 0; i < files.ids.count; i++) {
		struct approval item = {0};
		int result = approval_parse(cx, files.ids.items[i],
					    content_of(files.texts.items[i]), &item);

		if (result == -ENOMEM)
			return result;
		if (result < 0 || has_expired(item.expires_at, clock_now()))
			continue;
		if (is_approved(&item) && words_equal(item.argv, argv)) {
			*out = item;
			return 0;
		}
		if (request_is(&item, KIND_APT) &&
		    (is_approved(&item) || (item.answer == ANSWER_PENDING && !out->id)))
			*out = item;
	}
	return 0;
}

/* Reads a file in /proc/PID, and returns 1, if that is a process of the project's. */
static int read_process(struct context *cx, const char *pid, const char *name, struct content *out)
{
	const char *path = format(cx, "/proc/%s/%s", pid, name);
	struct stat status;

	NEED(path);

	int result = stat(path, &status) == 0 && status.st_uid == geteuid()
			     ? file_read_at(cx, AT_FDCWD, path, (size_t)4 * MIB, out)
			     : -ESRCH;

	return result == -ENOMEM ? result : result == 0;
}

static bool names_install(struct words words)
{
	bool is_in_apt = false;

	for (size_t i = 0; i < words.count; i++) {
		if (is_in_apt && same(words.items[i], "install"))
			return true;
		if (is_listed(APT_NAMES, basename(words.items[i])))
			is_in_apt = true;
		else if (same(words.items[i], "update"))
			is_in_apt = false;
	}
	return false;
}

/* Whether it is a shell whose commands come from a terminal or a script, where we cannot see them.
 */
static bool is_reading_shell(struct words words)
{
	if (words.count == 0 || !is_listed("sh ash bash dash fish ksh zsh",
					   basename(words.items[0] + (words.items[0][0] == '-'))))
		return false;
	for (size_t i = 1; i < words.count && words.items[i][0] == '-'; i++)
		if (words.items[i][1] != '-' && strchr(words.items[i], 'c'))
			return false;
	return true;
}

/* Returns 1 if one may. */
static int install_may_follow(struct context *cx, const char *pid)
{
	bool has_met_shell = false;

	for (int depth = 0; pid && depth < MOST_ANCESTORS; depth++) {
		struct words words = {0};
		struct content line;
		struct content status;
		int found = read_process(cx, pid, "cmdline", &line);

		if (found > 0)
			found = read_process(cx, pid, "status", &status);
		if (found <= 0)
			return found;
		for (const char *at = line.bytes; at < line.bytes + line.length;
		     at += strlen(at) + 1)
			TRY(words_split(cx, at, " \t\n;&|()'\"\\", &words));
		if (names_install(words) || (!has_met_shell && is_reading_shell(words)))
			return 1;
		has_met_shell = has_met_shell || (words.count && ends_with(words.items[0], "sh"));

		const char *parent = strstr(status.bytes, PARENT_FIELD);

		if (!parent)
			return 0;
		parent += strlen(PARENT_FIELD);
		NEED(pid = copy_bytes(cx, parent, strspn(parent, DIGITS)));
	}
	return 0;
}

/* Whether a live `run` grant for apt is as strict as `auth`, and has the word in its value. */
static bool has_apt_line(const struct project *project, enum auth auth, const char *word)
{
	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];

		if (grant->kind == KIND_RUN && grant->auth >= auth &&
		    strstr(grant->value, "bin/apt") && strstr(grant->value, word) &&
		    !has_expired(grant->expires_at, clock_now()))
			return true;
	}
	return false;
}

int update_with_install(struct context *cx, const struct project *project,
			struct request_files files, const char *caller, struct decision *decision)
{
	struct offer *offer = &decision->offer;
	const struct approval update = {
		.kind = offer->kind, .value = offer->value, .argv = decision->argv};
	struct approval found = {0};

	/* An owner who wants to approve each update by itself has said so in a grant. */
	if (!offer->leaves_request || decision->verdict.plan.kind != KIND_APT ||
	    !request_is_update(&update) || has_apt_line(project, AUTH_APPROVE, "update"))
		return 0;
	TRY(find_request(cx, files, decision->argv, &found));
	offer->joins = found.id;
	/* An install under a `run` grant leaves no request that the update could wait for. */
	if (is_approved(&found) || has_apt_line(project, AUTH_NONE, "install"))
		return 0;

	int may_follow = install_may_follow(cx, caller);

	if (may_follow <= 0)
		return may_follow;

	const char *text =
		format(cx,
		       "the package lists were not updated, as %s needs an approval for that. "
		       "The approval of an install covers it: run both again then.%s%s",
		       project->name,
		       *offer->allow_line ? " For the update alone, an owner can run: " : "",
		       offer->allow_line);

	*offer = (struct offer){0};
	return verdict_say_only(cx, text, &decision->verdict);
}
