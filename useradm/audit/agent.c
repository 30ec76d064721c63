#include "useradm/audit/agent.h"

#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/host/netd.h"
#include "lib/os/run.h"

enum { SOCKET_FD = STDERR_FILENO + 1, ANSWER_TIMEOUT_MS = 15000, EXIT_TIMEOUT_MS = 1000 };

int become_user(struct context *cx, uid_t uid)
{
	const struct passwd *user = getpwuid(uid);

	if (!user)
		return fail(cx, ENOENT, "no user has uid %u", uid);

	gid_t gid = user->pw_gid;

	/* The saved gid is for quiet sockets. It gives access to nothing, and exec drops it. */
	if (initgroups(user->pw_name, gid) < 0 || setresgid(gid, gid, PROBE_GID) < 0 ||
	    setresuid(uid, uid, uid) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(cx, "cannot become uid %u", uid);
	return 0;
}

static bool send_result(struct probe_result answer)
{
	return send(SOCKET_FD, &answer, sizeof(answer), MSG_NOSIGNAL) == sizeof(answer);
}

/* It ends when the audit hangs up, or dies. */
static int serve(void)
{
	struct attempt attempt;
	bool is_sent = send_result(probe_result_of(RESULT_REACHED, ""));

	while (is_sent && recv(SOCKET_FD, &attempt, sizeof(attempt), 0) == sizeof(attempt))
		is_sent = send_result(attempt_make(&attempt));
	return 0;
}

static int serve_as(struct context *cx, uid_t uid)
{
	TRY(become_user(cx, uid));
	return serve();
}

/* This process stays root's, to close the session. */
static int serve_in_session(struct context *cx, const char *user, uid_t uid)
{
	struct probe_result answer = {0};
	pam_handle_t *pam = session_open(user, &answer);

	if (!pam)
		return fail(cx, EPERM, "no session could be opened: %s", answer.message);

	int result = unmute_logs(cx);
	pid_t pid = result < 0 ? -1 : fork();

	if (pid == 0)
		return serve_as(cx, uid);
	if (result == 0)
		result = pid < 0 ? fail_errno(cx, "cannot start a process") : job_wait(cx, pid);
	session_close(pam);
	return result;
}

/* It keeps neither the caller's terminal nor the socket of any other agent. */
static int agent_main(struct context *cx, const struct agent *agent, uid_t uid, id_t subids)
{
	if (dup2(agent->socket, SOCKET_FD) < 0 || fcntl(SOCKET_FD, F_SETFD, FD_CLOEXEC) < 0)
		return fail_errno(cx, "cannot keep the line");
	closefrom(SOCKET_FD + 1);

	SCOPED_FD nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (setsid() < 0 || chdir("/") < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(nothing, STDOUT_FILENO) < 0 || dup2(nothing, STDERR_FILENO) < 0)
		return fail_errno(cx, "cannot detach a process");
	if (agent->role == ROLE_PLAIN)
		return serve_as(cx, uid);
	if (subids) {
		TRY(become_subuid(cx, uid, subids, agent->role == ROLE_CONTAINER));
		return serve();
	}
	TRY(mute_logs(cx));
	return agent->role == ROLE_SESSION ? serve_in_session(cx, agent->user, uid) : serve();
}

static bool is_readable(int fd, int milliseconds)
{
	return TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, .events = POLLIN}, 1, milliseconds)) >
	       0;
}

static struct probe_result receive_result(struct agent *agent)
{
	struct probe_result answer;

	if (is_readable(agent->socket, ANSWER_TIMEOUT_MS) &&
	    recv(agent->socket, &answer, sizeof(answer), 0) == sizeof(answer))
		return answer;
	agent_stop(agent);
	return agent->failure;
}

struct agent agent_absent(const char *user, enum role role, const char *why)
{
	return (struct agent){user, role, .socket = -1,
			      .failure = probe_result_of(RESULT_UNKNOWN, why)};
}

static struct agent start(const char *user, uid_t uid, id_t subids, enum role role)
{
	struct agent agent = agent_absent(user, role, "the probe's process hung or was killed");
	int ends[2];

	if (signal(SIGCHLD, SIG_DFL) == SIG_ERR ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return agent_absent(user, role, strerror(errno));
	agent.pid = fork();
	agent.socket = ends[agent.pid == 0];
	if (agent.pid == 0) {
		struct context cx = {0};

		_exit(agent_main(&cx, &agent, uid, subids) < 0 &&
		      !send_result(probe_result_of(RESULT_UNKNOWN, cx.error)));
	}
	close_fd(&ends[1]);
	if (agent.pid < 0) {
		close_fd(&agent.socket);
		return agent_absent(user, role, "cannot start a process");
	}

	struct probe_result greeting = receive_result(&agent);

	if (greeting.result != RESULT_REACHED) {
		agent_stop(&agent);
		agent.failure = greeting;
	}
	return agent;
}

struct agent agent_start(const char *user, uid_t uid, enum role role)
{
	return start(user, uid, 0, role);
}

struct agent agent_start_in_range(const struct project *project, enum role role)
{
	if (!project || !project_subids(project))
		return agent_absent("nobody", role, "it has no range");
	return start(project->user, project->uid, project_subids(project), role);
}

struct probe_result agent_try(struct agent *agent, const struct attempt *attempt)
{
	if (agent->pid && send(agent->socket, attempt, sizeof(*attempt), MSG_NOSIGNAL) < 0)
		agent_stop(agent);
	return agent->pid ? receive_result(agent) : agent->failure;
}

void agent_stop(struct agent *agent)
{
	if (!agent->pid)
		return;
	/* The socket gives EOF once every process at its other end has gone. */
	if (shutdown(agent->socket, SHUT_WR) == 0)
		(void)is_readable(agent->socket, EXIT_TIMEOUT_MS);
	(void)killpg(agent->pid, SIGKILL);
	(void)kill(agent->pid, SIGKILL);
	(void)TEMP_FAILURE_RETRY(waitpid(agent->pid, NULL, 0));
	close_fd(&agent->socket);
	agent->pid = 0;
}
