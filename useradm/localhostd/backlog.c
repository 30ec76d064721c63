#include "useradm/localhostd/backlog.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t total;

bool backlog_put(struct backlog *backlog, const char *bytes, size_t length)
{
	char *copy = malloc(length);

	if (!copy)
		return false;
	memcpy(copy, bytes, length);
	*backlog = (struct backlog){copy, 0, length};
	total += length;
	return true;
}

bool backlog_send(struct backlog *backlog, int fd)
{
	if (!backlog->bytes)
		return true;

	ssize_t sent = write(fd, backlog->bytes + backlog->start, backlog->end - backlog->start);

	if (sent < 0)
		return errno == EAGAIN;
	backlog->start += (size_t)sent;
	if (backlog->start == backlog->end)
		backlog_free(backlog);
	return true;
}

void backlog_free(struct backlog *backlog)
{
	total -= backlog->end;
	free(backlog->bytes);
	*backlog = (struct backlog){0};
}

size_t backlogs_size(void)
{
	return total;
}
