/* /usr/libexec/useradm/transport: what git and git-lfs run in a session to reach a repository by
 * its ordinary URL. Like the shim, it has no privilege and decides nothing. */
#include "shims/shim/dispatch.h"

#include "shims/transport/transport.h"

int dispatch(struct context *cx, struct words argv)
{
	if (same(basename(argv.items[0]), "ssh"))
		return transport_ssh(cx, argv);
	if (argv.count == 3 && same(argv.items[1], "credential"))
		return transport_credential(cx, argv.items[2]);
	if (argv.count == 2 && same(argv.items[1], "lfs"))
		return transport_lfs(cx);
	return fail(cx, EINVAL, "this program is useradm's own; git and git-lfs run it");
}
