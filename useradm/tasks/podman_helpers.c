/* podman's background processes descend from whichever task first needed them, but serve all the
 * project's containers. They clean up after one that is killed, and end with the last. */
#include "useradm/tasks/podman_helpers.h"

#include <limits.h>
#include <stdio.h>

#include "lib/os/file.h"

#define HELPERS \
	"conmon aardvark-dns slirp4netns pasta pasta.avx2 passt passt.avx2 rootlessport " \
	"fuse-overlayfs catatonit"

/* conmon, podman's clean-up, netavark, iptables, and some to spare. */
enum { MAX_DEPTH = 8 };

/* By the installed program, since a process chooses its own name. */
static bool runs_one_of(const char *programs, pid_t pid)
{
	char path[64];
	char program[PATH_MAX] = "";
	struct stat status;

	(void)snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (stat(path, &status) < 0 || status.st_uid != 0 ||
	    readlink(path, program, sizeof(program) - 1) < 0)
		return false;
	/* An upgrade adds " (deleted)". */
	program[strcspn(program, " ")] = '\0';
	return is_listed(programs, basename(program));
}

/* Not by its pid namespace, which is ours under --pid host. */
static bool is_in_container(pid_t pid)
{
	char path[64];
	struct stat ours;
	struct stat theirs;

	(void)snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return stat("/", &ours) < 0 || stat(path, &theirs) < 0 || ours.st_dev != theirs.st_dev ||
	       ours.st_ino != theirs.st_ino;
}

bool is_podman_helper(struct process_table table, const struct process *process)
{
	const struct process *above = process_parent(table, process);

	if (runs_one_of(HELPERS, process->pid))
		return true;
	/* Beneath conmon are both a container and podman's clean-up. */
	for (int depth = 0; above && above->uid != 0 && depth < MAX_DEPTH; depth++) {
		if (runs_one_of("conmon", above->pid))
			return !is_in_container(process->pid);
		above = process_parent(table, above);
	}
	return false;
}
