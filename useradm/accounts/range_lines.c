#include "useradm/accounts/range_lines.h"

#include "lib/base/text.h"
#include "useradm/accounts/range_claim.h"
#include "useradm/accounts/subids.h"
#include "useradm/util/block.h"
#include "useradm/util/index.h"

static const char *const paths[] = {SUBUID_FILE, SUBGID_FILE};

struct wanted_line {
	const struct project *project;
	id_t first;
	const char *text;
	bool is_granted;
	bool is_present; /* in the file at hand */
};

struct wanted_lines {
	struct wanted_line *items;
	size_t count;
	struct index by_spelling; /* every line that an item takes the place of */
};

static int add_wanted(struct context *cx, const struct project *project, struct wanted_lines *out)
{
	id_t first = project_subids(project) ? project_subids(project) : range_of_uid(project->uid);
	bool is_granted = project_subids(project) && project_has_containers(project) &&
			  project->phase == PHASE_READY;

	if (!first)
		return 0;

	const char *granted = format(cx, "%s:%u:%d", project->user, first, SUBID_COUNT);
	const char *by_number = format(cx, "%u:%u:%d", project->uid, first, SUBID_COUNT);
	const char *reserved = format(cx, RESERVED_OWNER ":%u:%d", first, SUBID_COUNT);

	TRY(index_add(cx, &out->by_spelling, granted, out->count));
	TRY(index_add(cx, &out->by_spelling, by_number, out->count));
	TRY(index_add(cx, &out->by_spelling, reserved, out->count));
	NEED(out->items = grow(cx, out->items, out->count, sizeof(*out->items)));
	out->items[out->count++] = (struct wanted_line){
		project, first, is_granted ? granted : reserved, is_granted, false};
	return 0;
}

/* Every other line stays byte for byte. */
static const char *rewrite(struct context *cx, const char *original, struct wanted_lines *wanted)
{
	struct text text = {.cx = cx};

	for (size_t i = 0; i < wanted->count; i++)
		wanted->items[i].is_present = false;
	for (const char *line = original; *line;) {
		size_t length = strcspn(line, "\n");
		size_t whole = length + (line[length] == '\n');
		const size_t *number = index_find_bytes(&wanted->by_spelling, line, length);
		struct wanted_line *ours = number ? &wanted->items[*number] : NULL;
		bool is_right = ours && !ours->is_present && strlen(ours->text) == length &&
				starts_with(line, ours->text);

		if (!ours || is_right)
			text_bytes(&text, line, whole);
		if (is_right)
			ours->is_present = true;
		line += whole;
	}
	for (size_t i = 0; i < wanted->count; i++) {
		if (wanted->items[i].is_present)
			continue;
		if (text.length && text.bytes[text.length - 1] != '\n')
			text_add(&text, "\n");
		text_format(&text, "%s\n", wanted->items[i].text);
	}
	return text_end(&text);
}

/* The range was free when it was issued, but the state may have come from another machine. */
static int check_unshared(struct context *cx, struct subids ranges, const struct wanted_line *line)
{
	int64_t last = (int64_t)line->first + SUBID_COUNT - 1;

	for (size_t i = 0; i < ranges.count; i++) {
		const struct subid_range *range = &ranges.items[i];
		int64_t uid = 0;

		if (range->last < line->first || range->first > last ||
		    same(range->owner, line->project->user) ||
		    (parse_number(range->owner, &uid) && uid == line->project->uid))
			continue;

		const char *fix = subids_fix(cx, range, line->first, last);

		NEED(fix);
		return fail(cx, EEXIST, "%s gives ids of %s's range to %.80s; to end that: %s",
			    range->file, line->project->name, range->owner, fix);
	}
	return 0;
}

static int update(struct context *cx, struct project_list projects, bool writes,
		  const struct project **gainer)
{
	struct wanted_lines wanted = {0};
	struct subids ranges = {0};
	bool differs = false;

	for (size_t i = 0; i < projects.count; i++)
		TRY(add_wanted(cx, projects.items[i], &wanted));
	if (writes && wanted.count)
		TRY(subids_read(cx, &ranges));
	for (size_t i = 0; i < COUNT(paths) && wanted.count; i++) {
		struct marked_file file;

		TRY(block_read(cx, paths[i], &file));

		const char *text = rewrite(cx, file.original, &wanted);

		NEED(text);
		if (same(text, file.original))
			continue;
		differs = true;
		for (size_t j = 0; j < wanted.count; j++) {
			if (!wanted.items[j].is_granted || wanted.items[j].is_present)
				continue;
			TRY(check_unshared(cx, ranges, &wanted.items[j]));
			*gainer = wanted.items[j].project;
		}
		if (writes)
			TRY(file_replace(cx, file.path, content_of(text), file.access));
	}
	return differs;
}

int range_lines_differ(struct context *cx, struct project_list projects,
		       const struct project **gainer)
{
	return update(cx, projects, false, gainer);
}

int range_lines_write(struct context *cx, struct project_list projects)
{
	const struct project *gainer = NULL;

	TRY(update(cx, projects, true, &gainer));
	return 0;
}
