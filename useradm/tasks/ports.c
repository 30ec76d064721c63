#include "useradm/tasks/ports.h"

#include <netinet/tcp.h>
#include <stdlib.h>

#include "lib/os/subid.h"

#define SOCKET_LINK "socket:["

enum { LOCAL_FIELD = 1, STATE_FIELD = 3, UID_FIELD = 7, INODE_FIELD = 9, HEX = 16 };

static int add_port(struct context *cx, struct ports *ports, struct port port)
{
	NEED(ports->items = grow(cx, ports->items, ports->count, sizeof(port)));
	ports->items[ports->count++] = port;
	return 0;
}

static int add_line(struct context *cx, char *line, struct ports *out)
{
	const char *fields[INODE_FIELD + 1];
	char *rest = NULL;

	for (size_t i = 0; i < COUNT(fields); i++)
		if (!(fields[i] = strtok_r(i ? NULL : line, " ", &rest)))
			return 0;

	const char *colon = strchr(fields[LOCAL_FIELD], ':');

	if (!colon || strtol(fields[STATE_FIELD], NULL, HEX) != TCP_LISTEN)
		return 0;
	return add_port(cx, out,
			(struct port){.number = (unsigned)strtoul(colon + 1, NULL, HEX),
				      .uid = (uid_t)strtoul(fields[UID_FIELD], NULL, 10),
				      .inode = strtoull(fields[INODE_FIELD], NULL, 10)});
}

static int by_number(const void *a, const void *b)
{
	return (int)((const struct port *)a)->number - (int)((const struct port *)b)->number;
}

int ports_read(struct context *cx, struct ports *out)
{
	static const char *const files[] = {"/proc/net/tcp", "/proc/net/tcp6"};

	*out = (struct ports){0};
	for (size_t i = 0; i < COUNT(files); i++) {
		struct content content;
		int result = file_read_at(cx, AT_FDCWD, files[i], (size_t)256 * MIB, &content);

		/* The kernel may have no IPv6. */
		if (result == -ENOENT)
			continue;
		TRY(result);
		for (char *line; (line = strsep(&content.bytes, "\n"));)
			TRY(add_line(cx, line, out));
	}
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), by_number);
	return 0;
}

int ports_of_user(struct context *cx, struct ports all, uid_t uid, struct ports *out)
{
	*out = (struct ports){0};
	for (size_t i = 0; i < all.count; i++)
		if (id_belongs_to(all.items[i].uid, uid))
			TRY(add_port(cx, out, all.items[i]));
	return 0;
}

int ports_of_process(struct context *cx, struct ports all, pid_t pid, struct ports *out)
{
	SCOPED_CONTEXT scratch = {0};
	struct words numbers = {0};

	*out = (struct ports){0};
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
				TRY(add_port(cx, out, all.items[j]));
	}
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), by_number);
	return 0;
}
