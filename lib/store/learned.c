#include "lib/store/learned.h"

#include "lib/base/locations.h"
#include "lib/os/file.h"

/* A count has a fixed width, so that it can be rewritten in place. */
enum { COUNT_WIDTH = 12, LAST_LINES = KIB };

const char *const learned_route_names[LEARNED_ROUTE_COUNT] = {"tcp", "udp", "lan", "nameless"};

/* Returns 0 if the entry is new and the record has `room` bytes already. */
static int count_entry(struct context *cx, int fd, struct content record, const char *entry,
		       size_t room)
{
	const char *ending = format(cx, " %s\n", entry);

	NEED(ending);

	const char *found = strstr(record.bytes, ending);
	const char *last_end = strrchr(record.bytes, '\n');
	/* A new line goes over the half of one that a full disk may have left. */
	off_t offset = last_end ? last_end + 1 - record.bytes : 0;
	int64_t count = 0;

	if (found && found - record.bytes >= COUNT_WIDTH) {
		const char *digits = copy_bytes(cx, found - COUNT_WIDTH, COUNT_WIDTH);

		NEED(digits);
		if (parse_number(digits, &count))
			offset = found - COUNT_WIDTH - record.bytes;
	}
	if (count == 0 && record.length >= room)
		return 0;

	const char *line = format(cx, "%0*lld%s", COUNT_WIDTH, (long long)count + 1, ending);

	NEED(line);
	if (pwrite(fd, line, strlen(line), offset) != (ssize_t)strlen(line))
		return fail_errno(cx, "cannot write in " LOG_DIR);
	return 1;
}

int learned_count(struct context *cx, uid_t uid, enum learned_route route, const char *destination,
		  bool is_name)
{
	const char *entry = format(cx, "%s %s", learned_route_names[route], destination);
	struct content record;

	NEED(entry);

	SCOPED_FD dir = directory_for_uid(cx, LOG_DIR, uid);

	TRY(dir);

	SCOPED_FD fd = openat(dir, LOG_LEARNED, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_errno(cx, "cannot write in " LOG_DIR);
	TRY(file_read_fd(cx, fd, LOG_LEARNED, LEARNED_SIZE, &record));

	/* What no name's grant can cover leaves most of the room to what one can. */
	size_t room =
		is_name && route == LEARNED_TCP ? LEARNED_SIZE - LAST_LINES : LEARNED_SIZE / 4;
	int is_counted = count_entry(cx, fd, record, entry, room);

	if (is_counted == 0)
		is_counted = count_entry(cx, fd, record, LEARNED_LOST, LEARNED_SIZE);
	return is_counted < 0 ? is_counted : 0;
}
