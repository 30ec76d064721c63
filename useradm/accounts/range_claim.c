/* The claim is made before the state is saved, and nothing takes it back. So neither a crash nor
 * an older state frees a range, and a project that has lost track of its own finds it again. */
#include "useradm/accounts/range_claim.h"

#include <stdio.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "useradm/accounts/directories.h"
#include "useradm/accounts/identity.h"

enum { BLOCKS = (HIGHEST_SUBIDS - LOWEST_SUBIDS) / SUBID_COUNT + 1 };

/* They are counted from the top: SSSD and systemd-nspawn pick ids from lower down. */
static id_t block_start(size_t number)
{
	return (id_t)(HIGHEST_SUBIDS - number * SUBID_COUNT);
}

static void exclude(struct range_pool *pool, int64_t first, int64_t last)
{
	if (first < LOWEST_SUBIDS)
		first = LOWEST_SUBIDS;
	for (first -= first % SUBID_COUNT; first <= last && first <= HIGHEST_SUBIDS;
	     first += SUBID_COUNT)
		pool->is_taken[(HIGHEST_SUBIDS - first) / SUBID_COUNT] = true;
}

static void exclude_each(struct range_pool *pool, struct words ids)
{
	int64_t id = 0;

	for (size_t i = 0; i < ids.count; i++)
		if (parse_number(ids.items[i], &id))
			exclude(pool, id, id);
}

static void exclude_accounts(struct range_pool *pool, struct words lines)
{
	for (size_t i = 0; i < lines.count; i++) {
		const char *field = strchr(lines.items[i], ':');

		/* After the name and the password: a uid and a gid, or a group's gid. */
		for (int count = 0; count < 2 && field && (field = strchr(field + 1, ':'));
		     count++) {
			int64_t id = strtoll(field + 1, NULL, 10);

			exclude(pool, id, id);
		}
	}
}

static int exclude_known(struct context *cx, struct range_pool *pool,
			 const struct registry *registry)
{
	struct words claimed = {0};
	struct subids ranges;

	TRY(subids_read_all(cx, &ranges));
	for (size_t i = 0; i < ranges.count; i++)
		exclude(pool, ranges.items[i].first, ranges.items[i].last);
	for (size_t i = 0; i < pool->state->count; i++) {
		const struct project *project = &pool->state->projects[i];

		exclude(pool, project->uid, project->uid);
		exclude(pool, project_subids(project), project_subids(project));
	}
	exclude(pool, registry->first_uid, registry->last_uid);
	exclude_accounts(pool, registry->accounts->files[TABLE_PASSWD].lines);
	exclude_accounts(pool, registry->accounts->files[TABLE_GROUP].lines);
	exclude_each(pool, pool->state->retired);
	exclude_each(pool, registry->neighbour_ids);
	TRY(directory_list(cx, AT_FDCWD, SUBID_DIR, &claimed));
	exclude_each(pool, claimed);
	return 0;
}

static int pool_fill(struct context *cx, struct range_pool *pool)
{
	struct state state = *pool->state;
	SCOPED_REGISTRY registry = {0};
	struct accounts accounts;

	NEED(pool->is_taken = allocate(cx, BLOCKS, sizeof(bool)));
	TRY(accounts_read(cx, &accounts));
	TRY(registry_open(&state, &accounts, &registry));
	for (size_t i = 0; i < BLOCKS; i++)
		pool->is_taken[i] = !registry_maps(&registry, block_start(i), SUBID_COUNT);
	if (!memchr(pool->is_taken, false, BLOCKS))
		return fail(cx, ERANGE,
			    "containers needs %d ids from between %d and %d, and this container "
			    "maps none of those; give it a wider id map, or use a virtual machine",
			    SUBID_COUNT, LOWEST_SUBIDS, HIGHEST_SUBIDS + SUBID_COUNT - 1);
	/* A WSL distribution that is stopped cannot be asked for its ranges. */
	pool->next = is_wsl_kernel(cx) ? arc4random_uniform(BLOCKS) : 0;
	return exclude_known(cx, pool, &registry);
}

/* A directory such as LDAP cannot be listed. By convention, whoever takes a block registers its
 * first id there. */
static int pool_take(struct context *cx, struct range_pool *pool, id_t *out)
{
	struct directories *directories = NULL;

	if (!pool->is_taken)
		TRY(pool_fill(cx, pool));
	TRY(directories_open(cx, &directories));
	*out = 0;
	for (size_t tried = 0; tried < BLOCKS && !*out; tried++) {
		if (!pool->is_taken[pool->next] &&
		    !directories_have_id(directories, block_start(pool->next)))
			*out = block_start(pool->next);
		pool->is_taken[pool->next] = true;
		pool->next = (pool->next + 1) % BLOCKS;
	}
	directories_close(directories);
	if (*out)
		return 0;
	return fail(cx, ERANGE,
		    "no %d ids in a row are free between %d and %d; narrow the ranges that "
		    "/etc/subuid and /etc/subgid give to others there",
		    SUBID_COUNT, LOWEST_SUBIDS, HIGHEST_SUBIDS + SUBID_COUNT - 1);
}

id_t range_of_uid(uid_t uid)
{
	char path[sizeof(MARKER_DIR SUBID_LINK) + 16];
	char target[16] = "";

	(void)snprintf(path, sizeof(path), MARKER_DIR "/%u/" SUBID_LINK, uid);
	if (readlink(path, target, sizeof(target) - 1) <= 0)
		return 0;

	id_t first = subid_block((id_t)strtoul(target, NULL, 10));

	return subid_owner(first) == uid ? first : 0;
}

static int make_link(struct context *cx, const char *target, const char *path)
{
	NEED(target && path);
	if (symlink(target, path) < 0)
		return fail_errno(cx, "cannot make %s", path);
	return file_sync_parent(cx, path);
}

int range_claim(struct context *cx, uid_t uid, id_t first)
{
	if (range_of_uid(uid) == first)
		return 0;

	SCOPED_FD claims = directory_ensure(cx, AT_FDCWD, SUBID_DIR, 0711);
	const char *link = format(cx, MARKER_DIR "/%u/" SUBID_LINK, uid);
	uid_t owner = subid_owner(first);

	TRY(claims);
	NEED(link);
	if ((owner && owner != uid) || range_of_uid(uid))
		return fail(cx, EEXIST,
			    "the state gives uid %u the ids from %u on, which " SUBID_DIR
			    " contradicts; restore the state that this machine had",
			    uid, first);
	TRY(file_sync_parent(cx, SUBID_DIR));
	/* The marker's link counts only once the claim agrees with it. */
	TRY(file_remove(cx, AT_FDCWD, link));
	TRY(make_link(cx, format(cx, "%u", first), link));
	if (owner)
		return 0;
	return make_link(cx, format(cx, "../uid/%u", uid), format(cx, SUBID_DIR "/%u", first));
}

int range_issue(struct context *cx, struct range_pool *pool, struct project *project)
{
	struct words settings = {0};
	id_t first = 0;

	if (!project_has_containers(project) || project_subids(project))
		return 0;
	if (!(first = range_of_uid(project->uid)))
		TRY(pool_take(cx, pool, &first));
	TRY(range_claim(cx, project->uid, first));
	TRY(words_extend(cx, &settings, project->settings));
	TRY(words_add(cx, &settings, format(cx, SUBIDS_KEY "=%u", first)));
	words_sort(settings);
	project->settings = settings;
	return 0;
}
