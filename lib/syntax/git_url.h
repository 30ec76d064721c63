/* The URL of a git repository, in any of its spellings. */
#pragma once

#include "lib/base/words.h"

enum transport { TRANSPORT_LOCAL, TRANSPORT_SSH, TRANSPORT_HTTP, TRANSPORT_GIT };

struct git_url {
	enum transport transport;
	const char *login; /* [USER@]HOST, as ssh takes it */
	const char *host;  /* in lower case; "" for a directory */
	const char *port;  /* "" for the usual one */
	const char *path;  /* as the server is asked for it */
	const char *name;  /* the path without outer slashes and .git */
	const char *usual_port;
};

/* Returns 1 for an absolute path, [USER@]HOST:PATH and the URLs of git's own transports. */
CHECKED int git_url_parse(struct context *cx, const char *text, struct git_url *out);
/* The port that git connects to; "" for a directory. */
const char *git_url_port(const struct git_url *url);
/* Whether two URLs name one repository, as those of a forge do whatever the transport and user. */
bool git_url_same(const struct git_url *a, const struct git_url *b);
/* The same for text, which need not be a URL. Returns 1 if they do. */
CHECKED int same_repository(struct context *cx, const char *a, const char *b);
/* Whether the host user's git may be given it: anything else would name a helper program, or a
 * path that git reads otherwise than we do. */
bool is_plain_git_url(const char *url);
/* Whether it holds a password or a token. */
bool git_url_has_secret(const char *url);
/* Whether it is the full name of an object, by SHA-1 or SHA-256. */
bool is_object_id(const char *text);
