#include "lib/syntax/port_map.h"

#include <strings.h>

#define FORM "give the machine's port and then the project's, as in 8080:3000"

static bool skip(const char **text, const char *word)
{
	*text += strspn(*text, " ");
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static int read_port(struct context *cx, const char **text, unsigned *out)
{
	(void)skip(text, "http://");
	(void)(skip(text, "localhost:") || skip(text, "127.0.0.1:") || skip(text, "[::1]:"));

	size_t digits = strspn(*text, DIGITS);
	const char *end = *text + digits;

	if (*end == '.' || *end == '[' || *end == '*')
		return fail(cx, EINVAL,
			    "a port is published on the machine's localhost only, so name no "
			    "address: " FORM);
	if (digits == 0)
		return fail(cx, EINVAL, FORM);
	if (*end == '-' && end[1] != '>')
		return fail(cx, EINVAL, "a range needs a grant for each port: " FORM);
	for (*out = 0; *text < end && *out < PORT_COUNT; ++*text)
		*out = *out * 10 + (unsigned)(**text - '0');
	if (*out == 0 || *out >= PORT_COUNT)
		return fail(cx, EINVAL, "a port is a number from 1 to 65535");
	return 0;
}

int port_map_parse(struct context *cx, const char *text, struct port_map *out)
{
	struct port_map map;

	TRY(read_port(cx, &text, &map.machine));
	map.project = map.machine;
	if (skip(&text, ":") || skip(&text, "->"))
		TRY(read_port(cx, &text, &map.project));
	if (skip(&text, "/udp"))
		return fail(cx, EINVAL, "only TCP ports are published");
	(void)(skip(&text, "/tcp") || skip(&text, "/"));
	if (text[strspn(text, " ")])
		return fail(cx, EINVAL, FORM);
	if (map.machine < FIRST_UNPRIVILEGED_PORT)
		return fail(cx, EINVAL,
			    "the machine's ports below 1024 are root's; the machine's comes first, "
			    "as in %u:%u",
			    map.machine + 8000, map.project);
	*out = map;
	return 0;
}
