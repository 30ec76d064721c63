#include "useradm/util/block.h"

#include <limits.h>
#include <stdlib.h>

/* packaging/debian/prerm knows these two as well. */
#define BEGIN "# BEGIN useradm"
#define END "# END useradm"
#define MADE_FILE ", which also made this file"

static const char *find_line(const char *text, const char *start)
{
	for (const char *at = text; (at = strstr(at, start)); at++)
		if (at == text || at[-1] == '\n')
			return at;
	return NULL;
}

static int cut_block(struct context *cx, struct marked_file *file)
{
	const char *begin = find_line(file->original, BEGIN);
	const char *end = begin ? find_line(begin, END) : NULL;

	file->rest = file->original;
	file->inside = "";
	if (!begin)
		return 0;
	if (!end)
		return fail(cx, EBADMSG,
			    "%s has '" BEGIN "' without '" END "'; take our lines out by hand",
			    file->path);

	const char *inside = strchrnul(begin, '\n') + 1;

	NEED(file->inside = copy_bytes(cx, inside, (size_t)(end - inside)));
	file->offset = (size_t)(begin - file->original);
	end = strchrnul(end, '\n');
	file->has_block = true;
	file->is_ours = starts_with(begin, BEGIN MADE_FILE);
	NEED(file->rest = format(cx, "%.*s%s", (int)(begin - file->original), file->original,
				 *end ? end + 1 : end));
	return 0;
}

int block_read(struct context *cx, const char *path, struct marked_file *out)
{
	char real[PATH_MAX];
	struct content content;
	struct stat status;

	*out = (struct marked_file){.path = path,
				    .access.mode = 0644,
				    .original = "",
				    .rest = "",
				    .inside = "",
				    .is_ours = true};
	if (!realpath(path, real))
		return errno == ENOENT ? 0 : fail_errno(cx, "cannot open %s", path);

	SCOPED_FD fd = file_open_trusted(cx, real, 0002, &status);

	TRY(fd);
	TRY(file_read_fd(cx, fd, path, MIB, &content));
	if (strlen(content.bytes) != content.length)
		return fail(cx, EBADMSG, "%s holds a NUL byte; fix it first", path);
	*out = (struct marked_file){
		.path = format(cx, "%s", real),
		.exists = true,
		.original = content.bytes,
		.access = {status.st_uid, status.st_gid, status.st_mode & 07777}};
	NEED(out->path);
	return cut_block(cx, out);
}

int block_keep(struct context *cx, struct marked_file *file, const char *lines)
{
	NEED(file->rest = format(cx, "%.*s%s%s", (int)file->offset, file->rest, lines,
				 file->rest + file->offset));
	return 0;
}

const char *block_text(struct context *cx, const struct marked_file *file, const char *lines)
{
	return format(cx, BEGIN "%s; 'useradm deactivate' takes it out\n%s" END "\n%s",
		      file->is_ours ? MADE_FILE : "", lines, file->rest);
}

int block_put(struct context *cx, const struct marked_file *file, const char *lines)
{
	const char *text = block_text(cx, file, lines);

	NEED(text);
	if (same(text, file->original))
		return 0;
	TRY(file_replace(cx, file->path, content_of(text), file->access));
	return 1;
}

int block_remove(struct context *cx, const struct marked_file *file)
{
	if (same(file->rest, file->original))
		return 0;
	if (file->is_ours && !*file->rest)
		TRY(file_remove(cx, AT_FDCWD, file->path));
	else
		TRY(file_replace(cx, file->path, content_of(file->rest), file->access));
	return 1;
}

int block_undo(struct context *cx, const struct marked_file *file)
{
	if (!file->exists)
		return file_remove(cx, AT_FDCWD, file->path);
	return file_replace(cx, file->path, content_of(file->original), file->access);
}
