#include "useradm/history/memo.h"

#include "lib/os/file.h"
#include "lib/os/lock.h"

enum { MOST_KEYS = 256, LOCK_SECONDS = 1 };

struct memo memo_open(const char *name)
{
	SCOPED_CONTEXT cx = {0};
	const char *path = format(&cx, "/tmp/.useradm-%s-%u", name, getuid());
	SCOPED_FD fd =
		path ? open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)
		     : -1;
	struct content content;
	struct stat status;
	json_t *times = NULL;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != getuid() || lock_within(&cx, fd, path, LOCK_SECONDS) < 0)
		return (struct memo){-1, json_object()};
	if (file_read_fd(&cx, fd, path, MIB, &content) < 0 ||
	    document_parse(&cx, content, &times) < 0 || !json_is_object(times))
		return (struct memo){take_fd(&fd), json_object()};
	return (struct memo){take_fd(&fd), json_incref(times)};
}

const char *memo_get(const struct memo *memo, const char *key)
{
	return document_text(memo->times, key);
}

void memo_forget(struct memo *memo, const char *key)
{
	(void)json_object_del(memo->times, key);
}

/* Taken out first, so that the keys stay in the order of their last change. */
void memo_set(struct memo *memo, const char *key, const char *time)
{
	json_t *value = json_string(time);

	memo_forget(memo, key);
	(void)json_object_set_new(memo->times, key, value);
}

void memo_close(struct memo *memo)
{
	SCOPED_CONTEXT cx = {0};

	while (json_object_size(memo->times) > MOST_KEYS)
		memo_forget(memo, json_object_iter_key(json_object_iter(memo->times)));

	const char *line = memo->fd < 0 ? NULL : document_line(&cx, memo->times);

	if (line && pwrite(memo->fd, line, strlen(line), 0) >= 0)
		(void)!ftruncate(memo->fd, (off_t)strlen(line));
	close_fd(&memo->fd);
	json_decref(memo->times);
}
