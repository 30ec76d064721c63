/* Getting out of the caller's reach, and sorting what it asked of sudo. */
#include <grp.h>
#include <sched.h>
#include <sys/time.h>

#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "sudo_plugin/call.h"

int view_current(struct context *cx)
{
	int fd = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(cx, "cannot open the mount namespace") : fd;
}

int view_switch(struct context *cx, int view)
{
	return setns(view, CLONE_NEWNS) < 0 ? fail_errno(cx, "cannot change the mount namespace")
					    : 0;
}

/* Only if it is another, since joining takes rights that a container may lack. */
static int join_host(struct context *cx, const char *ours, const char *hosts)
{
	SCOPED_FD host = open(hosts, O_RDONLY | O_CLOEXEC);
	struct stat present;
	struct stat wanted;

	if (host < 0 || fstat(host, &wanted) < 0 || stat(ours, &present) < 0 ||
	    (present.st_ino != wanted.st_ino && setns(host, 0) < 0))
		return fail_errno(cx, "cannot join %s", hosts);
	return 0;
}

static int enter_host_view(struct call *call)
{
	struct stat ours;
	struct stat hosts;

	if (lstat(VIEW_FLAG, &ours) < 0)
		return errno == ENOENT ? 0 : fail_errno(call->cx, "cannot examine " VIEW_FLAG);
	/* In a chroot, process 1 lives on another system, where our grants mean nothing. */
	if (stat(STATE_DIR, &ours) < 0 || stat("/proc/1/root" STATE_DIR, &hosts) < 0 ||
	    ours.st_dev != hosts.st_dev || ours.st_ino != hosts.st_ino)
		return fail(call->cx, EXDEV,
			    "process 1 does not share this root, so there is no host view");
	TRY(call->session_view = view_current(call->cx));
	TRY(join_host(call->cx, "/proc/self/ns/net", "/proc/1/ns/net"));
	TRY(join_host(call->cx, "/proc/self/ns/ipc", "/proc/1/ns/ipc"));
	return join_host(call->cx, "/proc/self/ns/mnt", "/proc/1/ns/mnt");
}

bool caller_rejoin(const struct call *call)
{
	return setresuid(call->uid, 0, 0) == 0;
}

int caller_leave(struct call *call)
{
	static const struct itimerval no_timer;
	static const int timers[] = {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF};

	/* With its real uid gone, the caller can no longer stop us while we hold a lock. */
	if (setresuid(0, 0, 0) < 0)
		return fail_errno(call->cx, "cannot become root");
	/* A timer survives exec, and sudo would pass its signal on to root's command. */
	for (size_t i = 0; i < COUNT(timers); i++)
		if (setitimer(timers[i], &no_timer, NULL) < 0)
			return fail_errno(call->cx, "cannot clear a timer");
	/* By its name, it might be another directory in the host's view. It serves advice alone,
	 * which does without it if it cannot be opened. */
	call->directory = open(".", O_PATH | O_CLOEXEC);
	return enter_host_view(call);
}

bool setting_is_on(const struct call *call, const char *name)
{
	const char *value = words_value(call->settings, name);

	return value && same(value, "true");
}

static const char *option_behind(const char *setting)
{
	static const char *const options[] = {
		"run_shell=-s (a shell)",
		"login_shell=-i (a login shell)",
		"implied_shell=without a command",
		"sudoedit=-e (sudoedit)",
		"preserve_groups=-P",
		"closefrom=-C",
		"remote_host=-h",
		"timeout=-T",
		"cmnd_chroot=-R",
		"cmnd_cwd=-D",
		"selinux_role=-r",
		"selinux_type=-t",
	};
	const char *option =
		words_value((struct words){(const char **)options, COUNT(options)}, setting);

	return option ? option : setting;
}

static bool is_targets_group(const struct target *target, const char *group)
{
	const struct group *entry = group[0] == '#' ? NULL : getgrnam(group);
	int64_t gid = -1;

	if (entry)
		return entry->gr_gid == target->gid;
	return group[0] == '#' && parse_number(group + 1, &gid) && gid == target->gid;
}

static int find_target(struct call *call)
{
	const char *user = words_value(call->settings, "runas_user");
	const char *group = words_value(call->settings, "runas_group");
	int result = target_find(call->cx, user ? user : "root", &call->target);

	if (result == -EINVAL && user && same(user, call->user))
		set_error(call->cx, "%s; you are that user, so run it without sudo",
			  call->cx->error);
	if (result == 0 && group && !(user && is_targets_group(&call->target, group)))
		result = fail(call->cx, EINVAL, "no grant names the group '%.80s'; leave out -g",
			      group);
	if (result != -EINVAL)
		return result;
	verdict_broken(call->cx, &call->verdict, REASON_TARGET);
	return 1;
}

int refuse_options(struct call *call)
{
	static const char harmless[] =
		"plugin_path plugin_dir progname network_addrs max_groups debug_flags "
		"intercept_setid "
		"intercept_ptrace noninteractive preserve_environment set_home ignore_ticket "
		"update_ticket prompt askpass runas_user runas_group";

	for (size_t i = 0; i < call->settings.count; i++) {
		const char *setting = call->settings.items[i];
		const char *name = copy_bytes(call->cx, setting, strcspn(setting, "="));

		NEED(name);
		if (is_listed(harmless, name))
			continue;
		TRY(verdict_deny(call->cx, &call->verdict, REASON_OPTION,
				 "a project may not use sudo %s; name a granted command ('sudo -l' "
				 "shows them), or ask an owner to do it outside the project",
				 option_behind(name)));
		return 1;
	}
	return find_target(call);
}
