#include "useradm/netd/rules.h"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <nftables/libnftables.h>
#include <nss.h>
#include <stdalign.h>
#include <sys/statvfs.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/os/file.h"
#include "useradm/netd/addresses.h"
#include "useradm/netd/bounds.h"
#include "useradm/netd/conntrack.h"
#include "useradm/netd/range_chains.h"
#include "useradm/netd/report.h"

/* The rules that not every kernel takes, as bits. */
enum {
	EXTRA_ZONES = 1,
	EXTRA_REWRITING = 2,
	EXTRA_COUNTS = 4,
	ALL_EXTRAS = EXTRA_ZONES | EXTRA_REWRITING | EXTRA_COUNTS
};

static int read_generation(const struct nlmsghdr *message, void *out)
{
	const struct nlattr *id = netfilter_attribute(message, NFTA_GEN_ID);

	if (id && mnl_attr_validate(id, MNL_TYPE_U32) == 0)
		*(uint32_t *)out = ntohl(mnl_attr_get_u32(id));
	return MNL_CB_OK;
}

/* It counts every transaction, whoever makes it. */
static int ask_generation(struct context *cx, const struct rules *rules, uint32_t *out)
{
	alignas(struct nlmsghdr) char buffer[64];
	int result = netlink_ask(rules->questions,
				 netfilter_message(buffer, NFNL_SUBSYS_NFTABLES, NFT_MSG_GETGEN, 0),
				 read_generation, out);

	return result < 0 ? fail(cx, EIO, "the kernel's nftables does not answer: %s",
				 strerrordesc_np(-result))
			  : 0;
}

static void free_nft(void *nft)
{
	nft_ctx_free(nft);
}

/* By the root directory, since a copy of a distribution has the same files. */
static int identify(struct context *cx, uint32_t *out)
{
	struct statvfs system;
	struct stat root;

	if (statvfs("/", &system) < 0 || stat("/", &root) < 0)
		return fail_errno(cx, "cannot examine /");

	uint64_t both = system.f_fsid ^ root.st_ino;

	*out = (uint32_t)(both ^ both >> 32);
	return 0;
}

/* Lost events make us load the rules again, whose events a neighbour would lose in turn. So there
 * is room for all of theirs. */
static int open_events(struct context *cx, struct mnl_socket **out)
{
	TRY(netlink_open(cx, NETLINK_NETFILTER, 1U << (NFNLGRP_NFTABLES - 1), out));
	return netlink_enlarge(cx, *out);
}

int rules_open(struct context *cx, struct rules *out)
{
	struct rules rules = {.slot = out->slot};
	uint32_t generation = 0;

	TRY(identify(cx, &rules.installation));
	/* libnftables would end the process if it found out for itself. */
	TRY(netlink_open(cx, NETLINK_NETFILTER, 0, &rules.questions));
	TRY(ask_generation(cx, &rules, &generation));
	TRY(open_events(cx, &rules.events));
	/* It also tries each uid as a user's name first, which reads all of /etc/passwd. This
	 * service knows no users. */
	if (__nss_configure_lookup("passwd", "dns") < 0)
		return fail_errno(cx, "cannot turn off look-ups of users");
	if (!(rules.nft = nft_ctx_new(NFT_CTX_DEFAULT)))
		return fail_memory(cx);
	TRY(context_keep(cx, rules.nft, free_nft));
	if (nft_ctx_buffer_output(rules.nft) || nft_ctx_buffer_error(rules.nft))
		return fail_memory(cx);
	*out = rules;
	return 0;
}

static int run(struct context *cx, const struct rules *rules, const char *commands)
{
	NEED(commands);

	int result = nft_run_cmd_from_buffer(rules->nft, commands);
	const char *error = nft_ctx_get_error_buffer(rules->nft);

	if (result == 0)
		return 0;
	return fail(cx, EIO, "nftables refused the rules (%.*s)", (int)strcspn(error, "\n"), error);
}

static void add_elements(struct text *script, const char *verb, struct words lines)
{
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];
		const char *element = strchr(line, '\t') + 1;
		const char *value = same(verb, "delete") ? strstr(element, " : ") : NULL;
		size_t set_length = (size_t)(element - line);

		if (i == 0 || strncmp(lines.items[i - 1], line, set_length) != 0)
			text_format(script, "%s element inet %.*s{ ", verb, (int)set_length, line);
		text_bytes(script, element, value ? (size_t)(value - element) : strlen(element));
		text_add(script,
			 i + 1 < lines.count && strncmp(lines.items[i + 1], line, set_length) == 0
				 ? ",\n"
				 : " }\n");
	}
}

static int add_file(struct text *script, const char *path)
{
	struct content content;

	TRY(file_read_trusted(script->cx, path, MIB, &content));
	text_add(script, content.bytes);
	return 0;
}

/* With `redefine`, since libnftables remembers these from one load to the next. */
static void write_definitions(struct text *script, const struct slot *slot)
{
	text_format(script,
		    "redefine SERVICES = %s\nredefine SINK_PORT = %d\nredefine TUNNEL = \"%s\"\n"
		    "redefine PRIORITY = %d\nredefine HOLD_PRIORITY = %d\n"
		    "redefine ENGINE_GID = %u\n"
		    "redefine PENDING = %#x\nredefine OWN = %#x\nredefine STAY_LOCAL = %#x\n",
		    slot->services, slot->sink_port, slot->device, slot->priority,
		    slot->priority + 1, slot->engine_id, slot->pending_mark, slot->own_mark,
		    slot->stay_local_mark);
}

/* Where nftables takes no variable, the file has {{NAME}}. */
static int add_file_with_share(struct text *script, const char *path, struct share share)
{
	const struct {
		const char *marker;
		uint32_t figure;
	} figures[] = {{"{{BURST}}", share.burst},
		       {"{{RATE}}", share.rate},
		       {"{{QUERY_RATE}}", share.query_rate}};
	struct content content;

	TRY(file_read_trusted(script->cx, path, MIB, &content));
	for (const char *at = content.bytes; *at;) {
		size_t i = 0;

		while (i < COUNT(figures) && !starts_with(at, figures[i].marker))
			i++;
		if (i == COUNT(figures)) {
			text_bytes(script, at++, 1);
			continue;
		}
		text_format(script, "%u", figures[i].figure);
		at += strlen(figures[i].marker);
	}
	return 0;
}

/* A variable cannot stand for a log group. */
static void write_log_chains(struct text *script, int group)
{
	static const char *const learning[] = {SENT_PREFIX, SENT_TO_LAN_PREFIX, RECEIVED_PREFIX};

	text_format(script, "chain log_packet { log group %d snaplen %d; }\n", group, SNAP_LENGTH);
	for (size_t i = 0; i < COUNT(learning); i++)
		text_format(script, "chain log_%s { log prefix \"%s\" group %d; }\n", learning[i],
			    learning[i], group);
	for (enum bound bound = 0; bound <= BOUND_COUNT; bound++) {
		const char *name = bound < BOUND_COUNT ? bound_name(bound) : STALE_PREFIX;

		text_format(script, "chain log_%s { log prefix \"%s\" group %d; }\n", name, name,
			    group);
	}
}

static int write_rules(struct text *script, const struct desired_state *wanted, struct share share,
		       int extras)
{
	if (wanted->has_ranges)
		text_add(script, "set ranges { type uid; }\n");
	TRY(add_file(script, NET_DATA_DIR "/rules.nft"));
	TRY(add_file(script, NET_DATA_DIR "/learn.nft"));
	TRY(add_file_with_share(script, NET_DATA_DIR "/bounds.nft", share));
	if (extras & EXTRA_COUNTS)
		TRY(add_file_with_share(script, NET_DATA_DIR "/counts.nft", share));
	TRY(add_file(script, extras & EXTRA_ZONES ? NET_DATA_DIR "/zones.nft"
						  : NET_DATA_DIR "/no-zones.nft"));
	if (extras & EXTRA_REWRITING) {
		TRY(add_file(script, NET_DATA_DIR "/reset.nft"));
		TRY(add_file(script, NET_DATA_DIR "/tailscale.nft"));
	}
	if (wanted->is_mirrored)
		TRY(add_file(script, NET_DATA_DIR "/mirrored.nft"));
	if (wanted->has_vpn)
		TRY(add_file(script, NET_DATA_DIR "/vpn.nft"));
	return 0;
}

/* `ranges` is the table's set that has the first id of each range. */
static int add_body(struct text *script, struct text *body, const struct desired_state *wanted,
		    const char *ranges)
{
	NEED(text_end(body));
	if (wanted->has_ranges)
		return range_chains_add(script, body->bytes, ranges);
	text_add(script, body->bytes);
	return 0;
}

static int write_whole(struct text *script, const struct rules *rules,
		       const struct desired_state *wanted, int extras)
{
	const struct slot *slot = &rules->slot;
	struct text body = {.cx = script->cx};
	struct text hold = {.cx = script->cx};

	/* Adding first makes the deletion succeed either way. */
	text_format(script, "add table inet %s\ndelete table inet %s\n", slot->table, slot->table);
	/* Where that table cannot be made, the other must still be able to go. */
	if (wanted->member_count || rules->has_made_hold_table)
		text_format(script, "add table inet %s { flags owner; }\ndelete table inet %s\n",
			    slot->hold_table, slot->hold_table);
	if (wanted->member_count == 0)
		return 0;
	write_definitions(script, slot);
	text_format(script, "redefine STALE = %#x\n", STALE_MARK);
	text_format(script, "table inet %s {\n", slot->table);
	write_log_chains(script, slot->log_group);
	TRY(write_rules(&body, wanted, share_of(rules->conntrack_size), extras));
	TRY(add_body(script, &body, wanted, "ranges"));
	text_format(script, "}\ntable inet %s {\n", slot->hold_table);
	TRY(add_file(&hold, NET_DATA_DIR "/hold.nft"));
	TRY(add_body(script, &hold, wanted, "held"));
	text_format(script, "}\nadd element inet %s installation { %#x }\n", slot->table,
		    rules->installation);
	add_elements(script, "add", wanted->elements);
	return 0;
}

static int write_difference(struct text *script, struct words earlier, struct words wanted)
{
	struct words gone = {0};
	struct words added = {0};

	TRY(lines_missing(script->cx, earlier, wanted, &gone));
	TRY(lines_missing(script->cx, wanted, earlier, &added));
	add_elements(script, "delete", gone);
	add_elements(script, "add", added);
	return 0;
}

struct changes {
	struct rules *rules;
	bool touches_ours; /* the transaction that is being read does */
	unsigned count;	   /* of such transactions */
};

/* A transaction's last event is its generation. In the others, the first attribute names the table.
 */
static int read_event(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *table = netfilter_attribute(message, NFTA_TABLE_NAME);
	struct changes *changes = data;

	if (NFNL_MSG_TYPE(message->nlmsg_type) == NFT_MSG_NEWGEN) {
		changes->touches_ours = false;
		return MNL_CB_OK;
	}
	if (!table || mnl_attr_validate(table, MNL_TYPE_NUL_STRING) < 0)
		return MNL_CB_OK;

	const char *name = mnl_attr_get_str(table);

	if (same(name, changes->rules->slot.table)) {
		changes->count += !changes->touches_ours;
		changes->touches_ours = true;
	} else if (starts_with(name, "useradm") && !same(name, changes->rules->slot.hold_table)) {
		changes->rules->have_new_neighbours = true;
	}
	return MNL_CB_OK;
}

/* Another's transaction at the same time matters only if it touched our table. Were it otherwise,
 * installations would make each other load their rules again without end. */
static int commit(struct context *cx, struct rules *rules, const char *script)
{
	struct changes changes = {.rules = rules};
	uint32_t before = 0;
	uint32_t after = 0;

	TRY(ask_generation(cx, rules, &before));
	rules_read_events(rules);

	bool was_current = rules->are_current;

	rules->are_current = false;
	TRY(run(cx, rules, script));
	if (netlink_drain(rules->events, read_event, &changes)) {
		rules->are_current = was_current && changes.count <= 1;
		return 0;
	}
	/* Events were lost. The generation tells if there was another at all. */
	TRY(ask_generation(cx, rules, &after));
	rules->are_current = was_current && after - before <= 1;
	rules->have_new_neighbours |= after - before > 1;
	return 0;
}

static int load_whole(struct context *cx, struct rules *rules, const struct desired_state *wanted,
		      int extras)
{
	struct text script = {.cx = cx};

	rules->are_current = false;
	rules->conntrack_size = conntrack_size();
	TRY(write_whole(&script, rules, wanted, extras));
	rules_read_events(rules);
	rules->are_current = true;

	int result = commit(cx, rules, text_end(&script));

	rules->were_refused = result < 0;
	rules->are_current = rules->are_current && result == 0;
	rules->has_made_hold_table |= wanted->member_count && result == 0;
	return result;
}

int rules_apply(struct context *cx, struct rules *rules, const struct desired_state *earlier,
		const struct desired_state *wanted)
{
	struct text difference = {.cx = cx};

	if (rules->are_current && earlier->has_vpn == wanted->has_vpn &&
	    earlier->is_mirrored == wanted->is_mirrored &&
	    earlier->has_ranges == wanted->has_ranges &&
	    !earlier->member_count == !wanted->member_count) {
		TRY(write_difference(&difference, earlier->elements, wanted->elements));
		if ((difference.length == 0 && !difference.failed) ||
		    (commit(cx, rules, text_end(&difference)) == 0 && rules->are_current))
			return 0;
	}
	for (int extras = ALL_EXTRAS; extras > 0; extras--)
		if (load_whole(cx, rules, wanted, extras) == 0)
			return 0;
	return load_whole(cx, rules, wanted, 0);
}

void rules_read_events(struct rules *rules)
{
	struct changes changes = {.rules = rules};
	bool is_whole = netlink_drain(rules->events, read_event, &changes);

	if (changes.count || !is_whole || rules->conntrack_size != conntrack_size())
		rules->are_current = false;
	if (!is_whole)
		rules->have_new_neighbours = true;
}

struct table_names {
	struct context *cx;
	struct words *names;
	int result;
};

static int add_table_name(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *name = netfilter_attribute(message, NFTA_TABLE_NAME);
	struct table_names *list = data;

	if (list->result == 0 && name && mnl_attr_validate(name, MNL_TYPE_NUL_STRING) == 0)
		list->result = words_add(list->cx, list->names,
					 format(list->cx, "%s", mnl_attr_get_str(name)));
	return MNL_CB_OK;
}

/* For `list tables`, libnftables would fetch every element of every set. A socket of its own, as
 * the rest of a listing that a change has interrupted would be taken for the next answer. */
static int list_tables_once(struct context *cx, struct words *out)
{
	alignas(struct nlmsghdr) char buffer[64];
	struct nlmsghdr *message =
		netfilter_message(buffer, NFNL_SUBSYS_NFTABLES, NFT_MSG_GETTABLE, 0);
	struct table_names list = {cx, out, 0};
	struct mnl_socket *socket = NULL;
	SCOPED_CONTEXT scratch = {0};

	if (netlink_open(&scratch, NETLINK_NETFILTER, 0, &socket) < 0)
		return fail(cx, EIO, "%s", scratch.error);
	message->nlmsg_flags |= NLM_F_DUMP;
	((struct nfgenmsg *)mnl_nlmsg_get_payload(message))->nfgen_family = NFPROTO_INET;
	*out = (struct words){0};

	int result = netlink_ask(socket, message, add_table_name, &list);

	if (result < 0)
		return fail(cx, -result, "cannot list nftables' tables: %s",
			    strerrordesc_np(-result));
	return list.result;
}

int rules_list_tables(struct context *cx, struct words *out)
{
	enum { ATTEMPTS = 100 };
	int result = -EINTR;

	for (int attempt = 0; result == -EINTR && attempt < ATTEMPTS; attempt++)
		result = list_tables_once(cx, out);
	return result;
}

int rules_list(struct context *cx, struct rules *rules, const char *kind, const char *table,
	       const char *name, json_t **out)
{
	const char *command = format(cx, "list %s inet %s %s", kind, table, name);
	json_t *listing = NULL;

	NEED(command);
	nft_ctx_output_set_flags(rules->nft, NFT_CTX_OUTPUT_JSON);

	int result = run(cx, rules, command);
	const char *output = nft_ctx_get_output_buffer(rules->nft);

	nft_ctx_output_set_flags(rules->nft, 0);
	if (result == 0)
		TRY(document_parse(cx, content_of(output), &listing));
	*out = json_object_get(
		json_object_get(json_array_get(json_object_get(listing, "nftables"), 1), kind),
		"elem");
	return 0;
}

static int count_element(struct context *cx, json_t *element,
			 const struct desired_state *desired_state, json_t *counts)
{
	json_int_t mark = 0;
	json_int_t packets = 0;

	if (json_unpack(element, "{s{sI s{sI}}}", "elem", "val", &mark, "counter", "packets",
			&packets) < 0)
		return fail(cx, EBADMSG, "nftables lists its counters in an unknown form");

	const char *uid =
		format(cx, "%u", desired_state_member(desired_state, tag_of((uint32_t)mark)));

	NEED(uid);
	return document_set(cx, counts, uid, json_integer(packets));
}

int rules_count(struct context *cx, struct rules *rules, const struct desired_state *desired_state,
		json_t *counts)
{
	json_t *elements = NULL;

	TRY(rules_list(cx, rules, "set", rules->slot.table, "blocked", &elements));
	for (size_t i = 0; i < json_array_size(elements); i++)
		TRY(count_element(cx, json_array_get(elements, i), desired_state, counts));
	return 0;
}
