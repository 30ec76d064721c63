#include "useradm/grants/tidy.h"

#include <pwd.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/list.h"
#include "lib/base/text.h"
#include "lib/host/windows_path.h"
#include "lib/syntax/pattern.h"
#include "lib/syntax/url.h"
#include "useradm/cli/cli.h"

struct origin origin_of_command(const struct project *project)
{
	const char *user = invoking_user();

	if (same(user, "root") && project_host_user(project))
		user = project_host_user(project);
	return (struct origin){.user = user, .project_home = project->home};
}

/* A branch's name may hold a comma, but no blank. */
static bool is_list(enum kind kind, const char *typed)
{
	return kind == KIND_APT || kind == KIND_SERVICE || kind == KIND_GUARD ||
	       kind == KIND_LOGIN || kind == KIND_TOOL || kind == KIND_NET || kind == KIND_API ||
	       kind == KIND_DEVICE || (kind == KIND_PORT && strchr(typed, ',')) ||
	       (kind == KIND_PUSH && strstr(typed, ", "));
}

int tidy_split(struct context *cx, enum kind kind, const char *typed, struct words *out)
{
	if (!is_list(kind, typed) || !typed[strspn(typed, ", ")])
		return words_add(cx, out, typed);
	return list_split(cx, typed, out);
}

int tidy_split_all(struct context *cx, enum kind kind, struct words typed, struct words *out)
{
	for (size_t i = 0; i < typed.count; i++)
		if (i == 0 || !is_list(kind, typed.items[i]) || !same(typed.items[i], ","))
			TRY(tidy_split(cx, kind, typed.items[i], out));
	return 0;
}

static int find_home(struct context *cx, const char *name, const char **out)
{
	NEED(name);

	const struct passwd *user = getpwnam(name);

	if (!user)
		return fail(cx, ENOENT, "there is no user '%.80s' whose home ~ could be", name);
	NEED(*out = format(cx, "%s", user->pw_dir));
	return 0;
}

static int resolve(struct context *cx, const char *directory, const char **out)
{
	NEED(directory);

	char *real = realpath(directory, NULL);

	if (!real)
		return fail_errno(cx, "cannot find %s", directory);
	*out = real;
	return context_keep(cx, real, free);
}

/* Takes a leading ~, ~USER or run of . and .. off a path that ends at one of `ends`, and gives the
 * directory that it stands for, or "". */
static int take_start(struct context *cx, struct origin origin, const char *ends, const char **path,
		      const char **out)
{
	const char *stops = format(cx, "/%s", ends);
	const char *start = *path;

	NEED(stops);
	*out = "";
	if (*start == '~') {
		size_t length = strcspn(start + 1, stops);

		*path += 1 + length;
		return find_home(cx, length ? copy_bytes(cx, start + 1, length) : origin.user, out);
	}
	for (const char *part = start;; part = *path + 1) {
		size_t length = strcspn(part, stops);

		if (length == 0 || length > 2 || strspn(part, ".") != length)
			break;
		*path = part + length;
		if (**path != '/')
			break;
	}
	if (*path == start)
		return 0;
	TRY(resolve(cx,
		    format(cx, "%s/%.*s", origin.directory ? origin.directory : ".",
			   (int)(*path - start), start),
		    out));
	if (same(*out, "/") && **path == '/')
		++*path;
	return 0;
}

int tidy_path(struct context *cx, struct origin origin, const char **path)
{
	const char *start = NULL;

	TRY(take_start(cx, origin, "", path, &start));
	NEED(*path = format(cx, "%s%s", start, *path));
	return 0;
}

static int tidy_program(struct context *cx, struct origin origin, const char **value)
{
	const char *start = NULL;

	TRY(take_start(cx, origin, " ", value, &start));
	if (!*start)
		return 0;
	NEED(start = pattern_literal(cx, WORDS(start)));
	NEED(*value = format(cx, "%s%s", start, *value));
	return 0;
}

/* Adds a directory, and then a mount's text up to the end of its field. */
static const char *add_field(struct text *out, const char *directory, const char *rest)
{
	const char *end = rest;

	for (; *directory; directory++)
		text_format(out, strchr(":\\", *directory) ? "\\%c" : "%c", *directory);
	while (*end && *end != ':')
		end += end[0] == '\\' && end[1] ? 2 : 1;
	text_bytes(out, rest, (size_t)(end - rest));
	return end;
}

static int tidy_mount(struct context *cx, struct origin origin, const char **value)
{
	struct text mount = {.cx = cx};
	const char *rest = *value;
	const char *start = NULL;

	if (has_drive_letter(rest)) {
		rest = strchrnul(rest + strlen("C:"), ':');
		text_bytes(&mount, *value, (size_t)(rest - *value));
	} else {
		TRY(take_start(cx, origin, ":", &rest, &start));
		rest = add_field(&mount, start, rest);
	}
	if (*rest == ':') {
		bool is_in_home = starts_with(++rest, "~/");

		text_add(&mount, ":");
		rest = add_field(&mount, is_in_home ? origin.project_home : "", rest + is_in_home);
	}
	if (strcasecmp(rest, ":ro") == 0)
		rest = ":ro";
	if (strcasecmp(rest, ":rw") == 0)
		rest = ":rw";
	text_add(&mount, rest);
	NEED(*value = text_end(&mount));
	return 0;
}

static int tidy_host(struct context *cx, enum kind kind, const char **value)
{
	struct url url;
	int is_url = url_parse(cx, *value, &url);

	if (is_url <= 0)
		return is_url;
	if (kind == KIND_API && url.usual_port && url.usual_port != PORT_HTTPS)
		return fail(cx, EINVAL, "an API's key is sent over https only");

	/* A name alone means the two web ports, but an address alone means all. */
	bool is_name = url.destination.place == PLACE_NAME || url.destination.place == PLACE_DOMAIN;

	if (!url.destination.port && !(is_name && is_web_port(url.usual_port)))
		url.destination.port = url.usual_port;
	NEED(*value = destination_text(cx, url.destination));
	return url.has_path;
}

int tidy_connection(struct context *cx, const char **value)
{
	struct url url;
	int is_url = url_parse(cx, *value, &url);

	if (is_url <= 0)
		return is_url;
	if (!url.destination.port)
		url.destination.port = url.usual_port;
	NEED(*value = destination_text(cx, url.destination));
	return 0;
}

int tidy_value(struct context *cx, struct origin origin, enum kind kind, const char **value)
{
	if (kind == KIND_RUN)
		return tidy_program(cx, origin, value);
	if (kind == KIND_MOUNT)
		return tidy_mount(cx, origin, value);
	if (kind == KIND_NET || kind == KIND_API)
		return tidy_host(cx, kind, value);
	return 0;
}
