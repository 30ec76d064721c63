/* A snapshot's `layout` and `files/`. git's trees hold no exact modes and no empty directories, and
 * its checks refuse names such as .git, so the first lists everything and the second escapes. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/path.h"
#include "useradm/snapshots/worker/git.h"
#include "useradm/snapshots/worker/listing.h"

enum { PATH_COLUMN = sizeof("f 0644 ") - 1 };

struct content layout_format(struct context *cx, const struct listing *listing)
{
	struct text text = {.cx = cx};

	text_reserve(&text, (listing->paths.length + listing->count * PATH_COLUMN) / 2);
	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];
		const char *path = path_of(listing, entry);
		char start[PATH_COLUMN + 1];

		if (entry->is_watched)
			continue;
		(void)snprintf(start, sizeof(start), "%c %04o ", entry->kind,
			       is_saved(entry) ? (unsigned)entry->stamp.mode & 07777 : 0);
		text_add(&text, start);
		text_bytes(&text, path, strlen(path) + 1);
	}
	return (struct content){text_end(&text), text.length};
}

struct content owners_format(struct context *cx, const struct listing *listing)
{
	struct text text = {.cx = cx};

	for (size_t i = 0; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];

		if (!is_saved(entry) || (!entry->stamp.subuid && !entry->stamp.subgid))
			continue;
		text_format(&text, "%u %u %s", entry->stamp.subuid, entry->stamp.subgid,
			    path_of(listing, entry));
		text_bytes(&text, "", 1);
	}
	return (struct content){text_end(&text), text.length};
}

/* The project wrote it, but the step that restores can give a file to no ids but the project's. */
static int owners_load(struct context *cx, const char *commit, struct listing *listing)
{
	struct content owners;

	TRY(git_stored(cx, commit, "owners", &owners));
	for (size_t at = 0; at < owners.length; at += strlen(owners.bytes + at) + 1) {
		char *rest = NULL;
		uint32_t subuid = (uint32_t)strtoul(owners.bytes + at, &rest, 10);
		uint32_t subgid = (uint32_t)strtoul(rest, &rest, 10);
		struct entry *entry = *rest == ' ' ? listing_find(listing, rest + 1) : NULL;

		if (!entry)
			return fail(cx, EINVAL, "the snapshot's list of owners is malformed");
		entry->stamp.subuid = subuid;
		entry->stamp.subgid = subgid;
	}
	return 0;
}

static bool needs_escape(const char *at)
{
	unsigned char byte = (unsigned char)*at;

	return byte < ' ' || byte >= '~' || byte == '%' || byte == '\\' || byte == '"' ||
	       (byte == '.' && at[-1] == '/');
}

void layout_add_name(struct text *text, const char *path)
{
	text_add(text, "files/");
	for (const char *at = path + 1; *at;) {
		size_t plain = 0;

		while (at[plain] && !needs_escape(at + plain))
			plain++;
		text_bytes(text, at, plain);
		at += plain;
		if (*at) {
			text_add(text, "%");
			text_hex(text, at++, 1);
		}
	}
}

/* Each record is "MODE blob ID<tab>NAME". Gives the place of the id, by name. */
static int index_blobs(struct context *cx, struct content tree, struct index *out)
{
	for (size_t at = 0, length; at < tree.length; at += length + 1) {
		char *record = tree.bytes + at;
		char *tab = strchr(record, '\t');

		length = strlen(record);
		if (!tab)
			continue;
		*tab = '\0';

		const char *space = strrchr(record, ' ');

		if (space && is_object_id(space + 1))
			TRY(index_add(cx, out, tab + 1, (size_t)(space + 1 - tree.bytes)));
	}
	return 0;
}

int layout_load(struct context *cx, const char *commit, struct listing *out)
{
	struct text name = {.cx = cx};
	struct index blobs = {0};
	struct content layout;
	struct content tree;

	*out = (struct listing){0};
	TRY(git_stored(cx, commit, "layout", &layout));
	TRY(git_run(cx, IN_STORE, WORDS("ls-tree", "-r", "-z", commit, "files"), NO_INPUT, &tree));
	TRY(index_blobs(cx, tree, &blobs));
	for (size_t at = 0; at < layout.length; at += strlen(layout.bytes + at) + 1) {
		const char *record = layout.bytes + at;
		const char *path = NULL;

		if (strlen(record) <= PATH_COLUMN + 1 ||
		    path_normalize(cx, record + PATH_COLUMN, &path) < 0)
			return fail(cx, EINVAL, "the snapshot's list of files is malformed");

		struct entry entry = {.kind = record[0],
				      .stamp.mode = strtoul(record + 2, NULL, 8) & 07777};

		if (has_blob(&entry)) {
			name.length = 0;
			layout_add_name(&name, path);
			NEED(text_end(&name));

			const size_t *id = index_find(&blobs, name.bytes);

			if (!id)
				return fail(cx, EINVAL, "the snapshot lacks %s", path);
			memcpy(entry.id, tree.bytes + *id, strlen(tree.bytes + *id));
		}
		TRY(listing_add(cx, out, path, entry));
	}
	TRY(listing_index(cx, out));
	return owners_load(cx, commit, out);
}
