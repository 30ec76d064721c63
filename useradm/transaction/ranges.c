#include "useradm/transaction/ranges.h"

#include "lib/os/member.h"
#include "useradm/accounts/files.h"
#include "useradm/accounts/range_claim.h"
#include "useradm/accounts/range_lines.h"
#include "useradm/accounts/wsl.h"
#include "useradm/net/net.h"

static int await_rules(struct context *cx, struct project_list projects)
{
	for (size_t i = 0; i < projects.count; i++) {
		const char *terms = NULL;

		TRY(network_terms(cx, projects.items[i], &terms));
		if (*terms)
			return network_settle(cx, projects.items[i]->name);
	}
	return 0;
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
	/* A running session can use a line at once, so the rules must know the range first. */
	if (gainer)
		TRY(await_rules(cx, holders));
	TRY(accounts_open(cx, &accounts));
	TRY(range_lines_write(cx, holders));
	if (gainer)
		TRY(wsl_warn_of_range(cx, gainer->name));
	return 1;
}
