/* device-nodes UID
 *
 * The gate runs this for a project that has a `device` grant. It prints the path of each of the
 * project's nodes and the path that the node is to cover, on a line each.
 */
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/os/run.h"
#include "useradm/devices/nodes.h"

static int run(struct context *cx, int argc, char **argv)
{
	struct words paths = {0};
	struct words notes = {0};
	int64_t uid = 0;

	if (argc != 2 || !parse_number(argv[1], &uid) || uid > INT32_MAX)
		return fail(cx, EINVAL, "usage: device-nodes UID");
	/* Under su, the real ids are the caller's, who could stop us while we hold the lock. */
	if (setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0)
		return fail_errno(cx, "cannot become root");
	TRY(nodes_prepare(cx, (uid_t)uid, &paths, &notes));
	for (size_t i = 0; i < notes.count; i++)
		(void)fprintf(stderr, "useradm: %s\n", notes.items[i]);

	const char *lines = joined(cx, paths, "\n");

	NEED(lines);
	return file_write_all(cx, STDOUT_FILENO, "the output", content_of(lines));
}

int main(int argc, char **argv)
{
	SCOPED_CONTEXT cx = {0};

	if (run(&cx, argc, argv) == 0)
		return 0;
	set_error(&cx, "this session goes without its devices: %s", cx.error);
	print_failure(&cx);
	return 1;
}
