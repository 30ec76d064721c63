#include "lib/host/local_domains.h"

#include <limits.h>

#include "lib/os/file.h"
#include "lib/syntax/public_name.h"

int local_domains_load(struct context *cx, struct words *out)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct content text;
	int result = file_read_at(cx, AT_FDCWD, "/etc/resolv.conf", MIB, &text);

	if (result == 0)
		TRY(search_domains_parse(cx, text.bytes, out));
	else if (result != -ENOENT)
		return result;
	if (gethostname(host, sizeof(host)) < 0)
		return fail_errno(cx, "cannot get the machine's name");

	/* Without a list, the resolver searches the domain of the machine's own name. */
	const char *dot = strchr(to_lower(host), '.');

	return out->count == 0 && dot ? words_add(cx, out, format(cx, "%s", dot + 1)) : 0;
}
