/* useradm add-project */
#include <strings.h>

#include "lib/host/slice.h"
#include "useradm/accounts/delete.h"
#include "useradm/accounts/identity.h"
#include "useradm/accounts/logins.h"
#include "useradm/accounts/password.h"
#include "useradm/accounts/provision.h"
#include "useradm/accounts/wsl.h"
#include "useradm/cli/output.h"
#include "useradm/copy/copy.h"
#include "useradm/defaults/defaults.h"
#include "useradm/git/git.h"
#include "useradm/grants/tidy.h"
#include "useradm/key/key.h"
#include "useradm/projects/initial_settings.h"
#include "useradm/projects/repository.h"
#include "useradm/settings/settings.h"
#include "useradm/setup/activate.h"
#include "useradm/transaction/change.h"
#include "useradm/transaction/ranges.h"

static int count_repositories(const struct invocation *in)
{
	return has_option(in, OPTION_REMOTE) + has_option(in, OPTION_HOST_CHECKOUT) +
	       has_option(in, OPTION_FROM);
}

static int choose_repository(const struct change *change, struct project *project)
{
	const char *checkout = option_value(change->in, OPTION_HOST_CHECKOUT);
	const char *from = option_value(change->in, OPTION_FROM);

	if (from && from[0] == '~')
		TRY(tidy_path(change->cx, origin_of_command(project), &from));
	if (from)
		return repository_choose_source(change->cx, &change->state, project, from,
						change->in->options[OPTION_INCLUDE]);
	if (checkout && checkout[0] == '~')
		TRY(tidy_path(change->cx, origin_of_command(project), &checkout));

	int chosen = repository_choose(change->cx, &change->state, project,
				       option_value(change->in, OPTION_REMOTE), checkout);

	return chosen > 0 && project->checkout ? checkout_anchor(change->cx, project->checkout)
					       : chosen;
}

static int choose_identity(struct change *change, const struct accounts *accounts,
			   struct project *project)
{
	SCOPED_REGISTRY registry = {0};

	TRY(registry_open(&change->state, accounts, &registry));
	TRY(registry_name(&registry, NULL, project));
	return registry_uid(&registry, option_value(change->in, OPTION_UID), &project->uid);
}

/* The account files are not kept locked while a remote is tried or a tool is looked for. */
static int prepare_project(struct change *change, struct accounts *accounts,
			   struct project *project, struct defaults *defaults)
{
	const char *caller = invoking_user();

	if (project->owners.count == 0 && !same(caller, "root"))
		TRY(owners_add(change->cx, (struct words){&caller, 1}, &project->owners));
	TRY(accounts_open(change->cx, accounts));
	TRY(choose_identity(change, accounts, project));
	/* Before the repository, since they may name the host user. */
	if (has_option(change->in, OPTION_FROM))
		TRY(defaults_apply_settings(change, project, defaults));
	TRY(initial_settings_put(change->cx, project, change->in->options[OPTION_SET]));
	if (count_repositories(change->in) == 0)
		return 0;
	accounts_close(accounts);
	TRY(choose_repository(change, project));
	TRY(defaults_find_tools(change, defaults, project));
	TRY(accounts_open(change->cx, accounts));
	if (accounts_have_name(accounts, project->user))
		return fail(change->cx, EEXIST, "the user %s has just been made by another tool",
			    project->user);
	return 0;
}

/* The state learns of the project first, so that the next command can undo what a crash leaves. */
static int build(struct change *change, struct project project)
{
	SCOPED_ACCOUNTS accounts = {0};
	struct defaults defaults = {0};
	struct secret password;
	struct secret key;

	TRY(prepare_project(change, &accounts, &project, &defaults));
	TRY(activate(change, &accounts));
	TRY(key_obtain(change, &key));
	TRY(defaults_apply_rest(change, &defaults, key, &project));
	TRY(password_issue(change->cx, key, &project, &password));
	TRY(state_insert(change->cx, &change->state, project));
	TRY(checkouts_guard(change->cx, &change->state));
	TRY(state_save(change->cx, &change->state));
	TRY(state_select(change->cx, &change->state, (struct lookup){.uid = project.uid},
			 &change->project));
	/* Before it is ready, so that no crash leaves it open to the servers that ask no PAM. */
	TRY(logins_sync(change->cx, &change->state));
	return provision(&accounts, change->project, password);
}

static int create(struct change *change, const char *name, struct words owners,
		  enum network network)
{
	int result = build(change, (struct project){.name = name,
						    .phase = PHASE_CREATING,
						    .enabled = true,
						    .network = network,
						    .owners = owners});

	if (result < 0 && change->project) {
		const char *cause = format(change->cx, "%s", change->cx->error);

		NEED(cause);
		if (delete_project(change->cx, &change->state, change->project, NULL) < 0)
			warn("the next command will finish undoing this: %s", change->cx->error);
		set_error(change->cx, "%s", cause);
	}
	TRY(result);
	change->project->phase = PHASE_READY;
	return change_commit(change);
}

static int repair(struct change *change, struct words owners, enum network network)
{
	const char *wanted = option_value(change->in, OPTION_UID);
	struct project *project = change->project;
	SCOPED_ACCOUNTS accounts = {0};
	struct secret password;
	struct secret key;
	int64_t uid = 0;

	if (wanted && (!parse_number(wanted, &uid) || uid != project->uid))
		return fail(change->cx, EEXIST, "%s has uid %u, which cannot be changed",
			    project->name, project->uid);
	TRY(owners_add(change->cx, owners, &project->owners));
	if (has_option(change->in, OPTION_NETWORK))
		project->network = network;
	TRY(initial_settings_put(change->cx, project, change->in->options[OPTION_SET]));
	TRY(choose_repository(change, project));
	TRY(unseal_password(change->cx, project, &key, &password));
	TRY(accounts_open(change->cx, &accounts));
	TRY(activate(change, &accounts));

	int repaired = provision(&accounts, project, password);

	TRY(repaired);
	accounts_close(&accounts);
	TRY(shims_sync(change->cx, project));
	TRY(logins_sync(change->cx, &change->state));

	int saved = change_commit(change);

	if (saved == 0)
		saved = range_sync(change->cx, project);
	if (saved > 0 && has_option(change->in, OPTION_SET) && slices_exist())
		TRY(slice_limit(change->cx, project));
	return saved < 0 ? saved : saved || repaired;
}

static void warn_of_namesake(const struct state *state, const char *name)
{
	for (size_t i = 0; i < state->count; i++) {
		const char *other = state->projects[i].name;

		if (same(other, name) || strcasecmp(other, name) != 0)
			continue;
		warn("%s is a second project beside %s, as case counts in a name. If you meant %s: "
		     "sudo useradm remove-project %s",
		     name, other, other, name);
		return;
	}
}

static int add_project(struct invocation *in, const void *unused)
{
	const char *name = operand(in, 0);
	SCOPED_CHANGE change = NO_CHANGE;
	enum network network = NETWORK_INTERNET;
	struct words owners = {0};

	(void)unused;
	if (!is_project_name(name))
		return fail(in->cx, EINVAL,
			    "'%.80s' is no project name: use 1 to 64 of A-Z a-z 0-9 . _ -, a "
			    "letter or digit first",
			    name);
	if (has_option(in, OPTION_REMOTE) && has_option(in, OPTION_HOST_CHECKOUT))
		return fail_usage(in->cx, "give --remote or --host-checkout, not both");
	if (count_repositories(in) > 1)
		return fail_usage(in->cx, "--from goes with neither --remote nor --host-checkout; "
					  "the copy has the source's own origin");
	if (has_option(in, OPTION_INCLUDE) && !has_option(in, OPTION_FROM))
		return fail_usage(in->cx, "--include goes with --from");
	if (has_option(in, OPTION_NETWORK))
		TRY(parse_network(in->cx, option_value(in, OPTION_NETWORK), &network));
	TRY(owners_add(in->cx, in->options[OPTION_OWNER], &owners));
	if (count_repositories(in))
		TRY(change_begin(in, NULL, &change));
	else
		TRY(change_begin_adding(in, name, &change));

	int found = change_select(&change, (struct lookup){.name = name});

	if (found != -ESRCH)
		TRY(found);

	int changed = found == 0 ? repair(&change, owners, network)
				 : create(&change, name, owners, network);

	TRY(changed);
	if (found < 0)
		warn_of_namesake(&change.state, name);
	initial_settings_warn(in->cx, change.project, in->options[OPTION_SET]);
	TRY(wsl_close_and_advise(in->cx, &change.project->uid, 1, name));
	TRY(change_finish(&change));
	if (changed && change.project->checkout)
		TRY(sources_warn_of_writer(in->cx, change.project->checkout));

	int cloned = work_tree_make(in->cx, &change.state, change.project);

	if (cloned < 0)
		return fail(
			in->cx, EIO,
			"%s is there, but has no clone yet; run this again once this is fixed: %s",
			name, in->cx->error);
	changed = changed || cloned;
	return change_report(&change, changed,
			     format(in->cx,
				    "%s %s: user %s, uid %u. Enter it with: sudo useradm enter %s",
				    found < 0 ? "Added"
				    : changed ? "Updated"
					      : "Already have",
				    name, change.project->user, change.project->uid, name));
}

int verb_add_project(struct invocation *in)
{
	return change_retrying(add_project, in, NULL);
}
