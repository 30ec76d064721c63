/* In `sudo apt update && sudo apt install jq`, a refusal of the update would keep the install from
 * ever being asked for. So the update succeeds without running, and the install's approval lets it
 * run the next time. What the caller's processes say chooses only between that and a refusal. */
#include "useradm/decider/apt_update.h"

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/check/installed.h"
#include "lib/check/settle.h"
#include "lib/os/file.h"
#include "lib/syntax/apt_script.h"
#include "useradm/decider/calling_shell.h"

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
			struct approval *out, bool *is_denied)
{
	for (size_t i = 0; i < files.ids.count; i++) {
		struct approval item = {0};
		int result = approval_parse(cx, files.ids.items[i],
					    content_of(files.texts.items[i]), &item);

		if (result == -ENOMEM)
			return result;
		if (result < 0 || has_expired(item.expires_at, clock_now()) ||
		    !same(item.target, "root"))
			continue;
		if (is_approved(&item) && words_equal(item.argv, argv)) {
			*out = item;
			return 0;
		}
		if (item.answer == ANSWER_DENIED && words_equal(item.argv, argv))
			*is_denied = true;
		if (request_is(&item, KIND_APT) &&
		    (is_approved(&item) || (item.answer == ANSWER_PENDING && !out->id)))
			*out = item;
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

/* If the offer still leaves a request, that has the verdict's detail, rating and scope. */
static int put_off(struct context *cx, const char *project, bool is_denied,
		   struct decision *decision)
{
	const struct verdict refusal = decision->verdict;
	const struct offer *offer = &decision->offer;
	struct verdict *verdict = &decision->verdict;
	struct text text = {.cx = cx};
	const char *why =
		format(cx, "the package lists were not updated, as %s needs an approval for that",
		       project);

	NEED(why);
	text_format(&text, "%s. The approval of an install covers it: run both again then.", why);
	if (offer->leaves_request && !offer->joins)
		text_add(&text, is_denied ? " An owner has denied the update alone."
					  : " Its own request is in 'sudo useradm requests'.");
	if (*offer->allow_line)
		text_format(&text, " To allow it always, an owner can run: %s", offer->allow_line);
	TRY(verdict_say_only(cx, text_end(&text), verdict));
	verdict->detail = why;
	verdict->rating = refusal.rating;
	verdict->remedy.scope = refusal.remedy.scope;
	return 0;
}

int update_with_install(struct context *cx, const struct project *project,
			struct request_files files, const char *caller, struct decision *decision)
{
	struct offer *offer = &decision->offer;
	const struct approval update = {
		.kind = offer->kind, .value = offer->value, .argv = decision->argv};
	enum sequel sequel = SEQUEL_UNKNOWN;
	struct approval found = {0};
	bool is_denied = false;
	int64_t pid = 0;

	/* An owner who wants to approve each update by itself has said so in a grant. */
	if (!offer->leaves_request || decision->verdict.plan.kind != KIND_APT ||
	    !request_is_update(&update) || has_apt_line(project, AUTH_APPROVE, "update"))
		return 0;
	TRY(find_request(cx, files, decision->argv, &found, &is_denied));
	offer->joins = found.id;
	/* An install under a `run` grant leaves no request that the update could wait for. */
	if (!caller || !parse_number(caller, &pid) || is_approved(&found) ||
	    has_apt_line(project, AUTH_NONE, "install"))
		return 0;
	TRY(calling_shell_sequel(cx, (pid_t)pid, &sequel));
	if (sequel == SEQUEL_UNKNOWN)
		return 0;
	/* At a terminal no install may come, and the owner must still have something to approve. */
	offer->leaves_request = sequel == SEQUEL_TERMINAL;
	return put_off(cx, project->name, is_denied, decision);
}
