/* How a permitted command runs. Whatever is not set here, sudo would take from the caller. */
#include <grp.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/host/instances.h"
#include "lib/os/file.h"
#include "sudo_plugin/call.h"

enum { MAX_GROUPS = 1024 };

static const char *groups_of(struct context *cx, const struct target *target)
{
	struct text list = {.cx = cx};
	gid_t groups[MAX_GROUPS] = {target->gid};
	int count = target->uid == 0 ? 1 : MAX_GROUPS;

	errno = 0;
	if (target->uid != 0 && getgrouplist(target->name, target->gid, groups, &count) < 0)
		count = count > MAX_GROUPS ? MAX_GROUPS : 0;
	/* Short of memory it leaves groups out, or leaves all at 0, which is root's. */
	if (count == 0 || errno == ENOMEM) {
		set_error(cx, "cannot list the groups of %s", target->name);
		return NULL;
	}
	text_add(&list, "runas_groups=");
	for (int i = 0; i < count; i++)
		text_format(&list, i ? ",%u" : "%u", groups[i]);
	return text_end(&list);
}

bool runs_to_end(const struct plan *plan)
{
	return plan->locks.count || plan->is_shielded;
}

/* A command that reads the keyboard needs the terminal, and depends on the caller anyway. */
static bool needs_shield(const struct plan *plan)
{
	return runs_to_end(plan) && !plan->host_user &&
	       !(plan->takes_input && isatty(STDIN_FILENO));
}

static int build_info(struct call *call, struct words descriptors, struct words *info)
{
	static const char *const fixed[] = {"cwd=/", "closefrom=3", "nice=0", "umask=022",
					    "umask_override=true"};
	static const struct target root = {.name = "root"};
	bool is_bridge = call->verdict.plan.is_bridge;
	/* The bridge never reads the terminal. The shield makes a pty of its own, since sudo kills
	 * the command on its pty when the caller's terminal goes. */
	bool needs_pty = !is_bridge && !needs_shield(&call->verdict.plan);
	const struct target *target = is_bridge ? &root : &call->target;
	struct context *cx = call->cx;
	const char *kept = joined(cx, descriptors, ",");

	NEED(kept);
	TRY(words_add(cx, info, "command=" LAUNCHER_FILE));
	TRY(words_extend(cx, info, call->limits));
	TRY(words_extend(cx, info, (struct words){(const char **)fixed, COUNT(fixed)}));
	TRY(words_add(cx, info, needs_pty ? "use_pty=true" : "use_pty=false"));
	TRY(words_add(cx, info, format(cx, "runas_user=%s", target->name)));
	TRY(words_add(cx, info, format(cx, "runas_uid=%u", target->uid)));
	TRY(words_add(cx, info, format(cx, "runas_gid=%u", target->gid)));
	TRY(words_add(cx, info, groups_of(cx, target)));
	return *kept ? words_add(cx, info, format(cx, "preserve_fds=%s", kept)) : 0;
}

/* The first setting of a name holds. */
static int set_variable(struct context *cx, struct words *environment, const char *assignment)
{
	NEED(assignment);

	const char *name = copy_bytes(cx, assignment, strcspn(assignment, "="));

	NEED(name);
	return words_value(*environment, name) ? 0 : words_add(cx, environment, assignment);
}

static int add_secret(struct call *call, const char *mapping, struct words *environment)
{
	size_t lead = strcspn(mapping, "=") + 1;
	struct secret value;
	struct secret assignment;

	if (lead > strlen(mapping))
		return fail(call->cx, EBADMSG, "a grant has a damaged --secret");
	TRY(unseal(call->cx, call->key, &call->policy.project, mapping + lead, &value));
	TRY(secret_new(call->cx, lead + value.length, &assignment));
	memcpy(assignment.bytes, mapping, lead);
	memcpy(assignment.bytes + lead, value.bytes, value.length);
	return set_variable(call->cx, environment, assignment.bytes);
}

/* SUDO_UID is left out: with it, git run by root trusts the project's repositories. */
static int build_environment(struct call *call, struct words *environment)
{
	static const char *const fixed[] = {"SHELL=/bin/sh",	 "LANG=C.UTF-8",  "PAGER=cat",
					    "SYSTEMD_PAGER=cat", "GIT_PAGER=cat", "LESSSECURE=1"};
	struct context *cx = call->cx;
	const struct plan *plan = &call->verdict.plan;
	const char *terminal = words_value(call->user_env, "TERM");
	bool terminal_is_sane = terminal && is_word(terminal) && strlen(terminal) < 64;

	TRY(words_add(cx, environment, format(cx, "SUDO_USER=%s", call->user)));
	TRY(words_add(cx, environment, format(cx, "USERADM_CALLER=%s", call->policy.project.name)));
	for (size_t i = 0; i < plan->secrets.count; i++)
		TRY(add_secret(call, plan->secrets.items[i], environment));
	/* A bridge starts as root, and gives git an environment of its own. */
	for (size_t i = 0; !plan->is_bridge && i < plan->environment.count; i++)
		TRY(set_variable(cx, environment, plan->environment.items[i]));
	for (size_t i = 0; i < COUNT(fixed); i++)
		TRY(set_variable(cx, environment, fixed[i]));
	TRY(set_variable(cx, environment, "PATH=" SECURE_PATH));
	TRY(set_variable(cx, environment, format(cx, "HOME=%s", call->target.home)));
	TRY(set_variable(cx, environment, format(cx, "USER=%s", call->target.name)));
	TRY(set_variable(cx, environment, format(cx, "LOGNAME=%s", call->target.name)));
	return set_variable(cx, environment,
			    format(cx, "TERM=%s", terminal_is_sane ? terminal : "dumb"));
}

/* Opening /dev/stdout opens the file behind it afresh, with root's rights. So the caller must hold
 * each descriptor with the right that the command will use, not just a handle on root's file. */
static int check_descriptor(struct context *cx, int fd)
{
	static const char *const names[] = {"input", "output", "error"};
	int flags = fcntl(fd, F_GETFL);
	int wrong_way = fd == STDIN_FILENO ? O_WRONLY : O_RDONLY;
	struct stat status;

	if (flags < 0 || fstat(fd, &status) < 0)
		return fail_errno(cx, "cannot examine standard %s", names[fd]);
	/* /dev/null, as nohup opens it; and /dev/full, which glibc puts in a closed input's place.
	 */
	if (S_ISCHR(status.st_mode) &&
	    (status.st_rdev == makedev(1, 3) || status.st_rdev == makedev(1, 7)))
		return 0;
	if ((flags & O_PATH) || S_ISDIR(status.st_mode) || (flags & O_ACCMODE) == wrong_way ||
	    (flags & O_ACCMODE) == O_ACCMODE)
		return fail(cx, ERANGE,
			    "standard %s must be a terminal, a pipe or a file that is open for %s",
			    names[fd], fd == STDIN_FILENO ? "reading" : "writing");
	return 0;
}

/* Our host side translates the arguments that are paths, which it is told as INDEX:OFFSET,... */
static int add_windows_translator(struct context *cx, struct bindings paths, struct words *argv)
{
	struct text list = {.cx = cx};

	for (size_t i = 0; i < paths.count; i++)
		text_format(&list, "%zu:%zu,", paths.items[i].index, paths.items[i].offset);
	TRY(words_extend(cx, argv, WORDS(HOST_FILE, "windows")));
	return words_add(cx, argv, text_end(&list));
}

static const char *launch_options(struct context *cx, const struct plan *plan)
{
	/* A shadow dies with its shim, as the program itself would. Our own host side gets the
	 * chance to clean up, and a command that holds a lock is left to finish. */
	const char *ending = plan->host_user && !plan->is_bridge ? "K" : "k";

	return format(cx, "-%s%s", plan->takes_input && !plan->is_bridge ? "t" : "",
		      runs_to_end(plan) ? "" : ending);
}

/* The launcher runs before the shield too, so that the caller's priorities cannot starve that. */
static int add_shield(struct call *call, struct words *descriptors, struct words *argv)
{
	if (pipe2(call->output_done, O_CLOEXEC) < 0 || fcntl(call->output_done[1], F_SETFD, 0) < 0)
		return fail_errno(call->cx, "cannot make a pipe");

	const char *done = format(call->cx, "%d", call->output_done[1]);

	TRY(words_add(call->cx, descriptors, done));
	return words_extend(call->cx, argv, WORDS(LAUNCHER_FILE, "-b", SHIELD_FILE, done));
}

void output_await(struct call *call)
{
	SCOPED_FD done = take_fd(&call->output_done[0]);
	struct pollfd closed = {.fd = done, .events = POLLIN};

	close_fd(&call->output_done[1]);
	/* Unlike read(), poll() is never restarted, so that Ctrl-C ends the wait. */
	if (done >= 0)
		(void)poll(&closed, 1, -1);
}

/* On a terminal, the command gets a pty of the machine's. So that a project cannot use those up,
 * each such call holds one of the project's own until sudo ends. */
static int count_terminal(struct call *call)
{
	const char *ptmx = format(call->cx, OWN_DEVPTS "/ptmx", call->uid);
	SCOPED_FD terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	NEED(ptmx);
	if ((terminal >= 0 || isatty(STDOUT_FILENO) || isatty(STDERR_FILENO)) &&
	    open(ptmx, O_RDWR | O_NOCTTY | O_CLOEXEC) < 0 && errno != ENOENT)
		return fail_errno(call->cx, "the project has no terminal left for the command");
	return 0;
}

int execution_build(struct call *call, struct words descriptors, struct execution *out)
{
	const struct plan *plan = &call->verdict.plan;

	for (int fd = plan->takes_input ? STDIN_FILENO : STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		TRY(check_descriptor(call->cx, fd));
	if (!plan->is_bridge)
		TRY(count_terminal(call));
	if (needs_shield(plan))
		TRY(add_shield(call, &descriptors, &out->argv));
	TRY(build_info(call, descriptors, &out->info));
	TRY(build_environment(call, &out->environment));
	TRY(words_add(call->cx, &out->argv, LAUNCHER_FILE));
	TRY(words_add(call->cx, &out->argv, launch_options(call->cx, plan)));
	if (plan->is_windows)
		TRY(add_windows_translator(call->cx, plan->paths, &out->argv));
	TRY(words_extend(call->cx, &out->argv, plan->argv));
	return plan->takes_input ? 0 : input_withhold(call);
}
