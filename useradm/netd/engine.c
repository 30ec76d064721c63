#include "useradm/netd/engine.h"

#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/os/run.h"

enum { FIRST_PASSED_FD = 3, MOST_START_BYTES = 64 * KIB };

struct child {
	const struct recipe *recipe;
	int passed[MOST_PASSED];
	pid_t netd;
};

bool digest_update(struct digest *digest, struct words lines)
{
	struct digest earlier = *digest;
	crypto_generichash_state state;
	int result = crypto_generichash_init(&state, NULL, 0, DIGEST_SIZE);

	for (size_t i = 0; i < lines.count; i++)
		result |= crypto_generichash_update(&state, (const unsigned char *)lines.items[i],
						    strlen(lines.items[i]) + 1);
	result |= crypto_generichash_final(&state, digest->bytes, DIGEST_SIZE);
	return result || memcmp(earlier.bytes, digest->bytes, DIGEST_SIZE) != 0;
}

const char *files_stamp(struct context *cx, struct words paths)
{
	struct text stamp = {.cx = cx};

	for (size_t i = 0; i < paths.count; i++) {
		struct stat status = {0};

		if (stat(paths.items[i], &status) < 0)
			status.st_size = -errno;
		text_format(&stamp, "%ju %jd %jd.%ld;", (uintmax_t)status.st_ino,
			    (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec,
			    status.st_ctim.tv_nsec);
	}
	return text_end(&stamp);
}

int socket_listen(struct context *cx, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	SCOPED_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path, path, strnlen(path, sizeof(address.sun_path) - 1));
	TRY(file_remove(cx, AT_FDCWD, path));
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return fail_errno(cx, "cannot listen on %s", path);
	return take_fd(&fd);
}

static int account_check(struct context *cx, struct account user)
{
	if (!user.uid)
		return fail(cx, ENOENT, "the user %s is missing; reinstall the package", user.name);
	return 0;
}

/* It may keep one right, for ports that no project could take over while it is down. */
static int drop_privilege(struct context *cx, struct account user, bool binds_low_ports)
{
	const uint32_t kept = binds_low_ports ? 1U << CAP_NET_BIND_SERVICE : 0;
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct rights[_LINUX_CAPABILITY_U32S_3] = {{kept, kept, kept}};

	if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 || setgroups(0, NULL) < 0 ||
	    setresgid(user.gid, user.gid, user.gid) < 0 ||
	    setresuid(user.uid, user.uid, user.uid) < 0 ||
	    syscall(SYS_capset, &header, rights) < 0 ||
	    (kept && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_BIND_SERVICE, 0, 0) < 0) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(cx, "cannot give up root");
	return 0;
}

/* Closes all others. By way of copies, since one may have the number that another is to get. */
static int pass_descriptors(struct context *cx, const int passed[MOST_PASSED])
{
	enum { BEYOND = FIRST_PASSED_FD + MOST_PASSED };
	int copies[MOST_PASSED] = {0};

	for (int i = 0; i < MOST_PASSED; i++)
		if (passed[i] && (copies[i] = fcntl(passed[i], F_DUPFD, BEYOND)) < 0)
			return fail_errno(cx, "cannot hand over a descriptor");
	if (close_range(FIRST_PASSED_FD, BEYOND - 1, 0) < 0)
		return fail_errno(cx, "cannot close descriptors");
	for (int i = 0; i < MOST_PASSED; i++)
		if (copies[i] && dup2(copies[i], FIRST_PASSED_FD + i) < 0)
			return fail_errno(cx, "cannot hand over a descriptor");
	closefrom(BEYOND);
	return 0;
}

static int prepare(struct context *cx, const void *data)
{
	const struct child *child = data;
	sigset_t none;

	TRY(pass_descriptors(cx, child->passed));
	TRY(drop_privilege(cx, child->recipe->user, child->recipe->binds_low_ports));
	/* After the change of user, which would clear it. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != child->netd ||
	    sigemptyset(&none) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
	    chdir(NET_DATA_DIR) < 0)
		return fail_errno(cx, "cannot prepare an engine");
	return child->recipe->prepare ? child->recipe->prepare(cx) : 0;
}

static int start(struct context *cx, struct engine *engine, const struct recipe *recipe)
{
	SCOPED_FD input = input_of(cx, content_of(recipe->input));
	SCOPED_FD control = engine->control ? socket_listen(cx, engine->control) : -1;
	struct child child = {recipe, .netd = getpid()};
	struct words environment =
		recipe->environment.count ? recipe->environment : WORDS("PATH=" SECURE_PATH);
	int ends[2];

	TRY(input);
	memcpy(child.passed, recipe->passed, sizeof(child.passed));
	if (engine->control)
		TRY(child.passed[0] = control);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(cx, "cannot make a pipe");

	SCOPED_FD ours = ends[0];
	SCOPED_FD theirs = ends[1];

	/* With a small pipe, more lines of a burst are lost; that is all. */
	(void)fcntl(ours, F_SETPIPE_SZ, MIB);
	if (fcntl(ours, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(cx, "cannot make a pipe");
	TRY(job_start(cx,
		      &(struct job){recipe->argv, environment, JOB_FD(input), JOB_FD(theirs),
				    JOB_FD(theirs), prepare, &child},
		      &engine->pid));
	engine->output = take_fd(&ours);
	engine->entries = (struct digest){0};
	engine->health = (struct health){.question = -1};
	engine->has_started = false;
	engine->is_attached = false;
	engine->filled = 0;
	engine->complaint[0] = '\0';
	return 1;
}

int engine_ensure(struct context *cx, struct engine *engine, const struct recipe *recipe)
{
	NEED(recipe->input && recipe->stamp);
	TRY(account_check(cx, recipe->user));
	engine_check(engine);
	if (!digest_update(&engine->recipe, WORDS(recipe->input, recipe->stamp)) && engine->pid)
		return 0;
	engine_stop(engine);
	return start(cx, engine, recipe);
}

void engine_stop(struct engine *engine)
{
	engine->has_ended = false;
	if (!engine->pid)
		return;
	/* It is our child and has not been waited for, so the pid is still its own. */
	(void)kill(engine->pid, SIGKILL);
	(void)TEMP_FAILURE_RETRY(waitpid(engine->pid, NULL, 0));
	close_fd(&engine->output);
	close_fd(&engine->health.question);
	engine->pid = 0;
}

void engine_stop_hung(struct engine *engine)
{
	engine_stop(engine);
	engine->has_ended = true;
	engine->hangs++;
}

static void take_line(struct engine *engine, const char *line)
{
	bool is_chatter = !*line || starts_with(line, "[NOTICE]") || starts_with(line, "[WARNING]");

	if (!engine->complaint[0] && !is_chatter)
		(void)snprintf(engine->complaint, sizeof(engine->complaint), "%s", line);
	if (starts_with(line, "dnsmasq") && strstr(line, ": started, version"))
		engine->has_started = true;
}

/* A byte at a time, so as to take nothing that follows the line which says that it has started. */
void engine_read_start(struct engine *engine)
{
	char byte = '\0';

	for (int count = 0; count < MOST_START_BYTES && engine->pid && !engine->has_started;
	     count++) {
		if (read(engine->output, &byte, 1) != 1)
			return;
		if (byte == '\n') {
			engine->line[engine->filled] = '\0';
			engine->filled = 0;
			take_line(engine, engine->line);
		} else if (engine->filled < sizeof(engine->line) - 1) {
			engine->line[engine->filled++] = byte;
		}
	}
}

void engine_check(struct engine *engine)
{
	siginfo_t stop = {0};

	if (engine->pid && waitid(P_PID, (id_t)engine->pid, &stop, WSTOPPED | WNOHANG) == 0 &&
	    stop.si_pid)
		engine_stop_hung(engine);
	/* With no events asked for, poll() tells only of a pipe that has lost its writer. */
	if (!engine->pid || poll(&(struct pollfd){.fd = engine->output}, 1, 0) <= 0)
		return;
	engine_read_start(engine);
	engine_stop(engine);
	engine->has_ended = true;
}

int engine_blame(struct context *cx, struct engine *engine)
{
	engine_read_start(engine);
	engine_stop(engine);
	return fail(cx, EIO, "the %s does not run: %s", engine->name,
		    engine->complaint[0] ? engine->complaint : "it ended, or gave no answer");
}
