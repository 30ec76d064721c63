#include "useradm/netd/parser/learn.h"

#include <arpa/inet.h>

#include "lib/syntax/destination.h"

enum {
	/* How long a connection waits for its first data. */
	SILENCE_MS = 5000,
	/* One whose data name no host waits for others to claim their own look-ups. */
	CLAIMS_MS = 1000,
	/* Look-ups this close together may be those of programs that run side by side. */
	TOGETHER_MS = 250,
};

static uint64_t oldest_kept(uint64_t count, uint64_t size)
{
	return count > size ? count - size : 0;
}

static struct query query_of(const struct sighting *packet)
{
	struct query query = {packet->tag, packet->own_port, 0, packet->protocol};

	if (packet->protocol == IPPROTO_UDP && packet->length >= sizeof(query.id))
		memcpy(&query.id, packet->data, sizeof(query.id));
	return query;
}

/* The tag of the project that asked, or 0. Another user may have the port by now. */
static uint32_t find_asker(const struct learning *learning, const struct sighting *packet)
{
	struct query wanted = query_of(packet);

	for (uint64_t n = learning->query_count;
	     n > oldest_kept(learning->query_count, LEARN_QUERIES); n--) {
		const struct query *query = &learning->queries[(n - 1) % LEARN_QUERIES];

		if (query->own_port == wanted.own_port && query->id == wanted.id &&
		    query->protocol == wanted.protocol)
			return query->tag;
	}
	return 0;
}

static void add_lookup(struct learning *learning, uint32_t tag, const unsigned char *bytes,
		       size_t length, int64_t now)
{
	struct seen_lookup lookup = {.tag = tag, .time = now};

	if (parse_answer(bytes, length, &lookup.answer))
		learning->lookups[learning->lookup_count++ % LEARN_LOOKUPS] = lookup;
}

static void take_answers(struct learning *learning, const struct sighting *packet, int64_t now)
{
	uint32_t tag = find_asker(learning, packet);

	if (!tag)
		return;
	if (packet->protocol == IPPROTO_UDP) {
		add_lookup(learning, tag, packet->data, packet->length, now);
		return;
	}
	/* Over TCP, each message follows its length. */
	for (size_t at = 0; at + NS_INT16SZ < packet->length;) {
		size_t length = (size_t)packet->data[at] << 8 | packet->data[at + 1];
		size_t left = packet->length - (at += NS_INT16SZ);

		add_lookup(learning, tag, packet->data + at, length < left ? length : left, now);
		at += length;
	}
}

static bool gave_address(const struct seen_lookup *lookup, const struct flow *flow)
{
	for (size_t i = 0; lookup->tag == flow->first.tag && i < lookup->answer.count; i++)
		if (lookup->answer.addresses[i].s_addr == flow->first.address.s_addr)
			return true;
	return false;
}

/* Takes the look-up that led to a connection, of `name` unless that is NULL. Several names may
 * share the address, so it is the latest, or one just before that no connection has followed. */
static const char *claim_lookup(struct learning *learning, const struct flow *flow,
				const char *name)
{
	struct seen_lookup *latest = NULL;

	for (uint64_t n = flow->lookups_before;
	     n > oldest_kept(learning->lookup_count, LEARN_LOOKUPS); n--) {
		struct seen_lookup *lookup = &learning->lookups[(n - 1) % LEARN_LOOKUPS];

		if (latest && latest->time - lookup->time > TOGETHER_MS)
			break;
		if (!gave_address(lookup, flow) || (name && !same(name, lookup->answer.name)))
			continue;
		if (!lookup->is_used) {
			lookup->is_used = true;
			return lookup->answer.name;
		}
		if (!latest)
			latest = lookup;
	}
	return latest ? latest->answer.name : NULL;
}

/* Without a name, it is reported by its address. */
static void finish(struct learning *learning, struct flow *flow, const char *name)
{
	struct report report = {.tag = flow->first.tag, .port = flow->first.port};

	if (flow->first.type == SIGHTING_SENT_TO_LAN)
		report.type = REPORT_LEARNED_LAN;
	else if (flow->first.protocol == IPPROTO_UDP)
		report.type = REPORT_LEARNED_UDP;
	else
		report.type = flow->is_nameless ? REPORT_LEARNED_NAMELESS : REPORT_LEARNED_TCP;
	if (name)
		memcpy(report.name, name, strnlen(name, REPORT_NAME - 1));
	else
		(void)inet_ntop(AF_INET, &flow->first.address, report.name, REPORT_NAME);
	flow->state = FLOW_DONE;
	learning->answered_count--;
	learning->report(learning->data, &report);
}

static void take_greeting(struct learning *learning, struct flow *flow,
			  const struct sighting *packet, int64_t now)
{
	bool is_web = is_web_port(packet->port);
	struct greeting greeting;
	struct in_addr address;

	parse_greeting(packet->data, packet->length, &greeting);

	bool suits_proxy =
		greeting.type == (packet->port == PORT_HTTP ? GREETING_HTTP : GREETING_TLS);
	bool has_name = greeting.name[0];

	flow->is_nameless = is_web && greeting.type != GREETING_UNKNOWN && !suits_proxy;
	flow->due = now + CLAIMS_MS;
	/* A client that was given an address says so, or in TLS says nothing. */
	if (inet_pton(AF_INET, greeting.name, &address) == 1 ||
	    (is_web && suits_proxy && !has_name))
		finish(learning, flow, NULL);
	/* On the web's ports, the proxy goes by this name alone. */
	else if (has_name && (claim_lookup(learning, flow, greeting.name) || is_web))
		finish(learning, flow, greeting.name);
}

static struct flow *find_flow(struct learning *learning, const struct sighting *packet)
{
	for (uint64_t n = learning->flow_count; n > oldest_kept(learning->flow_count, LEARN_FLOWS);
	     n--) {
		struct flow *flow = &learning->flows[(n - 1) % LEARN_FLOWS];

		if (flow->first.own_port == packet->own_port && flow->first.port == packet->port &&
		    flow->first.protocol == packet->protocol &&
		    flow->first.address.s_addr == packet->address.s_addr)
			return flow;
	}
	return NULL;
}

static void add_flow(struct learning *learning, const struct sighting *packet)
{
	struct flow *flow = &learning->flows[learning->flow_count++ % LEARN_FLOWS];

	if (flow->state == FLOW_ANSWERED)
		finish(learning, flow, claim_lookup(learning, flow, NULL));
	*flow = (struct flow){
		.state = FLOW_CALLING, .first = *packet, .lookups_before = learning->lookup_count};
	flow->first.data = NULL;
}

void learn_packet(struct learning *learning, const struct sighting *packet, int64_t now)
{
	bool is_received = packet->type == SIGHTING_RECEIVED;

	if (packet->port == PORT_DNS) {
		if (is_received)
			take_answers(learning, packet, now);
		else
			learning->queries[learning->query_count++ % LEARN_QUERIES] =
				query_of(packet);
		return;
	}

	struct flow *flow = find_flow(learning, packet);
	bool is_calling = flow && flow->state == FLOW_CALLING;

	if (is_received) {
		if (!is_calling)
			return;
		flow->state = FLOW_ANSWERED;
		flow->due = now + (packet->protocol == IPPROTO_TCP ? SILENCE_MS : CLAIMS_MS);
		learning->answered_count++;
	} else if (packet->is_syn || packet->protocol == IPPROTO_UDP) {
		if (!is_calling || flow->first.tag != packet->tag)
			add_flow(learning, packet);
	} else if (flow && flow->state == FLOW_ANSWERED && flow->first.tag == packet->tag) {
		take_greeting(learning, flow, packet, now);
	}
}

void learn_settle(struct learning *learning, int64_t now)
{
	for (uint64_t n = oldest_kept(learning->flow_count, LEARN_FLOWS);
	     learning->answered_count && n < learning->flow_count; n++) {
		struct flow *flow = &learning->flows[n % LEARN_FLOWS];

		if (flow->state == FLOW_ANSWERED && flow->due <= now)
			finish(learning, flow, claim_lookup(learning, flow, NULL));
	}
}
