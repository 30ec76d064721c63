/* Deciding on what our git helpers ask of the host side:
 *
 *   git-fetch URL [PREFIX | ID]...   git-list URL   git-push URL MODE (REF OLD NEW)...   git-sign
 *
 * git-fetch URL lfs asks for LFS objects. In a shared checkout, URL is "origin". A push is
 * evaluated here, on the updates themselves, and the host side sends exactly those.
 */
#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/policy/decide.h"
#include "lib/policy/spelling.h"
#include "lib/syntax/git_url.h"
#include "lib/syntax/lfs.h"

enum { FIRST_UPDATE = 3 };

static bool is_well_formed(struct words argv)
{
	if (same(argv.items[0], GIT_SIGN))
		return argv.count == 1;
	if (!same(argv.items[0], GIT_PUSH))
		return argv.count == 2 || (argv.count > 2 && same(argv.items[0], GIT_FETCH));
	if (argv.count <= FIRST_UPDATE || argv.count % 3 ||
	    !is_listed("plain atomic dry-run", argv.items[2]))
		return false;
	for (size_t i = FIRST_UPDATE; i < argv.count; i += 3)
		if (!is_ref(argv.items[i]) || !is_object_id(argv.items[i + 1]) ||
		    !is_object_id(argv.items[i + 2]))
			return false;
	return true;
}

struct ref_search {
	const char *ref;
	bool ignores_case;
};

static int match_push_grant(struct context *cx, struct candidate *candidate, void *data)
{
	const struct ref_search *search = data;

	if (candidate->grant->kind != KIND_PUSH)
		return 0;

	const char *granted = push_grant_ref(cx, candidate->grant->value);

	NEED(granted);
	if (search->ignores_case)
		TRY(lower_case(cx, &granted));
	return subject_covers(granted, search->ref);
}

int match_shadow_name(struct context *cx, struct candidate *candidate, void *name)
{
	(void)cx;
	return is_shadow_named(candidate->grant, name);
}

/* Returns 1 if a grant covers the ref. If none does, keeps the strictest one that has expired. */
static int cover_ref(struct context *cx, const struct project *project, const char *ref,
		     int64_t now, struct plan *plan, const struct grant **expired)
{
	struct ref_search search = {.ref = ref};
	struct matches exact;
	struct matches alike;

	TRY(grants_search(cx, project, now, match_push_grant, &search, &exact));
	for (size_t i = 0; i < exact.live.count; i++)
		TRY(plan_adopt(cx, plan, exact.live.items[i].grant, false));
	for (size_t i = 0; exact.live.count == 0 && i < exact.expired.count; i++)
		*expired = stricter_grant(*expired, exact.expired.items[i].grant);

	/* On an upstream whose files ignore case, Main is main, so its stricter --auth holds. */
	search.ignores_case = true;
	TRY(lower_case(cx, &search.ref));
	TRY(grants_search(cx, project, now, match_push_grant, &search, &alike));
	for (size_t i = 0; i < alike.live.count; i++)
		if (alike.live.items[i].grant->auth > plan->auth)
			plan->auth = alike.live.items[i].grant->auth;
	return exact.live.count > 0;
}

/* No grant can name the branch "--unsafe", which `allow` would take for its option. */
static bool can_be_granted(struct words names)
{
	for (size_t i = 0; i < names.count; i++)
		if (!is_ref(names.items[i]) || !is_printable(names.items[i]))
			return false;
	return true;
}

static int cover_push(struct context *cx, const struct project *project,
		      const struct request *request, struct draft *draft)
{
	struct remedy remedy = {.kind = KIND_PUSH};
	/* An update that changes nothing must not be the face of a grant for real ones. */
	bool is_harmless = same(request->argv.items[2], "dry-run");

	for (size_t i = FIRST_UPDATE; i < request->argv.count; i += 3) {
		const char *ref = request->argv.items[i];
		bool is_branch =
			starts_with(ref, "refs/heads/") && !starts_with(ref, "refs/heads/refs/");
		int covered =
			cover_ref(cx, project, ref, request->now, &draft->plan, &remedy.expired);

		TRY(covered);
		if (!is_branch && !starts_with(ref, "refs/tags/"))
			return draft_refuse(
				cx, draft, REASON_GUARD, NULL,
				"%s may not push '%.200s': only branches and tags can be granted",
				project->name, ref);
		if (covered)
			continue;
		if (same(request->argv.items[i + 1], request->argv.items[i + 2]))
			is_harmless = true;
		TRY(words_add_new(cx, &remedy.values,
				  ref + (is_branch ? strlen("refs/heads/") : 0)));
	}
	if (remedy.values.count == 0) {
		draft_grant(draft, REASON_GRANTED);
		return 0;
	}

	const char *list = joined(cx, remedy.values, "', '");

	NEED(list);
	TRY(draft_refuse(cx, draft, REASON_NO_GRANT, remedy.values.items[0],
			 "%s may not push '%.400s'", project->name, list));
	if (remedy.expired)
		TRY(plan_adopt_expired(cx, &draft->plan, remedy.expired, &draft->plan));
	if (is_harmless || !can_be_granted(remedy.values))
		remedy = (struct remedy){0};
	draft_offer(draft, remedy);
	return 0;
}

/* What is to be signed comes on the input, which an approval could not be bound to. */
static int cover_signing(struct context *cx, const struct project *project, int64_t now,
			 struct draft *draft)
{
	struct matches matches;

	TRY(grants_search(cx, project, now, match_shadow_name, GIT_SIGN, &matches));
	if (matches.live.count) {
		TRY(plan_adopt(cx, &draft->plan, matches.live.items[0].grant, true));
		draft_grant(draft, REASON_GRANTED);
		return 0;
	}
	TRY(draft_refuse(cx, draft, REASON_NO_GRANT, NULL,
			 "%s may not sign with its host user's key", project->name));
	draft->remedy = (struct remedy){.kind = KIND_SHADOW, .expired = matches.renewal.grant};
	return words_add(cx, &draft->remedy.values, GIT_SIGN);
}

static int plan_bridge(struct context *cx, const struct project *project, const char *verb,
		       struct words subject, struct words argv, struct plan *plan)
{
	*plan = (struct plan){.kind = KIND_SHADOW, .is_bridge = true};
	TRY(words_extend(cx, &plan->argv, WORDS(HOST_FILE, verb, project_host_user(project))));
	TRY(words_extend(cx, &plan->argv, subject));
	return words_extend(cx, &plan->argv, words_from(argv, 2));
}

static int plan_mirror(struct context *cx, const struct project *project, const char *verb,
		       const char *url, struct words argv, struct plan *plan)
{
	const char *uid = format(cx, "%u", project->uid);
	const char *most = format(cx, "%lld", (long long)project_max_push(project));

	NEED(uid && most);
	return plan_bridge(cx, project, verb, WORDS(url, uid, most), argv, plan);
}

/* A checkout's commits come by its own `git fetch`, so git-fetch asks only for LFS objects. */
static int plan_checkout(struct context *cx, const struct project *project, struct words argv,
			 struct plan *plan)
{
	const char *most = format(cx, "%lld", (long long)project_max_push(project));

	NEED(most);
	if (same(argv.items[0], GIT_PUSH))
		return plan_bridge(cx, project, "checkout-push", WORDS(project->checkout, most),
				   argv, plan);
	return plan_bridge(cx, project, "checkout-list", WORDS(project->checkout), argv, plan);
}

static int match_repo_grant(struct context *cx, struct candidate *candidate, void *url)
{
	(void)cx;
	return candidate->grant->kind == KIND_REPO && same(candidate->grant->value, url);
}

/* Only a grant will do, not an approval: npm, go and git itself each fetch several times. */
static int refuse_url(struct context *cx, const struct project *project, const char *url,
		      bool fetches, const struct matches *grants, struct draft *draft)
{
	if (grants->live.count || (project->source && same(url, project->source)))
		return draft_refuse(cx, draft, REASON_ARGUMENT, NULL,
				    "%s may only fetch from '%.200s', and an owner cannot let it "
				    "push there",
				    project->name, url);
	/* The message is logged. */
	if (git_url_has_secret(url))
		url = "a URL with a password in it";
	if (grants->expired.count)
		TRY(draft_refuse(cx, draft, REASON_EXPIRED, NULL,
				 "%s's grant for the repository %.200s has expired", project->name,
				 url));
	else if (project->remote)
		TRY(draft_refuse(
			cx, draft, REASON_ARGUMENT, NULL,
			"%s reaches only %s%s with its host user's credentials, not '%.200s'",
			project->name, project->remote, fetches ? " and its repo grants" : "",
			url));
	else
		TRY(draft_refuse(cx, draft, REASON_NO_GRANT, NULL,
				 "%s was not made with --remote, and may not %s '%.200s' with its "
				 "host user's credentials",
				 project->name, fetches ? "fetch" : "push to", url));
	if (!fetches || !is_plain_git_url(url))
		return 0;
	draft->remedy = (struct remedy){.kind = KIND_REPO, .expired = grants->renewal.grant};
	return words_add(cx, &draft->remedy.values, url);
}

/* For a URL that is not the project's own remote. */
static int draft_other_url(struct context *cx, const struct project *project,
			   const struct request *request, struct draft *draft)
{
	const char *url = request->argv.items[1];
	bool is_source = project->source && same(url, project->source);
	bool fetches = same(request->name, GIT_FETCH);
	struct matches grants;

	TRY(grants_search(cx, project, request->now, match_repo_grant, (void *)url, &grants));
	if (!fetches || (!is_source && grants.live.count == 0))
		return refuse_url(cx, project, url, fetches, &grants, draft);
	TRY(plan_mirror(cx, project, is_source ? "fetch-source" : "fetch-granted", url,
			request->argv, &draft->plan));
	if (!is_source)
		TRY(plan_adopt(cx, &draft->plan, grants.live.items[0].grant, true));
	draft_grant(draft, REASON_GRANTED);
	return 0;
}

static bool names_other_url(const struct project *project, struct words argv)
{
	if (same(argv.items[0], GIT_SIGN))
		return false;
	if (project->checkout)
		return same(argv.items[0], GIT_FETCH) && !same(argv.items[1], CHECKOUT_REMOTE);
	/* Even if it is the remote too, the source gives only its branches and tags. */
	if (same(argv.items[0], GIT_FETCH) && project->source &&
	    same(argv.items[1], project->source))
		return true;
	return !project->remote || !same(argv.items[1], project->remote);
}

int draft_by_git_service(struct context *cx, const struct project *project,
			 const struct request *request, struct draft *draft)
{
	struct words argv = request->argv;
	bool signs = same(request->name, GIT_SIGN);
	const char *verb = request->name + strlen("git-");
	const char *own_url = project->remote ? project->remote : project->source;
	bool fetches_commits = same(request->name, GIT_FETCH) &&
			       !words_equal(words_from(argv, 2), WORDS(LFS_REQUEST));
	struct matches shadows;

	if (!is_well_formed(argv))
		return draft_refuse(cx, draft, REASON_GUARD, NULL,
				    "that is no well-formed %s; use git itself", request->name);
	if (names_other_url(project, argv))
		return draft_other_url(cx, project, request, draft);
	if (!own_url && (!project->checkout || signs || fetches_commits))
		return draft_refuse(cx, draft, REASON_NO_GRANT, NULL,
				    "%s was not made with --remote, so it has no %s", project->name,
				    request->name);
	TRY(grants_search(cx, project, request->now, match_shadow_name, CHECKOUT_SHADOW, &shadows));
	if (project->checkout && shadows.live.count == 0)
		return draft_refuse(cx, draft, REASON_NO_GRANT, NULL, "%s has no shadow 'git'",
				    project->name);
	/* The host side goes to origin whatever is written here, and an owner reads the request. */
	if (!own_url && !is_listed(CHECKOUT_REMOTE " -", argv.items[1]))
		return draft_refuse(cx, draft, REASON_ARGUMENT, NULL,
				    "%s reaches only its checkout's remote '" CHECKOUT_REMOTE
				    "' with its host user's credentials, not '%.200s'",
				    project->name, argv.items[1]);
	if (own_url)
		TRY(plan_mirror(cx, project, verb, own_url, argv, &draft->plan));
	else
		TRY(plan_checkout(cx, project, argv, &draft->plan));
	if (signs)
		return cover_signing(cx, project, request->now, draft);
	if (same(request->name, GIT_PUSH))
		return cover_push(cx, project, request, draft);
	/* Reading the project's own remote needs no grant. */
	draft_grant(draft, REASON_GRANTED);
	return 0;
}
