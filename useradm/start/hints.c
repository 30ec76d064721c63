#include "useradm/start/hints.h"

#include <pwd.h>

#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/os/file.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"

int refuse_project_name(struct context *cx, struct words command)
{
	const char *rest = quoted_words(cx, words_from(command, 1));

	NEED(rest);
	return fail_usage(
		cx,
		"start takes a command and no project, which it finds by your directory or "
		"by --name; try: sudo useradm start%s%s",
		*rest ? " " : "", rest);
}

int explain_path(struct context *cx, const struct project *project, const char *user,
		 const char *path)
{
	const struct passwd *owner = getpwnam(user);
	const char *top = project_directory(project);

	if (!owner || !path_within(path, owner->pw_dir) || project->checkout)
		return 0;
	if (top && path_within(path, top)) {
		warn("%s works in a copy of your checkout; give a relative path", project->name);
		return 0;
	}
	for (size_t i = 0; i < project->grant_count; i++)
		if (project->grants[i].kind == KIND_MOUNT)
			return 0;

	const char *line = quoted_words(
		cx, WORDS("allow", project->name, "tool", basename(path), "--program", path));

	NEED(line);
	warn("%s does not see your home. Start the command by its name; if that is not found, run:",
	     project->name);
	warn_plain("  sudo useradm %s", line);
	return 0;
}

static bool is_container_command(const char *command)
{
	return command && is_listed("docker docker-compose podman podman-compose", command);
}

static bool has_compose_file(const char *top)
{
	struct words names =
		WORDS("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml");
	SCOPED_FD directory = top ? open(top, DIRECTORY_FLAGS) : -1;
	struct stat status;

	for (size_t i = 0; directory >= 0 && i < names.count; i++)
		if (fstatat(directory, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0)
			return true;
	return false;
}

void suggest_containers(const struct project *project, const char *command, bool is_first)
{
	if (project_has_containers(project))
		return;
	if (is_container_command(command) ||
	    (is_first && has_compose_file(project_directory(project))))
		warn("note: docker and compose work only after: sudo useradm set %s containers on",
		     project->name);
}
