#include "lib/syntax/git_url.h"

#include "lib/base/text.h"

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64, SHORTEST_TOKEN = 40 };

static const struct {
	const char *start;
	enum transport transport;
	const char *port;
} schemes[] = {
	{"file://", TRANSPORT_LOCAL, ""},    {"ssh://", TRANSPORT_SSH, "22"},
	{"git+ssh://", TRANSPORT_SSH, "22"}, {"ssh+git://", TRANSPORT_SSH, "22"},
	{"https://", TRANSPORT_HTTP, "443"}, {"http://", TRANSPORT_HTTP, "80"},
	{"git://", TRANSPORT_GIT, "9418"},
};

/* The first of the characters after the host, which may be an address in brackets. */
static size_t host_end(const char *text, const char *characters)
{
	size_t bracket = strcspn(text, "[/");
	size_t start = text[bracket] == '[' ? bracket + strcspn(text + bracket, "]/") : 0;

	return start + strcspn(text + start, characters);
}

static int set_login(struct context *cx, const char *text, size_t length, struct git_url *out)
{
	char *login = copy_bytes(cx, text, length);
	size_t kept = 0;

	NEED(login);
	for (size_t i = 0; i <= length; i++)
		if (login[i] != '[' && login[i] != ']')
			login[kept++] = login[i];

	const char *at = strrchr(login, '@');
	char *host = format(cx, "%s", at ? at + 1 : login);

	NEED(host);
	out->login = login;
	out->host = to_lower(host);
	return 0;
}

static int set_path(struct context *cx, const char *path, struct git_url *out)
{
	const char *start = path + strspn(path, "/");
	char *name = format(cx, "%s", start);
	size_t length = strlen(start);

	NEED(name);
	while (length && name[length - 1] == '/')
		name[--length] = '\0';
	if (ends_with(name, ".git"))
		name[length -= strlen(".git")] = '\0';
	if (ends_with(name, "/"))
		name[length - 1] = '\0';
	out->path = path;
	out->name = name;
	/* ssh would take a login that begins with a dash for an option. */
	return *name && out->login[0] != '-' && (*out->host || out->transport == TRANSPORT_LOCAL);
}

static int parse_after_scheme(struct context *cx, const char *text, const char *usual_port,
			      struct git_url *out)
{
	const char *path = text + strcspn(text, "/");
	const char *at = memrchr(text, '@', (size_t)(path - text));
	const char *host = at ? at + 1 : text;
	const char *colon = host + host_end(host, ":/");

	out->usual_port = usual_port;
	if (out->transport == TRANSPORT_LOCAL)
		return set_path(cx, path, out);
	TRY(set_login(cx, text, (size_t)(colon - text), out));
	if (*colon == ':')
		NEED(out->port = copy_bytes(cx, colon + 1, (size_t)(path - colon - 1)));
	/* npm writes git+ssh://git@host:owner/name. */
	if (out->port[strspn(out->port, DIGITS)]) {
		out->port = "";
		return out->transport == TRANSPORT_SSH ? set_path(cx, colon + 1, out) : 0;
	}
	if (same(out->port, usual_port))
		out->port = "";
	return set_path(cx, path + (out->transport != TRANSPORT_HTTP && starts_with(path, "/~")),
			out);
}

int git_url_parse(struct context *cx, const char *text, struct git_url *out)
{
	size_t colon = host_end(text, ":/");

	*out = (struct git_url){TRANSPORT_LOCAL, "", "", "", "", "", ""};
	if (text[0] == '/')
		return set_path(cx, text, out);
	for (size_t i = 0; i < COUNT(schemes); i++) {
		if (!starts_with(text, schemes[i].start))
			continue;
		out->transport = schemes[i].transport;
		return parse_after_scheme(cx, text + strlen(schemes[i].start), schemes[i].port,
					  out);
	}
	if (text[colon] != ':' || text[colon + 1] == ':' || starts_with(text + colon, "://"))
		return 0;
	out->transport = TRANSPORT_SSH;
	out->usual_port = "22";
	TRY(set_login(cx, text, colon, out));
	return set_path(cx, text + colon + 1, out);
}

const char *git_url_port(const struct git_url *url)
{
	return *url->port ? url->port : url->usual_port;
}

bool git_url_same(const struct git_url *a, const struct git_url *b)
{
	return same(a->host, b->host) && same(a->name, b->name) &&
	       (a->transport != b->transport || same(a->port, b->port));
}

int same_repository(struct context *cx, const char *a, const char *b)
{
	struct git_url first;
	struct git_url second;
	int parsed = git_url_parse(cx, a, &first);

	if (parsed > 0)
		parsed = git_url_parse(cx, b, &second);
	return parsed > 0 ? git_url_same(&first, &second) : parsed;
}

bool is_plain_git_url(const char *url)
{
	const char *after_scheme = url + strspn(url, ALNUM "+.-");

	if (!is_printable(url) || url[0] == '-' || starts_with(after_scheme, "::"))
		return false;
	if (url[0] == '/' || starts_with(url, "file://"))
		return url[0] == '/' || (starts_with(url, "file:///") && !strchr(url, '%'));
	if (starts_with(after_scheme, "://"))
		return starts_with(url, "https:") || starts_with(url, "http:") ||
		       starts_with(url, "ssh:") || starts_with(url, "git:");
	return url[0] != ':' && url[strcspn(url, ":/")] == ':';
}

bool git_url_has_secret(const char *url)
{
	const char *scheme_end = strstr(url, "://");
	const char *authority = scheme_end ? scheme_end + strlen("://") : "";
	size_t user_length = strcspn(authority, "@/");

	/* Tokens are also given as the user name, and are longer than any name. */
	return authority[user_length] == '@' &&
	       (memchr(authority, ':', user_length) || user_length >= SHORTEST_TOKEN);
}

bool is_object_id(const char *text)
{
	return is_spelled(text, DIGITS "abcdef", DIGITS "abcdef") &&
	       (strlen(text) == SHA1_DIGITS || strlen(text) == SHA256_DIGITS);
}
