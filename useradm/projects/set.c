/* useradm set */
#include "lib/base/text.h"
#include "lib/host/slice.h"
#include "useradm/accounts/disk.h"
#include "useradm/accounts/identity.h"
#include "useradm/cli/output.h"
#include "useradm/grants/port.h"
#include "useradm/projects/set_remote.h"
#include "useradm/projects/set_variable.h"
#include "useradm/settings/settings.h"
#include "useradm/transaction/change.h"
#include "useradm/transaction/ranges.h"

/* Not in the table: the owners are a list, which a profile adds to as it does to the grants. */
static const struct setting_rules owners = {.name = "owners", .sample = "alice,bob"};
/* Nor is this: it is tried before it is stored, and the clone follows it. */
static const struct setting_rules remote = {
	.name = "remote", .sample = "git@github.com:acme/web.git, for a repository that has moved"};

void explain_set(void)
{
	static const enum setting first[] = {
		SETTING_HOST_USER,     SETTING_MAX_PUSH, SETTING_EXPIRES, SETTING_MAX_SESSIONS,
		SETTING_MAX_PROCESSES, SETTING_MEMORY,	 SETTING_CPU};
	enum setting order[SETTING_COUNT];

	settings_in_order(first, COUNT(first), order);
	say("Keys, each with a sample value ('none' unsets one):");
	say("  %-13s  %s", owners.name, owners.sample);
	for (size_t i = 0; i < SETTING_COUNT; i++)
		say("  %-13s  %s", settings[order[i]]->name, settings[order[i]]->sample);
	say("  %-13s  %s", remote.name, remote.sample);
	say("  %-13s  %s", VARIABLE_PREFIX "KEY", "VALUE; write -- before one that begins with -");
}

static int set_owners(struct context *cx, struct project *project, const char *typed)
{
	project->owners = (struct words){0};
	if (same(typed, "none"))
		return 0;
	return owners_add(cx, (struct words){&typed, 1}, &project->owners);
}

static int set_setting(struct invocation *in, const void *unused)
{
	const char *name = operand(in, 1);
	enum setting setting = setting_find(name);
	const struct setting_rules *rules = setting < SETTING_COUNT ? settings[setting] : &owners;
	const char *value =
		joined(in->cx, words_from(in->operands, 2), rules == &owners ? "," : " ");
	SCOPED_CHANGE change = NO_CHANGE;
	struct words dropped = {0};

	(void)unused;
	NEED(value);
	if (!same(name, rules->name))
		return setting_refuse(in->cx, name);
	TRY(change_begin(in, operand(in, 0), &change));
	if (rules == &owners)
		TRY(set_owners(in->cx, change.project, value));
	else
		TRY(setting_put(in->cx, change.project, setting, value));
	if (rules == &owners && change.project->owners.count)
		NEED(value = joined(in->cx, change.project->owners, ","));
	TRY(ports_drop_void(in->cx, change.project, &dropped));

	int changed = change_commit(&change);

	TRY(changed);
	for (size_t i = 0; i < dropped.count; i++)
		warn("the grant port %s is revoked, as it needs a private localhost",
		     dropped.items[i]);
	/* An earlier command may have saved the same value, and been killed. */
	if (setting == SETTING_CONTAINERS && !changed)
		TRY(changed = range_sync(in->cx, change.project));
	if (setting == SETTING_DISK) {
		TRY(change_finish(&change));
		TRY(disk_sync(in->cx, change.project));
	}
	setting_warn_of_slip(in->cx, change.project, rules, value);

	bool has_slice = rules->ending_with_slice && slices_exist();
	const char *ending = has_slice ? rules->ending_with_slice : rules->ending;

	if (setting == SETTING_DISK && !project_setting(change.project, setting))
		ending = NULL;
	if (has_slice && slice_limit(in->cx, change.project) < 0)
		return fail(in->cx, EIO,
			    "%s is saved, but not in force, and no session opens until it is: %s",
			    name, in->cx->error);
	return change_report(&change, changed,
			     format(in->cx, "%s: %s is %s%s", change.project->name, name, value,
				    ending ? ending : "."));
}

int verb_set(struct invocation *in)
{
	if (starts_with(operand(in, 1), VARIABLE_PREFIX))
		return set_variable(in);
	if (same(operand(in, 1), remote.name))
		return set_remote(in);
	return change_retrying(set_setting, in, NULL);
}
