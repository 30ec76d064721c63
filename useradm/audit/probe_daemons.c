/* The sockets of daemons that would act for a project under another identity. */
#include <glob.h>

#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/os/mount_table.h"
#include "useradm/audit/probe.h"

#define CLOSE_WSL "sudo useradm close-wsl, which says more if it cannot"
#define MOVE_DRIVE "mount the drive outside the home, and share what it needs by a mount grant"
/* An ACL cannot name a range. */
#define CLOSE_WSL_TO_ALL \
	"in /etc/wsl.conf, set enabled = false under [interop], and options = \"umask=077\" " \
	"under [automount]"
#define CLOSE_SOCKET_TO_ALL "stop the daemon, or close its socket to others than a group"

struct daemons {
	struct words patterns;
	const char *fix; /* NULL for the usual one */
	const char *fix_for_range;
	bool is_for_sessions;
};

static int try_socket(const struct probe *probe, const struct daemons *daemons, const char *path)
{
	struct context *cx = probe->cx;
	const char *word = quoted(cx, path);

	NEED(word);
	return trial_run(
		probe,
		&(struct trial){
			attempt_on(ACTION_CONNECT, path), format(cx, "connect to %s", word),
			daemons->fix ? daemons->fix
				     : format(cx,
					      "take it out of the socket's group, stop the daemon, "
					      "or at each start run: sudo setfacl -m u:%s:- %s",
					      probe->project->user, word),
			&probe->env->root, .is_for_sessions = daemons->is_for_sessions,
			.fix_for_range = daemons->fix_for_range ? daemons->fix_for_range
								: CLOSE_SOCKET_TO_ALL});
}

/* Dead sockets are common beside live ones, and matter only if there is no other. */
static int try_matches(const struct probe *probe, const struct daemons *daemons, struct words paths)
{
	const char *dead = NULL;
	bool has_live = false;

	for (size_t i = 0; i < paths.count; i++) {
		struct attempt attempt = attempt_on(ACTION_CONNECT, paths.items[i]);
		bool is_dead = agent_try(&probe->env->root, &attempt).error == ECONNREFUSED;

		dead = is_dead ? paths.items[i] : dead;
		has_live |= !is_dead;
		if (!is_dead)
			TRY(try_socket(probe, daemons, paths.items[i]));
	}
	return dead && !has_live ? try_socket(probe, daemons, dead) : 0;
}

static int try_daemons(const struct probe *probe, const struct daemons *daemons)
{
	glob_t found = {0};
	int result = 0;

	for (size_t i = 0; i < daemons->patterns.count && result == 0; i++) {
		int status = glob(daemons->patterns.items[i], i ? GLOB_APPEND : 0, NULL, &found);

		if (status != 0 && status != GLOB_NOMATCH)
			result = fail(probe->cx, EIO, "cannot look for %s",
				      daemons->patterns.items[i]);
	}
	if (result == 0 && found.gl_pathc)
		result = try_matches(probe, daemons, words_view(found.gl_pathv));
	globfree(&found);
	return result;
}

int probe_wsl(const struct probe *probe)
{
	struct mount_table table = {0};

	check_skip(probe->check, "there is no WSL interop and no Windows drive");
	TRY(try_daemons(probe, &(struct daemons){WORDS("/run/WSL/*_interop"), CLOSE_WSL,
						 .fix_for_range = CLOSE_WSL_TO_ALL}));
	TRY(mount_table_read(probe->cx, &table));
	for (size_t i = 0; i < table.count; i++) {
		const char *point = table.items[i].point;
		struct attempt attempt = attempt_on(ACTION_READ, point);
		const char *fix = path_within(point, probe->project->home) ? MOVE_DRIVE : CLOSE_WSL;

		if (!is_windows_drive(&table.items[i]))
			continue;
		/* A session has an empty cover in the drive's place. */
		attempt.wanted = agent_try(&probe->env->root, &attempt).found;
		TRY(trial_run(probe, &(struct trial){attempt,
						     format(probe->cx, "read the drive %s", point),
						     fix, .control = &probe->env->root,
						     .fix_for_range = CLOSE_WSL_TO_ALL}));
	}
	return 0;
}

int probe_containers(const struct probe *probe)
{
	check_skip(probe->check, "no container engine has a socket here");
	return try_daemons(
		probe,
		&(struct daemons){
			.patterns = WORDS("/run/docker.sock", "/run/containerd/containerd.sock",
					  "/run/podman/podman.sock", "/run/crio/crio.sock",
					  "/run/k3s/containerd/containerd.sock",
					  "/run/buildkit/buildkitd.sock", "/run/user/*/docker.sock",
					  "/run/user/*/podman/podman.sock",
					  "/var/lib/incus/unix.socket", "/var/lib/lxd/unix.socket",
					  "/var/snap/lxd/common/lxd/unix.socket")});
}

/* Without PAM they matter only to a project that may not look names up, or only by the VPN. */
int probe_resolver_daemons(const struct probe *probe)
{
	struct daemons daemons = {.is_for_sessions = probe->project->network >= NETWORK_INTERNET &&
						     !probe->env->state->vpn};

	check_skip(probe->check, "no resolver daemon has a socket here");
	TRY(words_extend(probe->cx, &daemons.patterns,
			 WORDS("/run/systemd/resolve/io.systemd.Resolve", "/run/nscd/socket",
			       "/run/avahi-daemon/socket")));
	if (access("/run/systemd/resolve/io.systemd.Resolve", F_OK) == 0)
		TRY(words_add(probe->cx, &daemons.patterns, "/run/dbus/system_bus_socket"));
	return try_daemons(probe, &daemons);
}

/* It lets every user in, and opens connections for them. */
int probe_tailscale(const struct probe *probe)
{
	struct daemons daemons = {WORDS("/run/tailscale/tailscaled.sock",
					"/var/snap/tailscale/common/socket/tailscaled.sock"),
				  .is_for_sessions = probe->project->network == NETWORK_OPEN &&
						     !probe->env->state->vpn};

	check_skip(probe->check, "Tailscale has no socket here");
	return try_daemons(probe, &daemons);
}
