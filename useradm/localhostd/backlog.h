/* Data that a socket could not take yet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct backlog {
	char *bytes; /* NULL if it is empty */
	size_t start;
	size_t end;
};

/* Into an empty one. These two return false on failure. */
bool backlog_put(struct backlog *backlog, const char *bytes, size_t length);
/* Writes as much as the socket takes. */
bool backlog_send(struct backlog *backlog, int fd);
void backlog_free(struct backlog *backlog);
/* The bytes of all in this process. */
size_t backlogs_size(void);
