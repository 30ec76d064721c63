/* What `status --wait` and `status --hook` remember between calls: keys, each with a time.
 *
 * It is a file of the project's own in /tmp. Nothing trusts it, and without it they only repeat
 * themselves.
 */
#pragma once

#include "lib/base/document.h"

#define SCOPED_MEMO __attribute__((cleanup(memo_close))) struct memo

struct memo {
	int fd; /* locked, or -1 */
	json_t *times;
};

/* A file that is missing, damaged or another's gives an empty memo. */
struct memo memo_open(const char *name);
/* As from clock_stamp(), or "". */
const char *memo_get(const struct memo *memo, const char *key);
void memo_set(struct memo *memo, const char *key, const char *time);
void memo_forget(struct memo *memo, const char *key);
/* Saves it, without the oldest keys if there are many. */
void memo_close(struct memo *memo);
