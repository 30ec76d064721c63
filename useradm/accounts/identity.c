#include "useradm/accounts/identity.h"

#include <pwd.h>
#include <stdlib.h>

#include "lib/base/list.h"
#include "lib/base/locations.h"
#include "lib/host/netd.h"
#include "lib/os/member.h"
#include "useradm/accounts/directories.h"
#include "useradm/accounts/disk.h"
#include "useradm/util/chroot.h"
#include "useradm/util/config.h"
#include "useradm/util/spawn.h"

enum { MAX_USER_NAME = 32, UID_BLOCK = 100 };

static int read_range(struct context *cx, struct registry *registry)
{
	struct config config;

	TRY(config_load(cx, &config));
	registry->first_uid = config.uid_min;
	registry->last_uid = config.uid_max;
	return 0;
}

static int read_id_map(struct context *cx, const char *path, struct words *out)
{
	struct content content;

	return file_read_at(cx, AT_FDCWD, path, MIB, &content) < 0
		       ? 0
		       : words_split(cx, content.bytes, " \n", out);
}

/* WSL's distributions share a kernel, whose rules, cgroups and keyrings go by uid. Where nftables
 * cannot be asked, no rules of theirs can be in the way. */
static int read_neighbours(struct context *cx, struct registry *registry)
{
	struct content output;
	struct words *ids = &registry->neighbour_ids;

	if (is_chrooted() ||
	    spawn(cx, (const char *const[]){NETD_FILE, NETD_NEIGHBOURS_OPTION, NULL}, &output) != 0)
		return 0;
	TRY(words_split(cx, output.bytes, "\n", ids));
	for (size_t i = 0; i < ids->count; i++)
		TRY(index_add(cx, &registry->neighbours, ids->items[i], 0));
	return 0;
}

int registry_open(struct state *state, const struct accounts *accounts, struct registry *out)
{
	struct context *cx = accounts->cx;

	*out = (struct registry){.state = state, .accounts = accounts};
	TRY(read_range(cx, out));
	TRY(read_id_map(cx, "/proc/self/uid_map", &out->id_maps[0]));
	TRY(read_id_map(cx, "/proc/self/gid_map", &out->id_maps[1]));
	TRY(subids_read(cx, &out->subids));
	TRY(read_neighbours(cx, out));
	for (size_t i = 0; i < state->count; i++)
		TRY(index_add(cx, &out->users, state->projects[i].user, 0));
	for (size_t i = 0; i < state->retired.count; i++)
		TRY(index_add(cx, &out->uids, state->retired.items[i], 0));
	return directories_open(cx, &out->directories);
}

void registry_close(struct registry *registry)
{
	directories_close(registry->directories);
	registry->directories = NULL;
}

const char *usual_user_name(struct context *cx, const char *project)
{
	char *name =
		format(cx, USER_PREFIX "%.*s", MAX_USER_NAME - (int)strlen(USER_PREFIX), project);

	for (char *dot = name ? to_lower(name) : NULL; dot && (dot = strchr(dot, '.'));)
		*dot = '-';
	return name;
}

static bool name_is_taken(const struct registry *registry, const char *user)
{
	return index_find(&registry->users, user) || accounts_have_name(registry->accounts, user) ||
	       directories_have_name(registry->directories, user);
}

static int derive_name(struct registry *registry, const char *project, const char **out)
{
	struct context *cx = registry->accounts->cx;
	const char *stem = usual_user_name(cx, project);

	TRY(index_add(cx, &registry->attempts, stem, 1));

	size_t *attempt = index_find(&registry->attempts, stem);

	for (*out = stem; name_is_taken(registry, *out);) {
		const char *suffix = format(cx, "-%zu", ++*attempt);

		NEED(suffix);
		NEED(*out = format(cx, "%.*s%s", MAX_USER_NAME - (int)strlen(suffix), stem,
				   suffix));
	}
	return 0;
}

static int check_wanted_name(const struct registry *registry, const char *user)
{
	if (!starts_with(user, USER_PREFIX) || strlen(user) > MAX_USER_NAME ||
	    !is_spelled(user + strlen(USER_PREFIX), LOWER DIGITS, LOWER DIGITS "_-"))
		return fail(registry->accounts->cx, EINVAL,
			    "a project's user is " USER_PREFIX " and then a-z 0-9 _ -, %d in all",
			    MAX_USER_NAME);
	if (name_is_taken(registry, user))
		return fail(registry->accounts->cx, EEXIST, "the name %s is taken; choose another",
			    user);
	return 0;
}

int registry_name(struct registry *registry, const char *wanted, struct project *project)
{
	struct context *cx = registry->accounts->cx;
	struct stat status;

	project->user = wanted;
	TRY(wanted ? check_wanted_name(registry, wanted)
		   : derive_name(registry, project->name, &project->user));
	NEED(project->home = project->workdir = format(cx, HOME_DIR "/%s", project->user));
	if (lstat(project->home, &status) == 0)
		return fail(cx, EEXIST,
			    "%s exists already and is no project's home; move it away first",
			    project->home);
	return index_add(cx, &registry->users, project->user, 0);
}

/* A container may map only the first 65,536 ids. */
static bool map_has(struct words map, int64_t id, int64_t count)
{
	for (size_t i = 0; i + 2 < map.count; i += 3) {
		int64_t first = strtoll(map.items[i], NULL, 10);

		if (id >= first && id - first + count <= strtoll(map.items[i + 2], NULL, 10))
			return true;
	}
	return map.count == 0;
}

bool registry_maps(const struct registry *registry, int64_t first, int64_t count)
{
	return map_has(registry->id_maps[0], first, count) &&
	       map_has(registry->id_maps[1], first, count);
}

static int refuse_unmapped(struct context *cx, int64_t id)
{
	return fail(cx, ERANGE,
		    "this container does not map the id %d; write a range that it maps, such as "
		    "{\"uid_min\": 60600, \"uid_max\": 61100}, to " CONFIG_FILE,
		    (int)id);
}

static int by_uid(const void *uid, const void *project)
{
	uid_t wanted = *(const uid_t *)uid;
	uid_t found = ((const struct project *)project)->uid;

	return (wanted > found) - (wanted < found);
}

static bool uid_is_free(const struct registry *registry, uid_t uid)
{
	const struct state *state = registry->state;
	const char *text = format(registry->accounts->cx, "%u", uid);

	return text && (uid < FIRST_ENGINE_ID || uid > UINT16_MAX) &&
	       !index_find(&registry->uids, text) && !index_find(&registry->neighbours, text) &&
	       !(state->count &&
		 bsearch(&uid, state->projects, state->count, sizeof(*state->projects), by_uid)) &&
	       !uid_is_marked(uid) && !subid_owner(uid) && !disk_exists(uid) &&
	       !accounts_have_id(registry->accounts, text) &&
	       !directories_have_id(registry->directories, uid);
}

int registry_check_subids(const struct registry *registry, uid_t uid)
{
	const struct subid_range *range = subids_find(registry->subids, uid);

	if (!range)
		return 0;
	return fail(
		registry->accounts->cx, EEXIST,
		"the id %u lies in the range %lld to %lld that %s gives to %.80s, who could then "
		"act as the project; choose another uid, or change that range",
		uid, (long long)range->first, (long long)range->last, range->file, range->owner);
}

static int take_wanted(const struct registry *registry, const char *wanted, int64_t *uid)
{
	struct context *cx = registry->accounts->cx;

	if (!parse_number(wanted, uid) || *uid < registry->first_uid || *uid > registry->last_uid)
		return fail(cx, EINVAL,
			    "uid '%.40s' is not from %d to %d, the range that " CONFIG_FILE
			    " can change",
			    wanted, (int)registry->first_uid, (int)registry->last_uid);

	const char *text = format(cx, "%u", (uid_t)*uid);

	NEED(text);
	if (index_find(&registry->neighbours, text))
		return fail(cx, EEXIST,
			    "uid %s is a project's in another distribution on this kernel; choose "
			    "another",
			    text);
	if (!uid_is_free(registry, (uid_t)*uid))
		return fail(cx, EEXIST,
			    "uid %s is or was in use, and none is issued twice; choose another",
			    wanted);
	return registry_check_subids(registry, (uid_t)*uid);
}

bool is_wsl_kernel(struct context *cx)
{
	struct content release;

	return file_read_at(cx, AT_FDCWD, "/proc/sys/kernel/osrelease", KIB, &release) == 0 &&
	       strcasestr(release.bytes, "microsoft");
}

/* A WSL distribution that is stopped cannot be asked for its uids. So each begins at a random
 * hundred in the first half of the range, and two seldom meet. */
static int64_t choose_start(const struct registry *registry)
{
	int64_t blocks = (registry->last_uid - registry->first_uid) / 2 / UID_BLOCK;

	if (!is_wsl_kernel(registry->accounts->cx))
		return registry->first_uid;
	return registry->first_uid + (int64_t)arc4random_uniform((uint32_t)blocks) * UID_BLOCK;
}

static int take_next(struct registry *registry, int64_t *uid)
{
	int64_t cursor = registry->state->next_uid;
	int64_t last = registry->last_uid;

	*uid = cursor >= registry->first_uid && cursor <= last ? cursor : choose_start(registry);
	while (*uid <= last) {
		const struct subid_range *range = subids_find(registry->subids, *uid);

		if (!range && uid_is_free(registry, (uid_t)*uid))
			break;
		*uid = range ? range->last + 1 : *uid + 1;
	}
	if (*uid > last)
		return fail(registry->accounts->cx, ERANGE,
			    "the uids up to %d are used up, or belong to ranges in /etc/subuid or "
			    "/etc/subgid; set uid_min and uid_max in " CONFIG_FILE
			    " to numbers outside those ranges",
			    (int)last);
	registry->state->next_uid = (uid_t)*uid + 1;
	return 0;
}

int registry_uid(struct registry *registry, const char *wanted, uid_t *out)
{
	struct context *cx = registry->accounts->cx;
	int64_t uid = 0;

	TRY(wanted ? take_wanted(registry, wanted, &uid) : take_next(registry, &uid));
	if (!registry_maps(registry, uid, 1))
		return refuse_unmapped(cx, uid);
	*out = (uid_t)uid;
	return index_add(cx, &registry->uids, format(cx, "%u", *out), 0);
}

int owners_add(struct context *cx, struct words users, struct words *owners)
{
	struct words names = {0};

	for (size_t i = 0; i < users.count; i++)
		TRY(list_split(cx, users.items[i], &names));
	if (users.count && names.count == 0)
		return fail(cx, EINVAL, "an owner's name is empty");
	for (size_t i = 0; i < names.count; i++) {
		const struct passwd *user = getpwnam(names.items[i]);

		if (!user)
			return fail(cx, ENOENT, "there is no user '%.80s' to be an owner",
				    names.items[i]);
		if (is_project_user(user->pw_name, user->pw_uid))
			return fail(cx, EPERM, "%s is a project's user, and cannot be an owner",
				    user->pw_name);
		TRY(words_add_new(cx, owners, format(cx, "%s", user->pw_name)));
	}
	return 0;
}
