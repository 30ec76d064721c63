#include "useradm/tasks/ports.h"

#include <netinet/in.h>
#include <sched.h>
#include <stdlib.h>

#include "lib/host/localhost.h"
#include "lib/os/file.h"
#include "lib/os/subid.h"
#include "useradm/tasks/urls.h"

#define SOCKET_LINK "socket:["

int ports_read(struct context *cx, struct port_survey *out)
{
	SCOPED_FD diag = listeners_open(cx);

	*out = (struct port_survey){0};
	TRY(diag);
	NEED(out->last_offered = allocate(cx, 1, sizeof(unsigned)));

	int result = listeners_read(cx, diag, IPPROTO_TCP, &out->machine);

	/* A kernel may be built without the listing. */
	if (result < 0)
		return result == -ENOENT ? 0 : result;
	TRY(directory_list(cx, AT_FDCWD, LOCALHOST_DIR, &out->private_uids));
	return out->private_uids.count ? port_claims_load(cx, &out->claims) : 0;
}

/* A namespace that has just ended has none. */
static int read_inside(struct context *cx, uid_t uid, struct listeners *out)
{
	const char *pin = format(cx, LOCALHOST_PIN, uid);

	NEED(pin);

	SCOPED_FD theirs = open(pin, O_RDONLY | O_CLOEXEC);
	SCOPED_FD ours = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	struct listeners all = {0};

	if (ours < 0)
		return fail_errno(cx, "cannot open the network namespace");
	if (theirs < 0 || setns(theirs, CLONE_NEWNET) < 0)
		return 0;

	SCOPED_FD diag = listeners_open(cx);

	if (setns(ours, CLONE_NEWNET) < 0)
		return fail_errno(cx, "cannot return to the machine's network");
	TRY(diag);
	TRY(listeners_read(cx, diag, IPPROTO_TCP, &all));
	for (size_t i = 0; i < all.count; i++)
		if (all.items[i].port != GATEWAY_PORT)
			TRY(listeners_add(cx, out, all.items[i]));
	return 0;
}

int ports_describe(struct context *cx, const struct port_survey *survey, uid_t uid, json_t *object,
		   struct listeners *out)
{
	const char *number = format(cx, "%u", uid);
	struct listeners on_machine = {0};

	*out = (struct listeners){0};
	NEED(number);
	for (size_t i = 0; i < survey->machine.count; i++)
		if (id_belongs_to(survey->machine.items[i].uid, uid))
			TRY(listeners_add(cx, &on_machine, survey->machine.items[i]));

	bool has_namespace = words_have(survey->private_uids, number);

	if (has_namespace)
		TRY(read_inside(cx, uid, out));
	/* A session from before the setting changed is still on the machine's localhost. */
	if (has_namespace && (out->count || !on_machine.count))
		return urls_describe_private(cx, uid, *out, survey->machine, survey->claims,
					     survey->last_offered, object);
	*out = on_machine;
	return urls_describe_shared(cx, *out, object);
}

int ports_of_process(struct context *cx, struct listeners all, pid_t pid, struct listeners *out)
{
	SCOPED_CONTEXT scratch = {0};
	struct words numbers = {0};

	*out = (struct listeners){0};
	if (all.count == 0)
		return 0;

	const char *path = format(cx, "/proc/%d/fd", pid);

	NEED(path);

	SCOPED_FD descriptors = open(path, DIRECTORY_FLAGS);

	/* It has ended. */
	if (descriptors < 0 || directory_list(&scratch, descriptors, ".", &numbers) < 0)
		return 0;
	/* By the link's text, since stat() would wait on a file system that the project may serve.
	 */
	for (size_t i = 0; i < numbers.count; i++) {
		char link[64] = "";

		if (readlinkat(descriptors, numbers.items[i], link, sizeof(link) - 1) < 0 ||
		    !starts_with(link, SOCKET_LINK))
			continue;

		unsigned long long inode = strtoull(link + strlen(SOCKET_LINK), NULL, 10);

		for (size_t j = 0; j < all.count; j++)
			if (all.items[j].inode == inode)
				TRY(listeners_add(cx, out, all.items[j]));
	}
	listeners_sort(*out);
	return 0;
}
