/* podman's background processes descend from whichever task first needed them, but serve all the
 * project's containers. They clean up after one that is killed, and end with the last. */
#include "useradm/tasks/podman_helpers.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/os/file.h"

#define HELPERS \
	"conmon aardvark-dns slirp4netns pasta pasta.avx2 passt passt.avx2 rootlessport " \
	"fuse-overlayfs catatonit"

/* conmon, podman's clean-up, netavark, iptables, and some to spare. */
enum { MAX_DEPTH = 8 };

static bool is_in_our_pid_namespace(pid_t pid)
{
	char path[64];
	struct stat ours;
	struct stat theirs;

	(void)snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
	return stat("/proc/self/ns/pid", &ours) == 0 && stat(path, &theirs) == 0 &&
	       ours.st_ino == theirs.st_ino;
}

static int by_pid(const void *pid, const void *process)
{
	return *(const pid_t *)pid - ((const struct process *)process)->pid;
}

static const struct process *parent_of(struct process_table table, const struct process *process)
{
	return bsearch(&process->parent, table.items, table.count, sizeof(*process), by_pid);
}

static bool has_helpers_name(const struct process *process)
{
	return is_listed(HELPERS, process->name) || same(process->name, "podman pause");
}

bool is_podman_helper(struct process_table table, const struct process *process)
{
	const struct process *above = parent_of(table, process);

	/* Beneath conmon are both a container and podman's clean-up. */
	for (int depth = 0; above && above->uid != 0 && depth < MAX_DEPTH; depth++) {
		if (has_helpers_name(above))
			return is_in_our_pid_namespace(process->pid);
		above = parent_of(table, above);
	}
	return has_helpers_name(process);
}
