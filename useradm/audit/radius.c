/* useradm audit --radius: what a compromise reaches at each layer. It gives no verdict. */
#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/model/verdict.h"
#include "lib/store/defaults.h"
#include "useradm/audit/audit.h"
#include "useradm/cli/output.h"
#include "useradm/rating/ratings.h"
#include "useradm/util/credentials.h"

struct inventory {
	struct context *cx;
	struct words shared;
	json_t *items;
	const char *layer;
	const char *who;
};

static int add(const struct inventory *inventory, const char *kind, const char *what)
{
	NEED(what);
	return document_append(inventory->cx, inventory->items,
			       json_pack("{ss so ss so}", "layer", inventory->layer, "who",
					 document_string(inventory->cx, inventory->who), "kind",
					 kind, "what", document_string(inventory->cx, what)));
}

static int add_each(const struct inventory *inventory, const char *kind, struct words list)
{
	for (size_t i = 0; i < list.count; i++)
		TRY(add(inventory, kind, list.items[i]));
	return 0;
}

static int add_credentials(const struct inventory *inventory, struct credentials found)
{
	struct context *cx = inventory->cx;

	for (size_t i = 0; i < found.count; i++) {
		const struct stat *status = &found.items[i].status;
		int64_t age = clock_now() / DAY - status->st_mtime / DAY;

		TRY(add(inventory, "credential", found.items[i].path));

		json_t *item =
			json_array_get(inventory->items, json_array_size(inventory->items) - 1);

		TRY(document_set(cx, item, "mode", json_sprintf("%04o", status->st_mode & 07777)));
		TRY(document_set(cx, item, "age_days", json_integer(age > 0 ? age : 0)));
	}
	return 0;
}

static int add_project(struct inventory *inventory, const struct project *project)
{
	static const char *const reach[NETWORK_COUNT] = {
		"none: its own ports", "allowlist: its net grants",
		"internet: it can send anything to any public host",
		"learn: it can send anything to any public host", "open: everything"};
	struct context *cx = inventory->cx;
	struct credentials found = {0};
	struct ratings ratings = {cx, .shared = inventory->shared};
	struct words holes = {0};

	inventory->layer = "project";
	inventory->who = project->name;
	TRY(add(inventory, "network", reach[project->network]));
	if (credentials_find(cx, inventory->shared, project->home, &found) < 0)
		TRY(add(inventory, "unknown", cx->error));
	TRY(add_credentials(inventory, found));
	if (project_source(project))
		TRY(add(inventory, "from",
			format(cx,
			       "it has a copy of %s, and reads the later commits of its branches",
			       project_source(project))));
	if (project->includes.count)
		TRY(add(inventory, "include", joined(cx, project->includes, ", ")));
	if (project->remote)
		TRY(add(inventory, "remote", "it reads all of its upstream repository"));
	for (size_t i = 0; i < project->grant_count; i++)
		if (!has_expired(project->grants[i].expires_at, clock_now()))
			TRY(add(inventory, "grant",
				grant_describe_rated(&ratings, project, &project->grants[i])));
	TRY(holes_list(cx, project, &holes));
	return add_each(inventory, "hole", holes);
}

static int add_owner(struct inventory *inventory, const char *user, const struct audit *audit)
{
	struct credentials found = {0};
	struct words projects = {0};

	inventory->layer = "owner";
	inventory->who = user;
	for (size_t i = 0; i < audit->state.count; i++)
		if (words_have(audit->state.projects[i].owners, user))
			TRY(words_add(inventory->cx, &projects, audit->state.projects[i].name));
	if (projects.count)
		TRY(add(inventory, "projects", joined(inventory->cx, projects, ", ")));
	if (credentials_of_person(inventory->cx, inventory->shared, user, &found) < 0)
		return add(inventory, "unknown", inventory->cx->error);
	return add_credentials(inventory, found);
}

/* Members by the group file, and those whose primary group it is. */
static int add_group(const struct inventory *inventory, const char *name)
{
	struct context *cx = inventory->cx;
	const struct group *group = getgrnam(name);
	struct words members = {0};
	int result = 0;

	if (!group)
		return 0;

	gid_t gid = group->gr_gid;

	for (char **member = group->gr_mem; *member; member++)
		TRY(words_add(cx, &members, format(cx, "%s", *member)));
	setpwent();
	for (const struct passwd *user; result == 0 && (user = getpwent());)
		if (user->pw_gid == gid && !words_have(members, user->pw_name))
			result = words_add(cx, &members, format(cx, "%s", user->pw_name));
	endpwent();
	TRY(result);

	const char *list = joined(cx, members, ", ");

	NEED(list);
	return *list ? add(inventory, "group", format(cx, "%s, as good as root: %s", name, list))
		     : 0;
}

static int add_kernel(const struct inventory *inventory)
{
	static const char prefix[] = "vmlinuz-";
	struct words names = {0};
	const char *newest = NULL;
	struct utsname system;

	if (uname(&system) < 0)
		return fail_errno(inventory->cx, "cannot tell the kernel's version");
	TRY(directory_list(inventory->cx, AT_FDCWD, "/boot", &names));
	for (size_t i = 0; i < names.count; i++)
		if (starts_with(names.items[i], prefix) &&
		    (!newest || strverscmp(names.items[i] + strlen(prefix), newest) > 0))
			newest = names.items[i] + strlen(prefix);
	if (!newest)
		return add(inventory, "kernel",
			   format(inventory->cx, "%s runs; none is installed here to compare with",
				  system.release));
	return add(inventory, "kernel",
		   format(inventory->cx, "%s runs; the newest installed is %s%s", system.release,
			  newest,
			  strverscmp(newest, system.release) > 0 ? ", which needs a reboot" : ""));
}

static int add_secrets(const struct inventory *inventory, const struct project *holder)
{
	for (size_t i = 0; i < holder->secrets.count; i++) {
		const char *entry = holder->secrets.items[i];

		TRY(add(inventory, "sealed",
			format(inventory->cx, "%s's %.*s", holder->name, (int)strcspn(entry, "="),
			       entry)));
	}
	return 0;
}

static int add_sealed(const struct inventory *inventory, const struct state *state)
{
	struct defaults_list defaults;

	for (size_t i = 0; i < state->count; i++)
		TRY(add_secrets(inventory, &state->projects[i]));
	TRY(defaults_decode_all(inventory->cx, state, &defaults));
	for (size_t i = 0; i < defaults.count; i++)
		TRY(add_secrets(inventory, &defaults.items[i].holder));
	if (state->upstream.login)
		TRY(add(inventory, "sealed", "the upstream proxy's credentials"));
	return state->vpn ? add(inventory, "sealed", "the VPN's private key") : 0;
}

static int add_root(struct inventory *inventory, const struct state *state)
{
	static const char *const files[] = {KEY_FILE, "/etc/shadow", "/etc/ssh/ssh_host_ecdsa_key",
					    "/etc/ssh/ssh_host_ed25519_key",
					    "/etc/ssh/ssh_host_rsa_key"};
	static const char *const groups[] = {"sudo",	    "docker",  "lxd",
					     "incus-admin", "libvirt", "disk"};
	struct credentials found = {0};

	inventory->layer = inventory->who = "root";
	TRY(add(inventory, "network",
		"all that the perimeter lets through; it can lift our rules"));
	if (access("/run/WSL", F_OK) == 0)
		TRY(add(inventory, "windows", "all that the Windows user has, through WSL"));
	TRY(credentials_of_person(inventory->cx, inventory->shared, "root", &found));
	for (size_t i = 0; i < COUNT(files); i++)
		TRY(credentials_add(inventory->cx, inventory->shared, files[i], &found));
	TRY(add_credentials(inventory, found));
	TRY(add_sealed(inventory, state));
	for (size_t i = 0; i < COUNT(groups); i++)
		TRY(add_group(inventory, groups[i]));
	return add_kernel(inventory);
}

static int fill_inventory(struct inventory *inventory, const struct audit *audit)
{
	struct words owners = {0};

	TRY(state_shared(audit->cx, &audit->state, &inventory->shared));
	for (size_t i = 0; i < audit->state.count; i++) {
		const struct project *project = &audit->state.projects[i];

		if (!audit_covers(audit, project))
			continue;
		TRY(add_project(inventory, project));
		for (size_t j = 0; j < project->owners.count; j++)
			TRY(words_add_new(audit->cx, &owners, project->owners.items[j]));
		if (project->host_user)
			TRY(words_add_new(audit->cx, &owners, project->host_user));
	}
	for (size_t i = 0; i < owners.count; i++)
		if (!same(owners.items[i], "root"))
			TRY(add_owner(inventory, owners.items[i], audit));
	return add_root(inventory, &audit->state);
}

static int print_table(struct context *cx, json_t *items)
{
	static const char *const keys[] = {"layer", "who", "kind"};
	struct words cells = {0};

	TRY(words_extend(cx, &cells, WORDS("LAYER", "WHO", "KIND", "WHAT")));
	for (size_t i = 0; i < json_array_size(items); i++) {
		json_t *item = json_array_get(items, i);
		json_t *age = json_object_get(item, "age_days");
		const char *what = document_text(item, "what");

		for (size_t j = 0; j < COUNT(keys); j++)
			TRY(words_add(cx, &cells, document_text(item, keys[j])));
		TRY(words_add(cx, &cells,
			      age ? format(cx, "%s  (mode %s, age %lld d)", what,
					   document_text(item, "mode"), json_integer_value(age))
				  : what));
	}
	say_table(cells, COUNT(keys) + 1);
	say_blank();
	say("Each layer also reaches those before it. Owners are admins, and so can become root.");
	return 0;
}

int radius_print(const struct audit *audit, bool as_json)
{
	json_auto_t *items = json_array();

	NEED(items);
	TRY(fill_inventory(&(struct inventory){audit->cx, .items = items}, audit));
	return as_json ? say_json(audit->cx, json_pack("{sO}", "radius", items))
		       : print_table(audit->cx, items);
}
