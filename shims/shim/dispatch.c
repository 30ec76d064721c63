/* /usr/libexec/useradm/shim, which a project runs under many names.
 *
 * It has no privilege and decides nothing: it only words requests for the plugin.
 */
#include "shims/shim/dispatch.h"

#include <stdio.h>

#include "lib/base/text.h"
#include "lib/check/shadow.h"
#include "lib/model/grant_value.h"
#include "lib/os/run.h"
#include "shims/shim/commands.h"
#include "shims/shim/gh.h"
#include "shims/shim/git.h"
#include "shims/shim/helper.h"
#include "shims/shim/sign.h"

int dispatch(struct context *cx, struct words argv)
{
	const char *name = basename(argv.items[0]);
	const char *checkout = own_file(cx, CHECKOUT_LINK);
	struct job job = {0};
	struct stat status;

	NEED(checkout);
	if (same(name, "git-remote-useradm"))
		return shim_remote_helper(cx, argv);
	if (same(name, GIT_SIGN))
		return shim_sign(cx, argv);
	if (same(name, "git") && lstat(checkout, &status) == 0)
		return shim_git(cx, argv);
	if (same(name, "gh"))
		return shim_gh(cx, argv);
	TRY(shadow_argv(cx, WORDS(name), words_from(argv, 1), &job.argv));
	return job_become(cx, &job);
}
