#include "useradm/accounts/subids.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "useradm/cli/output.h"
#include "useradm/util/block.h"
#include "useradm/util/index.h"

enum { DEFAULT_POOL_START = 100000, DEFAULT_POOL_END = 600100000 };

static const struct {
	const char *path;
	const char *first_setting; /* in login.defs */
	const char *last_setting;
} files[] = {{SUBUID_FILE, "SUB_UID_MIN", "SUB_UID_MAX"},
	     {SUBGID_FILE, "SUB_GID_MIN", "SUB_GID_MAX"}};

static int read_lines(struct context *cx, const char *path, struct words *out)
{
	struct content content = content_of("");
	int result = file_read_at(cx, AT_FDCWD, path, (size_t)256 * MIB, &content);

	if (result != -ENOENT)
		TRY(result);
	return words_split(cx, content.bytes, "\n", out);
}

/* As shadow's tools read it, in octal and hex too. */
static int64_t read_id(const char *text)
{
	unsigned long long number = strtoull(text, NULL, 0);

	return number > UINT32_MAX ? UINT32_MAX : (int64_t)number;
}

static int read_ranges(struct context *cx, bool with_reserved, struct subids *out)
{
	*out = (struct subids){0};
	for (size_t i = 0; i < COUNT(files); i++) {
		struct words lines = {0};

		TRY(read_lines(cx, files[i].path, &lines));
		for (size_t j = 0; j < lines.count; j++) {
			struct words fields = {0};

			if (lines.items[j][0] == '#' ||
			    (!with_reserved && starts_with(lines.items[j], RESERVED_OWNER ":")))
				continue;
			TRY(words_split(cx, lines.items[j], ":", &fields));
			if (fields.count < 3 || read_id(fields.items[2]) == 0)
				continue;

			int64_t first = read_id(fields.items[1]);

			NEED(out->items = grow(cx, out->items, out->count, sizeof(*out->items)));
			out->items[out->count++] =
				(struct subid_range){files[i].path, fields.items[0], first,
						     first + read_id(fields.items[2]) - 1};
		}
	}
	return 0;
}

int subids_read(struct context *cx, struct subids *out)
{
	return read_ranges(cx, false, out);
}

int subids_read_all(struct context *cx, struct subids *out)
{
	return read_ranges(cx, true, out);
}

const struct subid_range *subids_find(struct subids ranges, int64_t id)
{
	for (size_t i = 0; i < ranges.count; i++)
		if (id >= ranges.items[i].first && id <= ranges.items[i].last)
			return &ranges.items[i];
	return NULL;
}

const char *subids_fix(struct context *cx, const struct subid_range *range, int64_t first,
		       int64_t last)
{
	/* usermod edits only the lines that give a name. */
	if (!is_spelled(range->owner, LOWER UPPER "_", ALNUM "._-"))
		return format(cx, "take %lld to %lld out of that line of %s", (long long)first,
			      (long long)last, range->file);
	return format(cx, "sudo usermod --del-subuids %lld-%lld --del-subgids %lld-%lld %s",
		      (long long)first, (long long)last, (long long)first, (long long)last,
		      range->owner);
}

static int read_setting(struct context *cx, struct words lines, const char *name, int64_t *value)
{
	for (size_t i = 0; i < lines.count; i++) {
		struct words fields = {0};

		if (strstr(lines.items[i], name))
			TRY(words_split(cx, lines.items[i], " \t\"", &fields));
		if (fields.count > 1 && same(fields.items[0], name))
			*value = read_id(fields.items[1]);
	}
	return 0;
}

/* useradd takes the first gap that is wide enough, and never looks into /etc/passwd. A line stays
 * for good, since a removed project's archive keeps its uid. */
static int reserve_in(struct context *cx, const char *path, struct words wanted)
{
	struct text text = {.cx = cx};
	struct marked_file file;
	struct index present = {0};
	struct words lines = {0};

	TRY(block_read(cx, path, &file));
	/* Without the file, useradd hands out no ranges. */
	if (!file.exists)
		return 0;
	TRY(words_split(cx, file.original, "\n", &lines));
	for (size_t i = 0; i < lines.count; i++)
		TRY(index_add(cx, &present, lines.items[i], 0));
	for (size_t i = 0; i < wanted.count; i++)
		if (!index_find(&present, wanted.items[i]))
			text_format(&text, "%s\n", wanted.items[i]);
	NEED(text_end(&text));
	if (text.length == 0)
		return 0;

	bool is_ended = !*file.original || ends_with(file.original, "\n");
	const char *whole = format(cx, "%s%s%s", file.original, is_ended ? "" : "\n", text.bytes);

	NEED(whole);
	return file_replace(cx, file.path, content_of(whole), file.access);
}

static int warn_of_overlaps(struct context *cx, struct project_list projects)
{
	struct subids ranges;

	TRY(subids_read(cx, &ranges));
	for (size_t i = 0; i < projects.count; i++) {
		const struct project *project = projects.items[i];
		const struct subid_range *range = subids_find(ranges, project->uid);

		if (!range)
			continue;

		const char *fix = subids_fix(cx, range, project->uid, project->uid);

		NEED(fix);
		warn("%s can act as %s, whose id lies in their range in %s; to end that: %s",
		     range->owner, project->name, range->file, fix);
	}
	return 0;
}

int subids_reserve(struct context *cx, struct project_list projects)
{
	struct words settings = {0};

	TRY(warn_of_overlaps(cx, projects));
	TRY(read_lines(cx, "/etc/login.defs", &settings));
	for (size_t i = 0; i < COUNT(files); i++) {
		int64_t first = DEFAULT_POOL_START;
		int64_t last = DEFAULT_POOL_END;
		struct words wanted = {0};

		TRY(read_setting(cx, settings, files[i].first_setting, &first));
		TRY(read_setting(cx, settings, files[i].last_setting, &last));
		for (size_t j = 0; j < projects.count; j++)
			if (projects.items[j]->uid >= first && projects.items[j]->uid <= last)
				TRY(words_add(cx, &wanted,
					      format(cx, RESERVED_OWNER ":%u:1",
						     projects.items[j]->uid)));
		if (wanted.count)
			TRY(reserve_in(cx, files[i].path, wanted));
	}
	return 0;
}
