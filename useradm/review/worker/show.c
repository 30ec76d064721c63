/* The output of `diff`: warnings, a summary, and then each commit. */
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/document.h"
#include "useradm/review/worker/print.h"
#include "useradm/review/worker/review.h"

/* All changes to one path. */
struct file {
	const char *path;
	const char *warning;
	const struct tip *tip; /* of the last change */
	bool existed;
	bool exists;
	bool exists_elsewhere; /* at the end of an earlier tip */
	bool is_cut;
	size_t added;
	size_t removed;
};

struct summary {
	struct file *files;
	size_t count;
	size_t cut_count;
};

static const char *status_of(const struct file *file)
{
	if (file->exists || file->exists_elsewhere)
		return file->existed ? "modified" : "added";
	return file->existed ? "deleted" : "temporary";
}

static int warnings_first(const void *a, const void *b)
{
	const struct file *first = a, *second = b;

	if (!first->warning != !second->warning)
		return first->warning ? -1 : 1;
	return strcmp(first->path, second->path);
}

static void count_change(struct file *file, const struct tip *tip, const struct change *change,
			 bool is_full)
{
	struct hunk_counts counts =
		print_hunks(&(struct printer){.is_full = is_full}, change->hunks);
	bool continues = file->tip && file->tip->tree && file->tip->tree == tip->tree;

	if (file->tip != tip && !continues)
		file->exists_elsewhere = file->exists_elsewhere || file->exists;
	file->tip = tip;
	file->exists = change->new.id;
	file->added += counts.added;
	file->removed += counts.removed;
	file->is_cut = file->is_cut || counts.hidden || change->is_too_large;
	if (change->warning)
		file->warning = change->warning;
}

static int summarize(const struct review *review, struct summary *out)
{
	struct index places = {0};

	for (size_t i = 0; i < review->section_count; i++) {
		const struct section *section = &review->sections[i];

		for (size_t j = 0; j < section->changes.count; j++) {
			const struct change *change = &section->changes.items[j];
			const size_t *found = index_find(&places, change->path);
			size_t place = found ? *found : out->count;

			if (!found) {
				TRY(index_add(review->cx, &places, change->path, place));
				NEED(out->files = grow(review->cx, out->files, out->count++,
						       sizeof(struct file)));
				out->files[place] =
					(struct file){change->path, .existed = change->old.id};
			}
			NEED(out->files);
			count_change(&out->files[place], section->tip, change, review->is_full);
		}
	}
	for (size_t i = 0; i < out->count; i++)
		out->cut_count += out->files[i].is_cut;
	if (out->count)
		qsort(out->files, out->count, sizeof(struct file), warnings_first);
	return 0;
}

static json_t *harmless(struct context *cx, const char *text)
{
	return text ? json_string(visible(cx, text)) : json_null();
}

static int print_json(struct review *review, const struct summary *summary)
{
	struct context *cx = review->cx;
	json_t *root = json_pack("{ss ss s[] s[] s[]}", "name", review->project, "snapshot",
				 review->snapshot, "files", "branches", "notes");
	json_t *branches = json_object_get(root, "branches");

	TRY(document_keep(cx, root));
	for (const struct file *file = summary->files; file < summary->files + summary->count;
	     file++)
		TRY(document_append(cx, json_object_get(root, "files"),
				    json_pack("{so ss ss? sI sI sb}", "path",
					      harmless(cx, file->path), "status", status_of(file),
					      "warning", file->warning, "added",
					      (json_int_t)file->added, "removed",
					      (json_int_t)file->removed, "cut", file->is_cut)));
	for (const struct tip *tip = review->tips; tip < review->tips + review->tip_count; tip++)
		if (tip->status)
			TRY(document_append(cx, branches,
					    json_pack("{ss ss ss? sI}", "name", tip->name, "status",
						      tip->status, "commit", tip->id, "commits",
						      (json_int_t)tip->commit_count)));
	for (size_t i = 0; i < review->deleted.count; i++)
		TRY(document_append(cx, branches,
				    json_pack("{so ss sn si}", "name",
					      harmless(cx, review->deleted.items[i]), "status",
					      "deleted", "commit", "commits", 0)));
	for (size_t i = 0; i < review->notes.count; i++)
		TRY(document_append(cx, json_object_get(root, "notes"),
				    harmless(cx, review->notes.items[i])));

	const char *line = document_line(cx, root);

	NEED(line);
	(void)puts(line);
	return 0;
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

/* Returns how many there are. */
static size_t print_tips(const struct printer *printer, const struct review *review)
{
	size_t count = review->deleted.count;

	for (const struct tip *tip = review->tips; tip < review->tips + review->tip_count; tip++) {
		count += tip->status != NULL;
		if (tip->status && tip->is_uncommitted)
			print_text(printer, PLAIN_TEXT, "%s: changes in %s", tip->name,
				   tip->tree->path);
		else if (tip->status)
			print_text(printer, PLAIN_TEXT, "%s: %s, %zu new commit%s", tip->name,
				   tip->status, tip->commit_count, plural(tip->commit_count));
	}
	for (size_t i = 0; i < review->deleted.count; i++)
		print_text(printer, PLAIN_TEXT, "%s: deleted", review->deleted.items[i]);
	return count;
}

static bool print_summary(const struct printer *printer, const struct review *review,
			  const struct summary *summary)
{
	const char *since = words_value(review->settings, "since-text");
	const struct file *end = summary->files + summary->count;

	print_text(printer, BOLD, "%s at snapshot %s, since %s", review->project, review->snapshot,
		   since ? since : "it began");
	for (const struct file *file = summary->files; file < end && file->warning; file++)
		print_text(printer, ALARM, "warning: %s: %s", file->path, file->warning);
	if (summary->cut_count)
		print_text(printer, ALARM, "note: %zu file%s cannot be shown whole%s",
			   summary->cut_count, plural(summary->cut_count),
			   review->is_full ? "" : " without --full");
	for (size_t i = 0; i < review->notes.count; i++)
		print_text(printer, YELLOW, "note: %s", review->notes.items[i]);
	print_bytes(printer, PLAIN_TEXT, "", content_of(""));

	size_t tip_count = print_tips(printer, review);

	/* The files would otherwise seem to be those of the last branch. */
	if (tip_count > 1 && summary->count)
		print_text(printer, PLAIN_TEXT, "In all of these:");
	for (const struct file *file = summary->files; file < end; file++)
		print_text(printer, file->warning ? ALARM : PLAIN_TEXT, "  %-9s  %s  +%zu -%zu%s",
			   status_of(file), file->path, file->added, file->removed,
			   file->is_cut ? " (not shown whole)" : "");
	return tip_count || summary->count;
}

static void print_side(const struct printer *printer, enum colour colour, const char *sign,
		       struct version version)
{
	if (has_mode(version, GITLINK_MODE))
		print_text(printer, colour, "%sSubproject commit %s", sign, version.id);
}

/* In git's form, which a pager such as delta knows. */
static void print_change(const struct printer *printer, const struct change *change)
{
	const struct version old = change->old, new = change->new;
	const char *path = change->path;

	if (change->is_moved_away)
		return;
	print_text(printer, BOLD, "diff --git a/%s b/%s",
		   change->moved_from ? change->moved_from : path, path);
	if (change->moved_from) {
		print_text(printer, BOLD, "similarity index 100%%");
		print_text(printer, BOLD, "rename from %s", change->moved_from);
		print_text(printer, BOLD, "rename to %s", path);
	} else if (!old.id) {
		print_text(printer, BOLD, "new file mode %s", new.mode);
	} else if (!new.id) {
		print_text(printer, BOLD, "deleted file mode %s", old.mode);
	} else if (!same(old.mode, new.mode)) {
		print_text(printer, BOLD, "old mode %s", old.mode);
		print_text(printer, BOLD, "new mode %s", new.mode);
	}
	if (change->warning)
		print_text(printer, ALARM, "warning: %s", change->warning);
	if (change->is_lfs)
		print_text(printer, BOLD, "stored in Git LFS");
	if (change->is_too_large)
		print_text(printer, ALARM, "[this is too large to show%s]",
			   printer->is_full ? "" : " without --full");
	if (change->hunks.length) {
		print_text(printer, BOLD, "--- %s%s", old.id ? "a/" : "/dev/null",
			   old.id ? path : "");
		print_text(printer, BOLD, "+++ %s%s", new.id ? "b/" : "/dev/null",
			   new.id ? path : "");
	}
	print_side(printer, RED, "-", old);
	(void)print_hunks(printer, change->hunks);
	print_side(printer, GREEN, "+", new);
}

static void print_author(const struct printer *printer, struct content line)
{
	const char *address_end = memrchr(line.bytes, '>', line.length);
	SCOPED_CONTEXT cx = {0};

	if (address_end)
		line.length = (size_t)(address_end + 1 - line.bytes);
	print_bytes(printer, PLAIN_TEXT, "Author: ", line);

	const char *date = address_end ? clock_text(&cx, strtoll(address_end + 1, NULL, 10)) : NULL;

	if (date)
		print_text(printer, PLAIN_TEXT, "Date:   %s", date);
}

static void print_commit(const struct printer *printer, const struct section *section)
{
	const size_t key = strlen("author ");
	struct content text = section->text;
	bool is_message = false;

	print_text(printer, YELLOW, "commit %s (%s)", section->commit, section->tip->name);
	for (size_t i = 0; section->parents.count > 1 && i < section->parents.count; i++)
		print_text(printer, PLAIN_TEXT, "Merges: %s", section->parents.items[i]);
	for (size_t at = 0, length; at < text.length; at += length + 1) {
		char *line = text.bytes + at;
		const char *end = memchr(line, '\n', text.length - at);

		length = end ? (size_t)(end - line) : text.length - at;
		if (at + length > MIB && !printer->is_full) {
			print_text(printer, ALARM, "[the message goes on; --full shows it]");
			break;
		}
		if (is_message || length == 0)
			print_bytes(printer, PLAIN_TEXT, length ? "    " : "",
				    (struct content){line, length});
		else if (starts_with(line, "author "))
			print_author(printer, (struct content){line + key, length - key});
		is_message = is_message || length == 0;
	}
}

static void print_section(const struct printer *printer, const struct review *review,
			  const struct section *section)
{
	const struct changes changes = section->changes;

	if (!section->commit && changes.count == 0)
		return;
	print_bytes(printer, PLAIN_TEXT, "", content_of(""));
	if (section->commit)
		print_commit(printer, section);
	else if (!review->is_plain)
		print_text(printer, YELLOW, "%s (%s)", section->tip->name,
			   section->tip->tree->path);
	if (section->commit && changes.count + section->familiar)
		print_bytes(printer, PLAIN_TEXT, "", content_of(""));
	if (section->commit && section->familiar)
		print_text(printer, CYAN,
			   "[it also commits %zu change%s that had been uncommitted]",
			   section->familiar, plural(section->familiar));
	for (int has_warning = 1; has_warning >= 0; has_warning--)
		for (size_t i = 0; i < changes.count; i++)
			if ((changes.items[i].warning != NULL) == has_warning)
				print_change(printer, &changes.items[i]);
}

static int find_sections(struct review *review)
{
	if (review->is_plain)
		return work_find_plain(review);
	TRY(tips_find(review));
	return work_find(review);
}

static int examine(struct review *review)
{
	struct rules rules;

	TRY(find_sections(review));
	if (!review->base.commit)
		TRY(words_add(review->cx, &review->notes,
			      "how this project began is not recorded, so all that you lack counts "
			      "as its work"));
	TRY(left_behind_note(review));
	TRY(rules_load(review->cx, &rules));
	for (size_t i = 0; i < review->section_count; i++) {
		struct changes changes = review->sections[i].changes;

		for (size_t j = 0; j < changes.count; j++)
			TRY(rules_judge(review, rules, changes.items[j].path, &changes.items[j]));
	}
	TRY(links_judge(review, rules));
	return patches_make(review);
}

int review_show(struct review *review)
{
	struct printer printer = {stdout, words_value(review->settings, "colour"), review->is_full};
	struct summary summary = {0};

	TRY(examine(review));
	TRY(summarize(review, &summary));
	if (words_value(review->settings, "json"))
		return print_json(review, &summary);
	if (!print_summary(&printer, review, &summary)) {
		print_text(&printer, PLAIN_TEXT, "Nothing has changed.");
		return 0;
	}
	for (size_t i = 0; i < review->section_count && !words_value(review->settings, "stat"); i++)
		print_section(&printer, review, &review->sections[i]);
	print_bytes(&printer, PLAIN_TEXT, "", content_of(""));
	if (words_value(review->settings, "shared"))
		print_text(&printer, BOLD, "Mark it as seen with: sudo useradm take %s %s",
			   review->project, review->snapshot);
	else
		print_text(&printer, BOLD, "Take it with: sudo useradm take %s %s", review->project,
			   review->snapshot);
	return 0;
}

int review_count(struct review *review)
{
	struct summary summary = {0};

	TRY(find_sections(review));
	TRY(summarize(review, &summary));
	(void)printf("%zu\n", summary.count);
	return 0;
}
