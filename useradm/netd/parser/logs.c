/* The lines that the sink and HAProxy log. */
#include <arpa/inet.h>
#include <sodium.h>
#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/host/netd.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/parser/parser.h"

/* The same rate as the rules give to blocked packets. */
enum { MS_A_RECORD = 100, BURST = 20, REPEAT_AFTER_MS = 10 * MINUTE * 1000 };
enum { AMBIGUOUS_MS = MINUTE * 1000 };

bool buffer_byte(struct line_buffer *line, char byte)
{
	if (byte == '\n') {
		line->text[line->filled] = '\0';
		line->filled = 0;
		return true;
	}
	if (line->filled < sizeof(line->text) - 1)
		line->text[line->filled++] = byte;
	return false;
}

static struct project_history *history_of(struct history *history, uint32_t tag)
{
	struct project_history *project = &history->projects[tag % HISTORY_PROJECTS];

	if (project->tag != tag)
		*project = (struct project_history){.tag = tag};
	return project;
}

static bool is_within_rate(struct history *history, uint32_t tag, bool allowed)
{
	int64_t *spent_until = &history_of(history, tag)->spent_until[allowed];
	int64_t now = clock_milliseconds();

	if (*spent_until - now > (int64_t)(BURST - 1) * MS_A_RECORD)
		return false;
	*spent_until = (*spent_until > now ? *spent_until : now) + MS_A_RECORD;
	return true;
}

bool is_due(struct history *history, const struct report *report)
{
	static const unsigned char no_key[crypto_shorthash_KEYBYTES];
	char what[2 * REPORT_NAME];
	int length =
		snprintf(what, sizeof(what), "%u %s %u", report->tag, report->name, report->port);
	int64_t now = clock_milliseconds();
	uint64_t hash = 0;

	if (length < 0 || crypto_shorthash((unsigned char *)&hash, (const unsigned char *)what,
					   strlen(what), no_key) != 0)
		return false;

	size_t slot = hash % HISTORY_RECENT;

	if ((history->recent[slot].hash == hash &&
	     now - history->recent[slot].time < REPEAT_AFTER_MS) ||
	    !is_within_rate(history, report->tag, true))
		return false;
	history->recent[slot].hash = hash;
	history->recent[slot].time = now;
	return true;
}

static bool read_tag(const char *source, uint32_t *out)
{
	struct in_addr address;

	if (inet_pton(AF_INET, source, &address) != 1 ||
	    (ntohl(address.s_addr) & ~(uint32_t)TAG_MASK) != FIRST_CALLER)
		return false;
	*out = tag_of(ntohl(address.s_addr));
	return true;
}

/* What cannot be a host's name becomes empty. */
static void copy_name(char out[REPORT_NAME], const char *name)
{
	memset(out, 0, REPORT_NAME);
	if (strlen(name) < REPORT_NAME && is_spelled(name, NAME_LETTERS, NAME_LETTERS))
		memcpy(out, name, strlen(name) + 1);
}

static struct sink_query *query_slot(struct history *history, uint32_t tag, struct in_addr address)
{
	return &history->queries[(tag + ntohl(address.s_addr)) % HISTORY_QUERIES];
}

static bool is_query_for(const struct sink_query *query, uint32_t tag, struct in_addr address)
{
	return query->tag == tag && query->address.s_addr == address.s_addr;
}

/* The sink writes "SOURCE ADDRESS NAME" for each name whose address no grant holds. */
void parse_query(struct history *history, char *line)
{
	const char *source = strsep(&line, " ");
	const char *address = strsep(&line, " ");
	struct sink_query query = {.time = clock_milliseconds()};

	if (!line || !read_tag(source, &query.tag) ||
	    inet_pton(AF_INET, address, &query.address) != 1 || same(line, AUDIT_NAME))
		return;
	copy_name(query.name, line);

	struct sink_query *slot = query_slot(history, query.tag, query.address);

	/* Once in 65,000 pairs, two names have one address. */
	if (is_query_for(slot, query.tag, query.address))
		query.ambiguous_until = same(slot->name, query.name) ? slot->ambiguous_until
								     : slot->time + AMBIGUOUS_MS;
	*slot = query;
}

void name_packet(struct history *history, struct report *report)
{
	struct in_addr address;

	memcpy(&address, report->address, sizeof(address));

	const struct sink_query *query = query_slot(history, report->tag, address);

	if (is_query_for(query, report->tag, address) && query->time >= query->ambiguous_until)
		memcpy(report->name, query->name, REPORT_NAME);
}

static enum report_type type_of(const char *verdict, bool has_address)
{
	static const struct {
		const char *verdict;
		enum report_type type;
	} types[] = {
		{"allowed", REPORT_ALLOWED},
		{"called", REPORT_CALLED},
		{"denied", REPORT_DENIED},
		{"upstream-itself", REPORT_UPSTREAM_ITSELF},
		{"upstream-403", REPORT_UPSTREAM_REFUSED},
		{"upstream-407", REPORT_UPSTREAM_LOGIN},
		{"upstream-502", REPORT_UPSTREAM_FAILED},
		{"upstream-503", REPORT_UPSTREAM_DOWN},
	};

	for (size_t i = 0; i < COUNT(types); i++)
		if (same(verdict, types[i].verdict))
			return types[i].type;
	return same(verdict, "private") && has_address ? REPORT_PRIVATE : REPORT_UNRESOLVED;
}

/* The line is common.cfg's log-format. */
bool parse_connection(struct history *history, char *line, struct report *out)
{
	enum { SOURCE, VERDICT, PORT, NAME, ADDRESS, FIELDS };
	char *fields[FIELDS] = {0};
	int64_t port = 0;

	*out = (struct report){0};
	for (size_t i = 0; i < FIELDS; i++)
		fields[i] = strsep(&line, " ");
	if (!fields[ADDRESS] || !read_tag(fields[SOURCE], &out->tag) ||
	    same(fields[VERDICT], "-") || !parse_number(fields[PORT], &port) || port > UINT16_MAX)
		return false;

	out->is_ipv6 = strchr(fields[ADDRESS], ':') != NULL;

	bool has_address =
		inet_pton(out->is_ipv6 ? AF_INET6 : AF_INET, fields[ADDRESS], out->address) == 1;

	out->type = (uint8_t)type_of(fields[VERDICT], has_address);
	out->port = (uint16_t)port;
	copy_name(out->name, fields[NAME]);
	if (out->type == REPORT_ALLOWED || out->type == REPORT_CALLED)
		return is_due(history, out);
	if (out->type == REPORT_DENIED && same(out->name, AUDIT_NAME))
		return false;
	return is_within_rate(history, out->tag, false);
}
