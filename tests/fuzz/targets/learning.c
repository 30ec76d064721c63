/* The packets that learn.nft shows netd-parser, with "==" between them. A packet's first byte says
 * how it was seen. */
#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/netlink.h"
#include "useradm/netd/parser/learn.h"
#include "useradm/netd/parser/parser.h"

enum { UID = 70000 };

static void check_report(void *count, const struct report *report)
{
	EXPECT(report->type >= REPORT_LEARNED_TCP && report->type < REPORT_TYPE_COUNT, "%d",
	       report->type);
	EXPECT(report->tag == UID, "%u", report->tag);
	EXPECT(report->name[0] && report->name[REPORT_NAME - 1] == '\0' &&
		       !report->name[strspn(report->name, NAME_LETTERS)],
	       "%.256s", report->name);
	++*(size_t *)count;
}

static const struct nlmsghdr *message_of(struct content part)
{
	static const char *const prefixes[] = {SENT_PREFIX, SENT_TO_LAN_PREFIX, RECEIVED_PREFIX};
	void *buffer = allocate(cx, 1, part.length + KIB);
	struct nlmsghdr *message =
		netfilter_message(buffer, NFNL_SUBSYS_ULOG, NFULNL_MSG_PACKET, FIRST_LOG_GROUP);

	mnl_attr_put_strz(message, NFULA_PREFIX,
			  prefixes[(unsigned char)part.bytes[0] % COUNT(prefixes)]);
	mnl_attr_put_u32(message, NFULA_UID, htonl(UID));
	mnl_attr_put(message, NFULA_PAYLOAD, part.length - 1, part.bytes + 1);
	return message;
}

TARGET(learning, PLAIN)
{
	struct learning *learning = allocate(cx, 1, sizeof(*learning));
	size_t answers = 0;
	size_t reports = 0;

	learning->report = check_report;
	learning->data = &reports;
	for (int64_t now = 0; input.length; now += 100) {
		struct content part = take_part(&input);
		struct sighting sighting;

		if (!part.length || !parse_sighting(message_of(part), &sighting))
			continue;

		/* A copy of just that size, so that a read beyond it is noticed. */
		unsigned char *data = malloc(sighting.length);

		sighting.data = memcpy(data, sighting.data, sighting.length);
		answers += sighting.type == SIGHTING_RECEIVED;
		learn_packet(learning, &sighting, now);
		learn_settle(learning, now);
		free(data);
	}
	learn_settle(learning, INT64_MAX);
	EXPECT(learning->answered_count == 0 && reports <= answers, "%zu of %zu", reports, answers);
}
