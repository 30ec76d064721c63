#include "useradm/transaction/ranges.h"

#include "lib/os/member.h"
#include "useradm/accounts/files.h"
#include "useradm/accounts/range_claim.h"
#include "useradm/accounts/range_lines.h"
#include "useradm/accounts/wsl.h"
#include "useradm/lock/state_lock.h"
#include "useradm/net/net.h"

static int sync_rules(struct context *cx, void *unused)
{
	(void)unused;
	if (network_settle(cx, NULL) == 0)
		return 0;
	return fail(cx, ENETDOWN,
		    "containers stays off, as the network rules must know its ids first: %s",
		    cx->error);
}

int ranges_announce(struct context *cx, struct project_list projects)
{
	/* For a change that was overtaken, and has begun again. */
	static bool is_announced[HIGHEST_SUBIDS / SUBID_COUNT + 1];
	bool is_needed = false;

	for (size_t i = 0; i < projects.count; i++) {
		bool *known = &is_announced[project_subids(projects.items[i]) / SUBID_COUNT];
		const char *terms = NULL;

		TRY(network_terms(cx, projects.items[i], &terms));
		if (*terms && !*known)
			is_needed = *known = true;
	}
	return is_needed ? state_lock_pause(cx, sync_rules, NULL) : 0;
}

int ranges_sync(struct context *cx, struct project_list projects)
{
	SCOPED_ACCOUNTS accounts = {0};
	struct project_list holders = {0};
	const struct project *gainer = NULL;

	for (size_t i = 0; i < projects.count; i++) {
		const struct project *project = projects.items[i];
		id_t first = project_subids(project);

		if (!uid_is_marked(project->uid) || (!first && !range_of_uid(project->uid)))
			continue;
		if (first)
			TRY(range_claim(cx, project->uid, first));
		TRY(project_list_add(cx, &holders, project));
	}
	if (holders.count == 0)
		return 0;

	int differs = range_lines_differ(cx, holders, &gainer);

	if (differs <= 0)
		return differs;
	TRY(accounts_open(cx, &accounts));
	TRY(range_lines_write(cx, holders));
	if (gainer)
		TRY(wsl_warn_of_range(cx, gainer->name));
	return 1;
}
