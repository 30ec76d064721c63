#include "useradm/dashboard/watch.h"

#include <stdalign.h>
#include <sys/inotify.h>

#include "lib/os/file.h"

/* A flood must not keep us reading for ever. What is left waits for the next call. */
enum { MOST_READS = 64 };

static void give_up(struct uid_watch *watch)
{
	if (!watch->uids)
		return;
	close_fd(&watch->fd);
	json_decref(watch->uids);
	watch->uids = NULL;
}

static int add_directory(struct context *cx, struct uid_watch *watch, const char *name,
			 struct words *out)
{
	const char *path = format(cx, "%s/%s", watch->top, name);
	int64_t uid = 0;

	NEED(path);
	if (!parse_number(name, &uid))
		return 0;
	TRY(words_add(cx, out, format(cx, "%s", name)));
	if (!watch->uids)
		return 0;

	int number = inotify_add_watch(watch->fd, path, watch->events);

	if (number < 0) {
		give_up(watch);
		return 0;
	}

	const char *key = format(cx, "%d", number);

	NEED(key);
	return document_set(cx, watch->uids, key, json_string(name));
}

static int begin(struct context *cx, struct uid_watch *watch, struct words *out)
{
	struct words names = {0};

	watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (watch->fd >= 0)
		NEED(watch->uids = json_object());
	if (inotify_add_watch(watch->fd, watch->top, IN_CREATE | IN_MOVED_TO) < 0)
		give_up(watch);
	TRY(directory_list(cx, AT_FDCWD, watch->top, &names));
	for (size_t i = 0; i < names.count; i++)
		TRY(add_directory(cx, watch, names.items[i], out));
	return 0;
}

static int take_event(struct context *cx, struct uid_watch *watch,
		      const struct inotify_event *event, struct words *out)
{
	const char *key = format(cx, "%d", event->wd);

	NEED(key);

	const char *uid = json_string_value(json_object_get(watch->uids, key));

	if (uid && !words_have(*out, uid))
		TRY(words_add(cx, out, format(cx, "%s", uid)));
	if (uid && (event->mask & IN_IGNORED))
		(void)json_object_del(watch->uids, key);
	else if (!uid && event->len)
		return add_directory(cx, watch, event->name, out);
	else if (!uid)
		give_up(watch);
	return 0;
}

int uid_watch_read(struct context *cx, struct uid_watch *watch, struct words *out)
{
	alignas(struct inotify_event) char buffer[16 * KIB];
	ssize_t got = 0;

	for (int reads = 0; watch->uids && reads < MOST_READS &&
			    (got = read(watch->fd, buffer, sizeof(buffer))) > 0;
	     reads++) {
		for (size_t at = 0; watch->uids && at < (size_t)got;) {
			const struct inotify_event *event = (const void *)(buffer + at);

			TRY(take_event(cx, watch, event, out));
			at += sizeof(*event) + event->len;
		}
	}
	if (watch->uids)
		return 0;
	*out = (struct words){0};
	return begin(cx, watch, out);
}
