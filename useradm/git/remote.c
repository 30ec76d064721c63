/* --remote */
#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/check/upstream.h"
#include "lib/os/run.h"
#include "lib/syntax/git_url.h"
#include "useradm/cli/output.h"
#include "useradm/git/git.h"
#include "useradm/git/remote.h"
#include "useradm/lock/state_lock.h"
#include "useradm/util/chroot.h"
#include "useradm/util/spawn.h"

int url_check_public(struct context *cx, const char *url)
{
	if (git_url_has_secret(url))
		return fail(cx, EINVAL,
			    "the URL holds a password or token, which the project would see; keep "
			    "it in a credential helper");
	return 0;
}

int remote_check_url(struct context *cx, const struct state *state, const char *url)
{
	struct words shared = {0};

	TRY(url_check_public(cx, url));
	if (!is_plain_git_url(url))
		return fail(cx, EINVAL,
			    "'%.200s' is no https, ssh or git URL, and no absolute path", url);
	TRY(state_shared(cx, state, &shared));
	return upstream_check(cx, shared, url);
}

int remote_probe(struct context *cx, const struct project *project, const char *url)
{
	const char *host_user = project_host_user(project);
	struct content output;
	int status =
		spawn(cx, (const char *const[]){HOST_FILE, "probe", host_user, url, NULL}, &output);

	TRY(status);
	if (status == 128 + SIGALRM)
		return fail(cx, ETIMEDOUT, "%s does not answer", url);
	if (status)
		return fail(cx, EIO, "%s cannot read %s without a prompt: %s", host_user, url,
			    first_line(output));
	return 0;
}

static int probe_remote(struct context *cx, void *data)
{
	const struct project *project = data;

	return remote_probe(cx, project, project->remote);
}

int remote_choose(struct context *cx, const struct state *state, struct project *project,
		  const char *url)
{
	/* They outlast a change that has to begin again. */
	static struct context memory;
	static struct words readable;
	const char *key = format(&memory, "%s %s", project_host_user(project), url);
	struct project chosen = *project;

	if (!key)
		return fail_memory(cx);
	chosen.remote = url;
	TRY(remote_check_url(cx, state, url));
	if (!words_have(readable, key)) {
		int result = state_lock_pause(cx, probe_remote, &chosen);

		if ((result == 0 || state_lock_was_overtaken()) &&
		    words_add(&memory, &readable, key) < 0)
			return fail_memory(cx);
		TRY(result);
	}
	project->remote = url;
	return 0;
}

const char *remote_workdir(struct context *cx, const struct project *project)
{
	return format(cx, "%s/%s", project->home, project->name);
}

/* Through the gate like any session, so that no git of root's or the host user's opens the clone.
 */
static int project_git(struct context *cx, const struct project *project, struct words arguments)
{
	struct words argv = {0};

	TRY(words_extend(cx, &argv, WORDS(COMMAND_FILE, "enter", project->name, "--", GIT_FILE)));
	TRY(words_extend(cx, &argv, arguments));
	return spawn_checked(cx, argv.items);
}

int remote_copy_identity(struct context *cx, const struct project *project)
{
	const char *url = project->remote ? project->remote : project->source;
	const char *host_user = project_host_user(project);
	struct words lines = {0};
	struct content output;

	TRY(spawn(cx, (const char *const[]){HOST_FILE, "identity", host_user, url, NULL}, &output));
	TRY(words_split(cx, output.bytes, "\n", &lines));
	if (lines.count < 2)
		warn("note: %s has no global user.name and user.email for git, so set them in the "
		     "project",
		     host_user);
	for (size_t i = 0; i < lines.count; i++) {
		const char *value = strchr(lines.items[i], ' ');
		const char *key =
			starts_with(lines.items[i], "user.name ") ? "user.name" : "user.email";

		if (value && starts_with(lines.items[i], key))
			TRY(project_git(cx, project,
					WORDS("config", "--global", "--", key, value + 1)));
	}
	return 0;
}

bool clone_is_due(const struct project *project)
{
	SCOPED_CONTEXT cx = {0};
	const char *repository = project->remote ? format(&cx, "%s/.git", project->workdir) : NULL;
	struct stat status;

	return repository && project_is_running(project, clock_now()) && !is_chrooted() &&
	       lstat(repository, &status) < 0;
}

int remote_clone(struct context *cx, const struct project *project)
{
	const char *through_helper = format(cx, "useradm::%s", project->remote);
	const char *settings =
		format(cx, "include.path=" MARKER_DIR "/%u/" GIT_CONFIG_NAME, project->uid);
	const char *clone = project->workdir;

	NEED(through_helper && settings);
	TRY(remote_copy_identity(cx, project));
	TRY(project_git(cx, project,
			WORDS("clone", "--quiet", "--origin=origin", "--config", settings, "--",
			      through_helper, clone)));
	/* Other tools then see the true URL, and git still takes the way through our helper. */
	TRY(project_git(cx, project, WORDS("-C", clone, "config", "remote.origin.vcs", "useradm")));
	TRY(project_git(cx, project,
			WORDS("-C", clone, "config", "remote.origin.url", project->remote)));
	return 1;
}

/* A private copy may have had no origin. */
static int point_origin(struct context *cx, const struct project *project)
{
	const char *clone = project->workdir;

	TRY(project_git(cx, project,
			WORDS("-C", clone, "config", "--replace-all", "remote.origin.url",
			      project->remote)));
	TRY(project_git(cx, project, WORDS("-C", clone, "config", "remote.origin.vcs", "useradm")));
	if (project_git(cx, project, WORDS("-C", clone, "config", "remote.origin.fetch")) == 0)
		return 0;
	return project_git(cx, project,
			   WORDS("-C", clone, "config", "remote.origin.fetch",
				 "+refs/heads/*:refs/remotes/origin/*"));
}

int remote_follow(struct context *cx, const struct project *project)
{
	const char *repository = format(cx, "%s/.git", project->workdir);
	const char *url = quoted(cx, project->remote);
	struct stat status;

	NEED(repository && url);
	if (lstat(repository, &status) < 0 || point_origin(cx, project) == 0)
		return 0;
	return fail(cx, EIO,
		    "the remote is saved, but the clone still has the old one (%s). Once that is "
		    "fixed, run: sudo useradm set %s remote %s",
		    cx->error, project->name, url);
}

int project_repository(struct context *cx, const struct project *project, const char **out)
{
	const char *url = project->remote;
	struct words parts = {0};

	*out = NULL;
	if (project->checkout)
		TRY(checkout_origin(cx, project->checkout, &url));
	if (!url || url[0] == '/' || starts_with(url, "file:"))
		return 0;
	url = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
	url += url[strcspn(url, "@/")] == '@' ? strcspn(url, "@") + 1 : 0;
	TRY(words_split(cx, url, ":/", &parts));
	/* HOST, perhaps a port, OWNER, NAME */
	if (parts.count != 3 && !(parts.count == 4 && is_spelled(parts.items[1], DIGITS, DIGITS)))
		return 0;

	const char *name = parts.items[parts.count - 1];

	NEED(*out = format(cx, "%s/%s/%.*s", parts.items[0], parts.items[parts.count - 2],
			   (int)(strlen(name) - (ends_with(name, ".git") ? strlen(".git") : 0)),
			   name));
	return 0;
}
