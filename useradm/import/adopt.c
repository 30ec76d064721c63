/* Taking over accounts. The state is written first and /etc/passwd last, and until then the old
 * user is refused by its marker. After a crash, the same command goes on from wherever it was. */
#include <pwd.h>

#include "lib/base/locations.h"
#include "lib/os/member.h"
#include "useradm/accounts/identity.h"
#include "useradm/accounts/logins.h"
#include "useradm/accounts/password.h"
#include "useradm/accounts/processes.h"
#include "useradm/accounts/provision.h"
#include "useradm/import/import.h"
#include "useradm/key/key.h"
#include "useradm/setup/activate.h"

enum { PASSWD_UID = 2, PASSWD_HOME = 5, FIRST_UID = 30000, MOST_RETIRED = 10000 };

/* Returns 1 if the old user is still there. */
static int check_passwd(const struct accounts *accounts, const struct imported_project *imported)
{
	struct words lines = accounts->files[TABLE_PASSWD].lines;
	struct context *cx = accounts->cx;
	bool is_there = false;

	for (size_t i = 0; i < lines.count; i++) {
		struct words fields = {0};
		int64_t uid = 0;

		if (!starts_with(lines.items[i], imported->user))
			continue;
		TRY(account_fields(cx, lines.items[i], &fields));
		if (!same(fields.items[0], imported->user))
			continue;
		if (fields.count <= PASSWD_HOME || !parse_number(fields.items[PASSWD_UID], &uid) ||
		    uid != imported->uid || !same(fields.items[PASSWD_HOME], imported->home))
			return fail(cx, EINVAL,
				    "/etc/passwd gives %s another uid or home; is this that "
				    "distro's state?",
				    imported->user);
		is_there = true;
	}
	return is_there;
}

static int check_home(struct context *cx, const struct imported_project *imported)
{
	struct stat status;

	if (lstat(imported->home, &status) < 0)
		return errno == ENOENT ? 0 : fail_errno(cx, "cannot examine %s", imported->home);
	if (!S_ISDIR(status.st_mode) || status.st_uid != imported->uid)
		return fail(cx, EPERM, "%s is not a folder of uid %u; check it, then chown it",
			    imported->home, imported->uid);
	return 0;
}

/* They would keep the group sudo. */
static int check_idle(const struct change *change, const struct imported_project *imported)
{
	struct words running = {0};

	TRY(processes_list(change->cx, imported->uid, false, &running));
	if (running.count && !has_option(change->in, OPTION_FORCE))
		return fail(change->cx, EBUSY,
			    "%s still has processes, such as %s; end them, or add --force",
			    imported->user, running.items[0]);
	return 0;
}

static int prepare_project(const struct import *import, struct registry *registry,
			   struct imported_project *imported)
{
	const char *uid = format(import->cx, "%u", imported->uid);
	struct project *holder = NULL;

	NEED(uid);
	if (state_select(import->cx, registry->state, (struct lookup){.uid = imported->uid},
			 &holder) == 0 ||
	    uid_is_marked(imported->uid) || subid_owner(imported->uid) ||
	    words_have(registry->state->retired, uid))
		return fail(import->cx, EEXIST,
			    "the uid %s of %s is or was a project's here; take it out of the state "
			    "file",
			    uid, imported->user);
	TRY(registry_check_subids(registry, imported->uid));
	imported->project = (struct project){.uid = imported->uid,
					     .phase = PHASE_READY,
					     .enabled = true,
					     .name = imported->name,
					     .network = import->network};
	TRY(words_extend(import->cx, &imported->project.owners, import->owners));
	TRY(registry_name(registry, NULL, &imported->project));
	/* Work trees and virtual environments have the home's path written in them. */
	imported->project.home = imported->project.workdir = imported->home;
	return 0;
}

static int examine(const struct import *import, struct change *change, struct registry *registry,
		   struct imported_project *imported)
{
	struct project *known = NULL;
	int is_there = check_passwd(registry->accounts, imported);

	TRY(is_there);
	if (state_select(import->cx, &change->state, (struct lookup){.name = imported->name},
			 &known) < 0)
		TRY(prepare_project(import, registry, imported));
	else if (known->uid != imported->uid || !same(known->home, imported->home))
		return fail(import->cx, EEXIST,
			    "there is another project %s here; rename it in both files",
			    imported->name);
	else
		imported->project = *known;
	imported->is_adopted_now = !known || is_there;
	if (!imported->is_adopted_now)
		return 0;
	TRY(check_home(import->cx, imported));
	return check_idle(change, imported);
}

/* The account files do not show the users of LDAP and the like, whose processes we would end. */
static int check_directories(struct context *cx, const struct imported_project *imported)
{
	const struct passwd *holder = getpwuid(imported->uid);

	if (!holder || same(holder->pw_name, imported->user) ||
	    same(holder->pw_name, imported->project.user))
		return 0;
	return fail(cx, EEXIST, "the uid %u of %s is %s's here; take it out of the state file",
		    imported->uid, imported->user, holder->pw_name);
}

static int examine_all(struct import *import, struct change *change, struct accounts *accounts,
		       struct project_list *out)
{
	SCOPED_REGISTRY registry = {0};
	struct index old_users = {0};

	TRY(registry_open(&change->state, accounts, &registry));
	for (size_t i = 0; i < import->count; i++) {
		struct imported_project *imported = &import->items[i];

		if (imported->user && !imported->was_removed)
			TRY(examine(import, change, &registry, imported));
		if (!imported->is_adopted_now)
			continue;
		TRY(index_add(import->cx, &old_users, imported->user, 0));
		TRY(project_list_add(import->cx, out, &imported->project));
	}
	/* In memory only, to learn whether anything else has one of the ids. */
	struct accounts trial = *accounts;

	TRY(accounts_remove(&trial, &old_users));
	for (size_t i = 0; i < out->count; i++)
		TRY(accounts_add(&trial, out->items[i], "!"));
	for (size_t i = 0; i < import->count; i++)
		if (import->items[i].is_adopted_now)
			TRY(check_directories(import->cx, &import->items[i]));
	return 0;
}

/* Files of a project that was removed there may still carry its uid. */
static int retire_uids(const struct import *import, struct state *state)
{
	struct project *holder = NULL;

	for (int64_t uid = FIRST_UID; uid < import->next_uid && uid < FIRST_UID + MOST_RETIRED;
	     uid++)
		if (state_select(import->cx, state, (struct lookup){.uid = (uid_t)uid}, &holder) <
		    0)
			TRY(words_add_new(import->cx, &state->retired,
					  format(import->cx, "%u", (uid_t)uid)));
	return 0;
}

/* Gives the hash of its password, which is new unless an earlier run came this far. */
static int add_to_state(struct change *change, struct secret key, struct project *project,
			const char **hash)
{
	SCOPED_CONTEXT one = {0};
	struct secret password;
	const char *scratch_hash = NULL;

	if (project->password) {
		TRY(unseal(change->cx, key, project, PASSWORD_LABEL, &password));
	} else {
		TRY(password_issue(change->cx, key, project, &password));
		TRY(state_insert(change->cx, &change->state, *project));
	}
	if (password_hash(&one, password, &scratch_hash) < 0)
		return fail(change->cx, EIO, "%s", one.error);
	NEED(*hash = format(change->cx, "%s", scratch_hash));
	return 0;
}

static int make_home_private(struct context *cx, const struct imported_project *imported)
{
	SCOPED_FD home = open(imported->home, DIRECTORY_FLAGS);

	if (home < 0 && errno == ENOENT)
		return 0;
	if (home < 0 || fchown(home, (uid_t)-1, imported->uid) < 0 || fchmod(home, 0700) < 0)
		return fail_errno(cx, "cannot make %s private", imported->home);
	return 0;
}

static int take_over(struct import *import, struct change *change, struct accounts *accounts,
		     struct project_list projects)
{
	struct index old_users = {0};
	struct words hashes = {0};
	struct secret key;

	TRY(activate(change, accounts));
	TRY(key_obtain(change, &key));
	TRY(ledger_begin(import));
	for (size_t i = 0; i < import->count; i++) {
		struct imported_project *imported = &import->items[i];
		const char *hash = NULL;

		if (!imported->is_adopted_now)
			continue;
		TRY(add_to_state(change, key, &imported->project, &hash));
		TRY(words_add(import->cx, &hashes, hash));
		TRY(index_add(import->cx, &old_users, imported->user, 0));
		TRY(processes_end(import->cx, imported->uid));
		TRY(make_home_private(import->cx, imported));
	}
	TRY(retire_uids(import, &change->state));
	TRY(state_save(import->cx, &change->state));
	/* An adopted home may hold a key or a ~/.forward. */
	TRY(logins_sync(import->cx, &change->state));
	TRY(accounts_remove(accounts, &old_users));
	TRY(provision_accounts(accounts, projects, hashes));
	for (size_t i = 0; i < projects.count; i++) {
		/* One may have got in since the first look. */
		TRY(processes_end(import->cx, projects.items[i]->uid));
		change_log(change, projects.items[i]);
	}
	return 0;
}

int import_adopt(struct import *import, struct change *change, bool only_checks)
{
	SCOPED_ACCOUNTS accounts = {0};
	struct project_list projects = {0};

	TRY((only_checks ? accounts_read : accounts_open)(import->cx, &accounts));
	TRY(examine_all(import, change, &accounts, &projects));
	TRY(lobby_close(import, &accounts));
	if (only_checks)
		return 0;
	TRY(accounts_save(&accounts));
	return projects.count ? take_over(import, change, &accounts, projects) : 0;
}
