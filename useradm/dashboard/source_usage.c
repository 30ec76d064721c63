/* What projects have used: calls through the API endpoint, the disk, and changed files. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/host/netd.h"
#include "lib/os/file.h"
#include "lib/store/state.h"
#include "useradm/dashboard/sources.h"
#include "useradm/netd/addresses.h"
#include "useradm/review/count.h"
#include "useradm/tasks/disk_use.h"

#define ENDPOINT_SOCKET NETD_DIR "/api.sock"

/* A count of changes holds the project's snapshots, for which `start` waits half a minute. */
enum { ENDPOINT_SECONDS = 5, DISK_MS = 20000, CHANGES_SECONDS = 15 };

/* A row has "key=ADDRESS" and, later, "gpc0=CALLS". */
static int add_caller(struct context *cx, char *row, json_t *calls)
{
	char *key = strstr(row, " key=");
	const char *count = strstr(row, " gpc0=");
	struct in_addr address;

	if (!key || !count)
		return 0;

	json_int_t number = strtoll(count + strlen(" gpc0="), NULL, 10);

	key += strlen(" key=");
	if (inet_pton(AF_INET, strsep(&key, " "), &address) != 1)
		return 0;

	const char *tag = format(cx, "%u", tag_of(ntohl(address.s_addr)));

	NEED(tag);
	return document_set(cx, calls, tag, json_integer(number));
}

int gather_calls(const struct source_call *call)
{
	struct context *cx = call->cx;
	SCOPED_FD endpoint = socket_connect(cx, ENDPOINT_SOCKET, ENDPOINT_SECONDS);
	json_t *calls = json_object();
	struct content table;

	TRY(document_set(cx, call->answer, "calls", calls));
	/* It runs only while some project has an api grant. */
	if (endpoint < 0)
		return 0;
	TRY(socket_exchange(cx, endpoint, content_of("show table callers\n"), &table));
	for (char *row; (row = strsep(&table.bytes, "\n"));)
		TRY(add_caller(cx, row, calls));
	return 0;
}

int gather_disk(const struct source_call *call)
{
	struct context *cx = call->cx;
	struct policy policy;
	struct disk_use use;

	TRY(policy_load(cx, (struct lookup){.name = call->question}, &policy));
	TRY(disk_use_measure(cx, &policy.project, clock_milliseconds() + DISK_MS, &use));
	TRY(document_set(cx, call->answer, "partial", json_boolean(!use.is_complete)));
	return document_set(cx, call->answer, "value", json_integer(use.bytes));
}

int gather_changes(const struct source_call *call)
{
	int64_t count = 0;
	int result = changes_count(call->cx, call->question, CHANGES_SECONDS, &count);

	if (result < 0)
		return result == -ENOENT ? 0 : result;
	return document_set(call->cx, call->answer, "value", json_integer(count));
}
