#include "useradm/netd/desired_state.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/locations.h"
#include "lib/check/surroundings.h"
#include "lib/host/netd.h"
#include "lib/os/file.h"
#include "useradm/netd/addresses.h"

/* With the names of its table and set. It holds only numbers and addresses. */
enum { LONGEST_ELEMENT = 512 };

int add_element(struct builder *builder, const char *set, const char *template, ...)
{
	const struct slot *slot = builder->out->slot;
	const char *table = starts_with(set, "held") ? slot->hold_table : slot->table;
	char line[LONGEST_ELEMENT];
	va_list arguments;

	/* Not by format(): this runs several times for each project, at every change. */
	char *element = stpcpy(stpcpy(stpcpy(stpcpy(line, table), " "), set), "\t");
	size_t room = sizeof(line) - (size_t)(element - line);

	va_start(arguments, template);
	int length = vsnprintf(element, room, template, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= room)
		return fail(builder->cx, EINVAL, "an element of the set %s is too long", set);
	return words_add(builder->cx, &builder->out->elements,
			 copy_bytes(builder->cx, line, strlen(line)));
}

uid_t desired_state_member(const struct desired_state *desired_state, uint32_t tag)
{
	for (size_t i = 0; i < desired_state->member_count; i++)
		if (tag_of(desired_state->members[i]) == tag)
			return desired_state->members[i];
	return 0;
}

/* Returns 1 if the uid is another installation's. */
static int yield_if_taken(struct builder *builder, uid_t uid)
{
	if (builder->machine->taken.count == 0)
		return 0;

	const char *text = format(builder->cx, "%u", uid);

	NEED(text);
	if (!lines_have(builder->machine->taken, text))
		return 0;
	TRY(words_add(builder->cx, &builder->out->yielded, text));
	return 1;
}

static int add_member(struct builder *builder, uid_t uid, const char *mode)
{
	struct desired_state *out = builder->out;
	uint32_t mark = out->slot->pending_mark | tag_of(uid);

	NEED(out->members = grow(builder->cx, out->members, out->member_count, sizeof(uid)));
	out->members[out->member_count++] = uid;
	TRY(add_element(builder, "modes", "%u : jump mode_%s", uid, mode));
	TRY(add_element(builder, "held", "%u", uid));
	if (out->has_vpn)
		TRY(add_element(builder, "tunnelled", "%u", uid));
	TRY(add_element(builder, "marks", "%u : %#x", uid, mark));
	if (same(mode, "cut"))
		return words_add(builder->cx, &out->cut, format(builder->cx, "%u", uid));
	TRY(add_element(builder, "bounded", "%u", uid));
	return add_element(builder, "owners", "%u . %#x", uid, mark);
}

static void note_expiry(struct builder *builder, int64_t moment)
{
	if (moment > builder->now &&
	    (!builder->out->expires_at || moment < builder->out->expires_at))
		builder->out->expires_at = moment;
	if (moment <= builder->now && moment > builder->out->expired_at)
		builder->out->expired_at = moment;
}

static int add_project(struct builder *builder, const struct project *project)
{
	struct desired_state *out = builder->out;
	uint32_t tag = tag_of(project->uid);
	int is_taken = yield_if_taken(builder, project->uid);

	TRY(is_taken);
	if (is_taken) {
		NEED(out->trouble = format(builder->cx, UID_IS_TAKEN, project->name, project->uid));
		return 0;
	}
	note_expiry(builder, project->expires_at);
	for (size_t i = 0; i < project->grant_count; i++)
		if (project->grants[i].kind == KIND_DEVICE)
			note_expiry(builder, project->grants[i].expires_at);
	TRY(note_range(builder, project->uid, project_subids(project)));

	int has_widened = is_widened(builder, project);

	TRY(has_widened);
	if (!project_needs_rules(project, builder->now) && !out->has_vpn && !has_widened)
		return add_element(builder, "unfiltered", "%u", project->uid);
	if (project->uid > TAG_MASK &&
	    (tag == 0 || tag == TAG_MASK || desired_state_member(out, tag))) {
		NEED(out->trouble =
			     format(builder->cx,
				    "%s is cut off, as the low 23 bits of its uid are taken; add "
				    "it again with another --uid",
				    project->name));
		return add_member(builder, project->uid, "cut");
	}
	if (!project_is_running(project, builder->now))
		return add_member(builder, project->uid, "cut");
	for (size_t i = 0; i < project->grant_count; i++)
		if (project->grants[i].kind == KIND_NET || project->grants[i].kind == KIND_API)
			note_expiry(builder, project->grants[i].expires_at);
	TRY(add_member(builder, project->uid, network_names[project->network]));
	return project->network == NETWORK_NONE ? 0 : add_grants(builder, project);
}

static int add_own_addresses(struct builder *builder, struct ranges own)
{
	for (size_t i = 0; i < own.count; i++) {
		const char *address = range_address(builder->cx, own.items[i]);

		NEED(address);
		TRY(words_add(builder->cx, &builder->out->proxy_policy,
			      format(builder->cx, OWN_ADDRESS_ENTRY, address)));
	}
	return 0;
}

static int add_state(struct builder *builder)
{
	struct ranges own = builder->machine->links.addresses;
	SCOPED_CONTEXT scratch = {0};
	unsigned needless = 0;
	struct state state;

	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		if (kind_is_command(kind))
			needless |= 1U << kind;
	if (state_load_outlines(&scratch, needless, &state) < 0)
		return fail(builder->cx, EBADMSG, "%s", scratch.error);
	TRY(resolvers_load(builder->cx, &builder->out->resolvers));
	if (state.vpn)
		TRY(add_vpn(builder, &state));
	for (size_t i = 0; i < state.count; i++)
		TRY(add_project(builder, &state.projects[i]));
	TRY(add_own_addresses(builder, own));
	if (builder->out->member_count)
		TRY(add_upstream(builder, &state.upstream, own, &builder->out->upstream));
	return state.vpn ? add_vpn_users(builder) : 0;
}

/* The closing packets of connections through a tunnel have no uid, so its addresses stay barred. */
static int add_lockdown(struct builder *builder, const struct desired_state *earlier)
{
	struct context *cx = builder->cx;
	struct words markers = {0};

	*builder->out = (struct desired_state){
		.cx = cx,
		.slot = builder->out->slot,
		.users = builder->out->users,
		.trouble = format(cx, "every project is cut off: %s", cx->error)};
	NEED(builder->out->trouble);
	builder->out->has_vpn = earlier->has_vpn;
	for (size_t i = 0; i < earlier->elements.count; i++)
		if (strstr(earlier->elements.items[i], " tunnel_sources"))
			TRY(words_add(cx, &builder->out->elements,
				      format(cx, "%s", earlier->elements.items[i])));
	TRY(directory_list(cx, AT_FDCWD, MARKER_DIR, &markers));
	for (size_t i = 0; i < markers.count; i++) {
		int64_t uid = 0;

		if (!parse_number(markers.items[i], &uid) || uid <= 0 || uid > INT32_MAX)
			continue;

		int is_taken = yield_if_taken(builder, (uid_t)uid);

		TRY(is_taken);
		if (!is_taken)
			TRY(add_member(builder, (uid_t)uid, "cut"));
	}
	return 0;
}

static void sort_once_each(struct words *lines)
{
	size_t kept = 0;

	words_sort(*lines);
	for (size_t i = 0; i < lines->count; i++)
		if (kept == 0 || !same(lines->items[kept - 1], lines->items[i]))
			lines->items[kept++] = lines->items[i];
	lines->count = kept;
}

int desired_state_build(struct context *cx, const struct slot *slot, struct engine_users users,
			const struct machine *machine, const struct desired_state *earlier,
			struct desired_state *out)
{
	struct builder builder = {
		.cx = cx, .out = out, .earlier = earlier, .machine = machine, .now = clock_now()};
	struct words *const lists[] = {&out->elements,	 &out->cut,	 &out->proxy_policy,
				       &out->api_policy, &out->api_keys, &out->sink_policy,
				       &out->widened,	 &out->routes};

	users.net.gid = users.api.gid = slot->engine_id;
	*out = (struct desired_state){.cx = cx, .slot = slot, .users = users};
	TRY(document_keep(cx, out->sink_names = json_object()));
	builder.private = machine->private;
	if (add_state(&builder) < 0)
		TRY(add_lockdown(&builder, earlier));
	if (out->member_count) {
		TRY(add_ranges(&builder));
		TRY(add_machine(&builder));
	} else {
		out->elements = (struct words){0}; /* there are no tables for them */
	}
	for (size_t i = 0; i < COUNT(lists); i++)
		sort_once_each(lists[i]);
	return 0;
}

static int by_text(const void *key, const void *item)
{
	return strcmp(key, *(const char *const *)item);
}

bool lines_have(struct words lines, const char *line)
{
	return lines.count && bsearch(line, lines.items, lines.count, sizeof(char *), by_text);
}

int lines_missing(struct context *cx, struct words from, struct words other, struct words *out)
{
	size_t at = 0;

	for (size_t i = 0; i < from.count; i++) {
		while (at < other.count && strcmp(other.items[at], from.items[i]) < 0)
			at++;
		if (at == other.count || !same(other.items[at], from.items[i]))
			TRY(words_add(cx, out, from.items[i]));
	}
	return 0;
}
