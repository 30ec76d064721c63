/* What projects' ranges of subordinate ids add to the desired state: see range_chains.h. */
#include <stdlib.h>

#include "lib/base/locations.h"
#include "lib/os/file.h"
#include "useradm/netd/desired_state.h"
#include "useradm/netd/range_chains.h"

static int add_range(struct builder *builder, uid_t uid, id_t first)
{
	if (!uid || !first)
		return 0;
	NEED(builder->ranges = grow(builder->cx, builder->ranges, builder->range_count,
				    sizeof(*builder->ranges)));
	builder->ranges[builder->range_count++] = (struct project_range){uid, first, false};
	return 0;
}

/* A claim prevails. There is none yet if the state has just come from another machine. */
int note_range(struct builder *builder, uid_t uid, id_t first)
{
	return subid_owner(first) ? 0 : add_range(builder, uid, first);
}

/* The state may be unreadable, or older than a range whose files and processes are still there. */
static int note_claimed(struct builder *builder)
{
	struct words claims = {0};

	TRY(directory_list(builder->cx, AT_FDCWD, SUBID_DIR, &claims));
	for (size_t i = 0; i < claims.count; i++) {
		id_t first = subid_block((id_t)strtoul(claims.items[i], NULL, 10));

		TRY(add_range(builder, subid_owner(first), first));
	}
	return 0;
}

static int by_uid(const void *a, const void *b)
{
	uid_t first = ((const struct project_range *)a)->uid;
	uid_t second = ((const struct project_range *)b)->uid;

	return (first > second) - (first < second);
}

static int yield_range(struct builder *builder, const struct project_range *range)
{
	struct desired_state *out = builder->out;

	NEED(out->trouble = format(builder->cx,
				   "the subordinate ids of uid %u, from %u on, are also those of "
				   "another distribution's project, so no session opens for it; "
				   "remove one of the two projects and add it again",
				   range->uid, range->first));
	return words_add(builder->cx, &out->yielded, format(builder->cx, "%u", range->uid));
}

static int put_in_force(struct builder *builder, struct project_range *range, const char *first)
{
	struct desired_state *out = builder->out;
	const char *uid = format(builder->cx, "%u", range->uid);

	NEED(uid);
	range->is_in_force = out->has_ranges = true;
	if (words_have(out->cut, uid))
		TRY(words_add(builder->cx, &out->cut, first));
	if (out->has_vpn)
		TRY(add_vpn_uids(builder, range->first, range->first + SUBID_COUNT - 1));
	return add_element(builder, "ranges", "%s", first);
}

/* `rest` is what follows the uid in the element's line. */
static int repeat_for(struct builder *builder, struct project_range *range, const char *line,
		      const char *rest)
{
	const char *first = format(builder->cx, "%u", range->first);

	NEED(first);
	if (lines_have(builder->machine->taken, first))
		return yield_range(builder, range);
	if (!range->is_in_force)
		TRY(put_in_force(builder, range, first));
	return words_add(builder->cx, &builder->out->elements,
			 format(builder->cx, "%.*s\t%s%s%s", (int)strcspn(line, "\t"), line, first,
				rest, strstr(rest, ": jump ") ? RANGE_CHAIN_SUFFIX : ""));
}

/* If the element begins with a project's uid, repeats it for that project's range. One that was
 * removed and has come back with an older state may have been given a second. */
static int repeat_element(struct builder *builder, const char *line)
{
	char *rest = NULL;
	struct project_range wanted = {.uid = (uid_t)strtoul(strchr(line, '\t') + 1, &rest, 10)};
	struct project_range *end = builder->ranges + builder->range_count;
	struct project_range *range =
		bsearch(&wanted, builder->ranges, builder->range_count, sizeof(wanted), by_uid);

	/* In that set alone, a bare number is no uid. */
	if (!range || (*rest && *rest != ' ') || strstr(line, " upstream_ports\t"))
		return 0;
	while (range > builder->ranges && range[-1].uid == wanted.uid)
		range--;
	for (; range < end && range->uid == wanted.uid; range++)
		TRY(repeat_for(builder, range, line, rest));
	return 0;
}

int add_ranges(struct builder *builder)
{
	size_t count = builder->out->elements.count;

	TRY(note_claimed(builder));
	if (builder->range_count == 0)
		return 0;
	qsort(builder->ranges, builder->range_count, sizeof(*builder->ranges), by_uid);
	for (size_t i = 0; i < count; i++)
		TRY(repeat_element(builder, builder->out->elements.items[i]));
	return 0;
}
