#include "useradm/decider/offer.h"

#include <netdb.h>
#include <strings.h>

#include "lib/base/locations.h"
#include "lib/check/apt.h"
#include "lib/syntax/git_url.h"
#include "lib/syntax/pattern.h"
#include "lib/syntax/public_name.h"
#include "lib/syntax/range.h"

/* More than any forge allows. */
enum { LONGEST_URL = 400 };

/* By /etc/hosts, which has the machine's own name too. No resolver is asked. */
static bool is_listed_as_loopback(const char *host)
{
	bool is_found = false;

	sethostent(0);
	for (const struct hostent *entry; !is_found && (entry = gethostent());) {
		if (!is_loopback(range_of(entry->h_addrtype, entry->h_addr_list[0])))
			continue;
		is_found = strcasecmp(entry->h_name, host) == 0;
		for (char **alias = entry->h_aliases; *alias && !is_found; alias++)
			is_found = strcasecmp(*alias, host) == 0;
	}
	endhostent();
	return is_found;
}

/* A forge serves its repositories by ssh and by https. On a machine that is not public, another
 * port or transport is more likely another service, or a way to that machine's files. */
static bool is_beside(const struct git_url *origin, const struct git_url *url)
{
	if (url->transport == TRANSPORT_LOCAL || !same(url->host, origin->host))
		return false;
	if (url->transport == origin->transport && same(git_url_port(url), git_url_port(origin)))
		return true;
	if (url->transport == origin->transport && *origin->port)
		return false;
	return !*url->port && is_public_name(url->host, (struct words){0}) &&
	       !is_listed_as_loopback(url->host);
}

static int offer_repository(struct context *cx, const struct project *project,
			    const struct config *config, struct decision *decision)
{
	const char *wanted = decision->verdict.remedy.values.items[0];
	struct offer *offer = &decision->offer;
	struct git_url origin;
	struct git_url url;

	if (!project->remote || !project_host_user(project) || strlen(wanted) > LONGEST_URL ||
	    strpbrk(wanted, "* #?"))
		return 0;

	int are_urls = git_url_parse(cx, project->remote, &origin);

	if (are_urls > 0)
		are_urls = git_url_parse(cx, wanted, &url);
	TRY(are_urls);
	if (!are_urls || !is_beside(&origin, &url))
		return 0;
	NEED(offer->subject = format(cx, "%s/%s", url.host, url.name));
	offer->leaves_request = true;
	offer->skips_notify = !words_have(config->notify_kinds, kind_names[KIND_REPO]);
	/* The refs that it was after are no part of the request. */
	decision->argv = (struct words){0};
	return words_extend(cx, &decision->argv, WORDS(SHADOW_NAME, GIT_FETCH, wanted));
}

int offer_describe(struct context *cx, const struct project *project, const struct config *config,
		   const struct parsed *parsed, struct decision *decision)
{
	const struct verdict *verdict = &decision->verdict;
	const struct plan *plan = &verdict->plan;
	struct words typed = words_from(decision->argv, parsed->env_length);
	struct words values = verdict->remedy.values;
	enum kind kind = verdict->remedy.kind;

	if (values.count && kind == KIND_REPO)
		TRY(offer_repository(cx, project, config, decision));
	if (!decision->offer.leaves_request)
		return 0;

	/* No grant is missing, or none could name it. The request is then for the line itself. */
	if (values.count == 0 && verdict->reason == REASON_APPROVAL && apt_operands(plan).count) {
		kind = KIND_APT;
		values = apt_operands(plan);
	} else if (values.count == 0 && plan->host_user) {
		kind = KIND_SHADOW;
		TRY(words_add(cx, &values, pattern_literal(cx, words_from(typed, 1))));
	} else if (values.count == 0) {
		struct words line = {0};

		kind = KIND_RUN;
		TRY(words_add(cx, &line, plan->argv.items[0]));
		TRY(words_extend(cx, &line, words_from(typed, 1)));
		TRY(words_add(cx, &values, pattern_literal(cx, line)));
	}
	decision->offer.kind = kind_names[kind];
	NEED(decision->offer.value = joined(cx, values, " "));
	return 0;
}
