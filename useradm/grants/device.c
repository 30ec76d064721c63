/* `device` grants. The state holds the path as it was given, and the class of device it led to. */
#include <strings.h>
#include <sys/mount.h>

#include "lib/base/path.h"
#include "lib/os/file.h"
#include "useradm/cli/output.h"
#include "useradm/devices/find.h"
#include "useradm/grants/grants.h"
#include "useradm/util/chroot.h"

/* A link stays as it is: /dev/serial/by-id follows a device from one number to the next. */
static int normalize(struct context *cx, const struct policy *policy, const char *typed,
		     const char **out)
{
	const char *colon = strstr(typed, ":/");

	(void)policy;
	if (strcasecmp(typed, GPU_PRESET) == 0 || strcasecmp(typed, "gpu") == 0) {
		*out = GPU_PRESET;
		return 0;
	}
	if (typed[0] == '@')
		return fail(cx, EINVAL, "the only preset is " GPU_PRESET);
	if (strstr(typed, ",/"))
		return fail(cx, EINVAL, "put a blank between two devices");
	if (colon)
		return fail(cx, EINVAL, "a device keeps its path in a session, so give only %.*s",
			    (int)(colon - typed), typed);
	if (starts_with(typed, "dev/"))
		NEED(typed = format(cx, "/%s", typed));
	else if (typed[0] != '/')
		NEED(typed = format(cx, "/dev/%s", typed));
	if (path_normalize(cx, typed, out) < 0 || !path_within(*out, "/dev"))
		return fail(cx, EINVAL, "give a path in /dev, such as /dev/kvm, or " GPU_PRESET);
	if (strpbrk(*out, "*?"))
		return fail(cx, EINVAL, "name each device; a pattern could match any kind");
	return 0;
}

/* The root of an unprivileged container can make no node. */
static int try_node(struct context *cx, const struct stat *node)
{
	SCOPED_FD system = fsopen("tmpfs", FSOPEN_CLOEXEC);

	if (system < 0 || fsconfig(system, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return fail_errno(cx, "cannot mount (a container needs CAP_SYS_ADMIN)");

	SCOPED_FD scratch = fsmount(system, FSMOUNT_CLOEXEC, MOUNT_ATTR_NODEV);

	if (scratch < 0 || mknodat(scratch, "trial", node->st_mode & S_IFMT, node->st_rdev) < 0)
		return fail_errno(cx, "cannot make a node for it (a container needs CAP_MKNOD)");
	return 0;
}

static int validate(struct context *cx, const struct policy *policy, struct grant *grant,
		    struct risks *out)
{
	struct device device;

	(void)policy;
	if (same(grant->value, GPU_PRESET)) {
		grant->subject = CLASS_GPU;
		return 0;
	}
	TRY(device_find(cx, grant->value, &device));
	if (same(device.class, CLASS_PTY))
		return fail(cx, EINVAL,
			    "it is a pseudo-terminal. Another's is unsafe (" HOLE_TERMINAL
			    "), and not even --unsafe can grant one, as the kernel opens it only "
			    "through its own node; a session can make its own");
	if (!is_chrooted())
		TRY(try_node(cx, &device.node));
	grant->subject = device.class;
	return device_class_rate(cx, device.class, out);
}

static const char *caveat(const struct project *project, const struct grant *grant)
{
	(void)project;
	(void)grant;
	return " (in sessions that begin from now on)";
}

static int warn_of_no_gpu(struct context *cx, const struct project *project, struct grant *grants,
			  size_t count)
{
	(void)project;
	for (size_t i = 0; i < count; i++) {
		struct devices gpus = {0};

		if (!same(grants[i].value, GPU_PRESET))
			continue;
		TRY(devices_find_gpus(cx, &gpus));
		if (gpus.count == 0)
			warn("this machine has no GPU now (/dev/dri/renderD*, /dev/nvidia*, "
			     "/dev/kfd or /dev/dxg); each new session looks again");
	}
	return 0;
}

const struct kind_rules device_rules = {
	.sample = "/dev/kvm /dev/ttyUSB0 /dev/serial/by-id/NAME " GPU_PRESET,
	.heading = "Open these devices, if they were plugged in when the session began:",
	.options = "",
	.normalize = normalize,
	.validate = validate,
	.caveat = caveat,
	.warn = warn_of_no_gpu,
	.audit_note = "it can use the device, and reach its driver in the kernel",
	.is_same_for_all = true,
};
