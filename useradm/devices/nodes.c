#include "useradm/devices/nodes.h"

#include <sys/sysmacros.h>

#include "lib/base/clock.h"
#include "lib/host/device_nodes.h"
#include "lib/host/netd.h"
#include "lib/os/file.h"
#include "lib/os/lock.h"
#include "lib/store/state.h"
#include "useradm/devices/find.h"

enum { LOCK_TIMEOUT = 10 };

struct wanted {
	const char *name; /* of the project's node */
	struct device device;
	int64_t expires_at;
};

struct survey {
	struct context *cx;
	struct wanted *items;
	size_t count;
	struct words notes;
	bool may_start_netd; /* not in an entry, where it would inherit the session's view */
};

static int find_granted(struct survey *survey, const struct project *project,
			const struct grant *grant, struct devices *out)
{
	struct context *cx = survey->cx;
	struct device device;

	if (same(grant->value, GPU_PRESET))
		return devices_find_gpus(cx, out);

	int result = device_find(cx, grant->value, &device);

	if (result == -ENOENT)
		return 0;
	if (result == -ENOMEM)
		return result;
	if (result == 0 && grant->subject && same(device.class, grant->subject))
		return devices_add(cx, out, device);
	if (result == 0) {
		const char *text = device_class_text(cx, device.class);

		NEED(text);
		set_error(cx, "it is now %s, and was something else when it was granted", text);
	}
	return words_add(
		cx, &survey->notes,
		format(cx, "%s goes without %s: %s", project->name, grant->value, cx->error));
}

static int survey_grants(struct survey *survey, const struct project *project)
{
	struct context *cx = survey->cx;

	for (size_t i = 0; i < project->grant_count; i++) {
		const struct grant *grant = &project->grants[i];
		struct devices found = {0};

		if (grant->kind != KIND_DEVICE || has_expired(grant->expires_at, clock_now()))
			continue;
		TRY(find_granted(survey, project, grant, &found));
		for (size_t j = 0; j < found.count; j++) {
			const struct stat *node = &found.items[j].node;
			const char *name = format(cx, "%c%u.%u", S_ISBLK(node->st_mode) ? 'b' : 'c',
						  major(node->st_rdev), minor(node->st_rdev));

			NEED(name);
			NEED(survey->items = grow(cx, survey->items, survey->count,
						  sizeof(*survey->items)));
			survey->items[survey->count++] =
				(struct wanted){name, found.items[j], grant->expires_at};
		}
	}
	return 0;
}

/* The last expiry of the grants for a node: 0 for never, and -1 if it has no grant. */
static int64_t expiry_of(const struct survey *survey, const char *name)
{
	int64_t last = -1;

	for (size_t i = 0; i < survey->count && last != 0; i++)
		if (same(survey->items[i].name, name) &&
		    (survey->items[i].expires_at == 0 || survey->items[i].expires_at > last))
			last = survey->items[i].expires_at;
	return last;
}

/* A closed node stays, so that a new grant reaches the sessions that have it. */
static int set_modes(const struct survey *survey, int directory)
{
	struct context *cx = survey->cx;
	struct words names = {0};
	bool will_expire = false;

	TRY(directory_list(cx, directory, ".", &names));
	for (size_t i = 0; i < names.count; i++) {
		int64_t expiry = expiry_of(survey, names.items[i]);

		TRY(device_node_set(cx, directory, names.items[i], expiry));
		will_expire |= expiry > 0;
	}
	if (!will_expire)
		return 0;

	struct netd_answer answer = {0};
	int result = survey->may_start_netd ? netd_ensure(cx, NETD_SYNC, &answer)
					    : netd_ask(cx, NETD_SYNC, &answer);

	if (result == 0)
		return 0;
	for (size_t i = 0; i < names.count; i++)
		if (expiry_of(survey, names.items[i]) > 0)
			TRY(device_node_set(cx, directory, names.items[i], -1));
	return fail(cx, EIO, "netd, which ends a device grant on time, does not answer: %s",
		    cx->error);
}

int nodes_prepare(struct context *cx, uid_t uid, struct words *out, struct words *notes)
{
	struct survey survey = {.cx = cx};
	struct policy policy;
	SCOPED_FD run = directory_ensure(cx, AT_FDCWD, RUN_DIR, 0700);

	TRY(run);

	SCOPED_FD directory = directory_for_uid(cx, DEVICE_NODE_DIR, uid);

	TRY(directory);
	/* The state is read under the lock, or this could open what a revocation has just closed.
	 */
	TRY(lock_within(cx, directory, DEVICE_NODE_DIR, LOCK_TIMEOUT));
	TRY(policy_load(cx, (struct lookup){.uid = uid}, &policy));
	TRY(survey_grants(&survey, &policy.project));
	for (size_t i = 0; i < survey.count; i++) {
		const struct wanted *wanted = &survey.items[i];
		const struct stat *node = &wanted->device.node;

		if (mknodat(directory, wanted->name, node->st_mode & S_IFMT, node->st_rdev) < 0 &&
		    errno != EEXIST)
			return fail_errno(cx, "cannot make a node for %s", wanted->device.path);
		TRY(words_add(cx, out, format(cx, DEVICE_NODE_DIR "/%u/%s", uid, wanted->name)));
		TRY(words_add(cx, out, wanted->device.path));
	}
	*notes = survey.notes;
	return set_modes(&survey, directory);
}

int nodes_sync(struct context *cx, const struct project *project)
{
	const char *path = format(cx, DEVICE_NODE_DIR "/%u", project->uid);
	struct survey survey = {.cx = cx, .may_start_netd = true};

	NEED(path);

	SCOPED_FD directory = open(path, DIRECTORY_FLAGS);

	if (directory < 0)
		return errno == ENOENT ? 0 : fail_errno(cx, "cannot open %s", path);
	TRY(lock_within(cx, directory, path, LOCK_TIMEOUT));
	TRY(survey_grants(&survey, project));
	return set_modes(&survey, directory);
}
