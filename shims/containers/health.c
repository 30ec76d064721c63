/* podman leaves health checks to systemd's timers, which a project does not have. Without them, a
 * compose file's `condition: service_healthy` would wait for ever. */
#include <signal.h>
#include <sys/wait.h>

#include "lib/base/locations.h"
#include "lib/os/run.h"
#include "shims/containers/service.h"

#define HEALTH_FILE LIBEXEC_DIR "/container-health"

/* podman has this many locks, and so no more containers. */
enum { MAX_CONTAINERS = 2048 };

/* A container that starts again gets a new directory, so the inode tells its runs apart. */
static struct watch {
	ino_t inode;
	pid_t checker;	   /* 0 if none runs */
	bool is_inspected; /* in its second round, so that a short-lived container costs nothing */
	bool is_present;
} watches[MAX_CONTAINERS];
static size_t watch_count;

static int lead_group(struct context *cx, const void *data)
{
	(void)data;
	return setpgid(0, 0) < 0 ? fail_errno(cx, "cannot make a process group") : 0;
}

static int visit(struct context *cx, const char *directory)
{
	struct stat status;
	size_t i = 0;

	if (stat(directory, &status) < 0)
		return 0;
	while (i < watch_count && watches[i].inode != status.st_ino)
		i++;
	if (i == watch_count) {
		if (watch_count < MAX_CONTAINERS)
			watches[watch_count++] = (struct watch){status.st_ino, .is_present = true};
		return 0;
	}
	watches[i].is_present = true;
	if (watches[i].checker && waitpid(watches[i].checker, NULL, WNOHANG) != 0)
		watches[i].checker = 0;
	if (watches[i].is_inspected)
		return 0;
	watches[i].is_inspected = true;
	return job_start(cx,
			 &(struct job){.argv = WORDS(HEALTH_FILE, basename(directory)),
				       .prepare = lead_group},
			 &watches[i].checker);
}

static void drop_absent(void)
{
	SCOPED_CONTEXT cx = {0};

	for (size_t i = watch_count; i-- > 0;) {
		if (watches[i].is_present) {
			watches[i].is_present = false;
			continue;
		}
		if (watches[i].checker) {
			(void)killpg(watches[i].checker, SIGTERM);
			(void)kill(watches[i].checker, SIGKILL);
			(void)!job_wait(&cx, watches[i].checker);
		}
		watches[i] = watches[--watch_count];
	}
}

int health_update(struct context *cx)
{
	struct words containers = {0};

	TRY(runtime_list_containers(cx, &containers));
	for (size_t i = 0; i < containers.count; i++)
		TRY(visit(cx, containers.items[i]));
	drop_absent();
	return 0;
}

void health_end(void)
{
	for (size_t i = 0; i < watch_count; i++)
		watches[i].is_present = false;
	drop_absent();
}
