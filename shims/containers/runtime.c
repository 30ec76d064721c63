/* What podman and its OCI runtime keep in the runtime directory. */
#include "lib/os/tree.h"
#include "shims/containers/service.h"

enum { ID_LENGTH = 64 };

int runtime_list_containers(struct context *cx, struct words *out)
{
	struct words runtimes = WORDS("crun", "runc");

	for (size_t i = 0; i < runtimes.count; i++) {
		struct words names = {0};

		TRY(directory_list(cx, AT_FDCWD, runtimes.items[i], &names));
		for (size_t j = 0; j < names.count; j++)
			if (strlen(names.items[j]) == ID_LENGTH && is_word(names.items[j]))
				TRY(words_add(
					cx, out,
					format(cx, "%s/%s", runtimes.items[i], names.items[j])));
	}
	return 0;
}

/* After `useradm stop`, podman would still count on mounts, addresses and helpers that are gone.
 * The caller has seen that nothing runs. Registry logins, in containers/auth.json, stay. */
int runtime_forget_killed(struct context *cx)
{
	struct words containers = {0};
	struct words entries = {0};
	struct words stale = WORDS("libpod", "netns", "crun", "runc");
	const char *locks = format(cx, "/dev/shm/libpod_rootless_lock_%u", getuid());

	NEED(locks);
	TRY(runtime_list_containers(cx, &containers));
	if (containers.count == 0)
		return 0;
	TRY(file_remove(cx, AT_FDCWD, locks));
	TRY(directory_list(cx, AT_FDCWD, "containers", &entries));
	for (size_t i = 0; i < entries.count; i++) {
		const char *path = format(cx, "containers/%s", entries.items[i]);

		NEED(path);
		if (!same(entries.items[i], "auth.json"))
			TRY(tree_delete(cx, AT_FDCWD, path));
	}
	for (size_t i = 0; i < stale.count; i++)
		TRY(tree_delete(cx, AT_FDCWD, stale.items[i]));
	return 0;
}
