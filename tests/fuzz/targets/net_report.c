/* What netd-parser reads of a project's traffic, and the records that netd makes of its reports:
 * the sink's log == HAProxy's log == a packet == a report, as a subverted parser might send it. */
#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>

#include "lib/base/locations.h"
#include "tests/fuzz/fuzz.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/bounds.h"
#include "useradm/netd/net_log.h"
#include "useradm/netd/netlink.h"
#include "useradm/netd/parser/parser.h"

/* An owner is going to paste the line, so it must grant one destination and do nothing else. */
static void check_record(const struct record *record)
{
	struct words words = {0};
	struct destination offered;

	EXPECT(same(record->project, "web") && record->destination, "%s", record->project);
	EXPECT(is_spelled(record->destination, ALNUM "_:[?", ALNUM "_-.:]"), "%s",
	       record->destination);
	EXPECT(!record->detail || same(visible(cx, record->detail), record->detail), "%s",
	       record->detail);
	if (!*record->allow_line)
		return;
	OK(words_split(cx, record->allow_line, " '", &words));
	EXPECT(starts_with(record->allow_line, "sudo useradm allow web net ") && words.count == 6 &&
		       is_spelled(words.items[5], ALNUM "_:[", ALNUM "_-.:]"),
	       "%s", record->allow_line);
	OK(destination_parse(cx, words.items[5], &offered));
	EXPECT(offered.place != PLACE_DOMAIN, "%s", record->allow_line);
}

/* netd drops a malformed report, so an honest parser must never send one. */
static void pass_on(const struct desired_state *desired_state, const struct report *report)
{
	EXPECT(report->type != REPORT_FLUSHED && report->type < REPORT_TYPE_COUNT, "%d",
	       report->type);
	EXPECT(report->name[REPORT_NAME - 1] == '\0' &&
		       !report->name[strspn(report->name, NAME_LETTERS)],
	       "%.256s", report->name);
	net_log_write(desired_state, report);
}

static const struct nlmsghdr *message_of(uint32_t mark, struct content packet)
{
	void *buffer = allocate(cx, 1, packet.length + KIB);
	struct nlmsghdr *message =
		netfilter_message(buffer, NFNL_SUBSYS_ULOG, NFULNL_MSG_PACKET, FIRST_LOG_GROUP);

	mnl_attr_put_u32(message, NFULA_MARK, htonl(mark));
	mnl_attr_put(message, NFULA_PAYLOAD, packet.length, packet.bytes);
	return message;
}

static const struct nlmsghdr *notice_of(uid_t uid, const char *prefix)
{
	void *buffer = allocate(cx, 1, strlen(prefix) + KIB);
	struct nlmsghdr *message =
		netfilter_message(buffer, NFNL_SUBSYS_ULOG, NFULNL_MSG_PACKET, FIRST_LOG_GROUP);

	mnl_attr_put_strz(message, NFULA_PREFIX, prefix);
	mnl_attr_put_u32(message, NFULA_UID, htonl(uid));
	return message;
}

TARGET(net_report, PLAIN)
{
	struct project project = sample_project();
	json_auto_t *sink_names = json_pack("{ss}", "44.128.1.1", "a.test");
	struct desired_state desired_state = {
		.members = &project.uid, .member_count = 1, .sink_names = sink_names};
	struct history *history = allocate(cx, 1, sizeof(*history));
	struct content queries = take_part(&input);
	struct content connections = take_part(&input);
	struct content packet = take_part(&input);
	struct line_buffer line = {0};
	struct report report;
	struct content state;
	struct slot slot;

	OK(slot_describe(cx, 0, &slot));
	OK(state_format(cx, &(struct state){.projects = &project, .count = 1, .key_id = ""},
			&state));
	outside_put(STATE_FILE, state);
	outside_log = check_record;
	for (size_t i = 0; i < queries.length; i++)
		if (buffer_byte(&line, queries.bytes[i]))
			parse_query(history, line.text);
	for (size_t i = 0; i < connections.length; i++)
		if (buffer_byte(&line, connections.bytes[i]) &&
		    parse_connection(history, line.text, &report))
			pass_on(&desired_state, &report);
	if (parse_packet(message_of(slot.pending_mark | tag_of(project.uid), packet), &report)) {
		name_packet(history, &report);
		pass_on(&desired_state, &report);
	}
	if (parse_packet(notice_of(project.uid, bound_name(packet.length % BOUND_COUNT)), &report))
		pass_on(&desired_state, &report);
	report = (struct report){0};
	memcpy(&report, input.bytes, input.length < sizeof(report) ? input.length : sizeof(report));
	net_log_write(&desired_state, &report);
}
