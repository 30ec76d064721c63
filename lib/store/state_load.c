/* Reading all projects, a line at a time, so that only one line's JSON tree is in memory.
 *
 * Every change reads them all, and with thousands that is most of its time. But such projects
 * differ in little more than name and password, so what a line has in common with the one before
 * is not parsed again.
 */
#include <sys/mman.h>

#include "lib/store/state_outline.h"
#include "lib/store/state_parts.h"

/* A smaller state is parsed in a few milliseconds, which also checks all of it. */
enum { LEAST_OUTLINED = 64 * KIB };

/* A line is: identity, settings, password, rest. The first and third are always its own. */
struct pieces {
	struct content identity;
	struct content settings;
	struct content password;
	struct content rest;
};

/* Cuts off and returns what comes before `key`; all of it, if that is missing. */
static struct content take_until(struct content *line, const char *key)
{
	const char *at = memmem(line->bytes, line->length, key, strlen(key));
	struct content piece = {line->bytes, at ? (size_t)(at - line->bytes) : line->length};

	line->bytes += piece.length;
	line->length -= piece.length;
	return piece;
}

static struct pieces split_line(struct content line)
{
	struct pieces pieces;

	pieces.identity = take_until(&line, ",\"phase\":");
	pieces.settings = take_until(&line, ",\"password\":");
	pieces.password = take_until(&line, ",\"secrets\":");
	pieces.rest = line;
	return pieces;
}

/* Replaces all that is a project's own, if the pieces hold exactly that. */
static bool read_own_pieces(struct context *cx, struct pieces pieces, struct project *project)
{
	struct text text = {.cx = cx};
	json_t *object = NULL;
	json_int_t uid = 0;

	text_bytes(&text, pieces.identity.bytes, pieces.identity.length);
	text_bytes(&text, pieces.password.bytes, pieces.password.length);
	text_add(&text, "}");
	return text_end(&text) &&
	       document_parse(cx, (struct content){text.bytes, text.length}, &object) == 0 &&
	       json_object_size(object) == 6 &&
	       json_unpack(object, "{sI ss ss ss ss ss}", "uid", &uid, "name", &project->name,
			   "user", &project->user, "home", &project->home, "workdir",
			   &project->workdir, "password", &project->password) == 0 &&
	       project_set_identity(project, uid);
}

struct reader {
	struct state state;
	struct outliner outliner;
	size_t last_index; /* of the last project that is no outline */
	struct pieces last;
	bool last_is_regular; /* its own pieces are known to hold nothing else */
};

static bool read_like_last(struct context *cx, struct reader *reader, struct pieces pieces,
			   struct project *out)
{
	if (reader->state.count == 0 || !same_content(pieces.settings, reader->last.settings) ||
	    !same_content(pieces.rest, reader->last.rest))
		return false;
	*out = reader->state.projects[reader->last_index];
	return (reader->last_is_regular || read_own_pieces(cx, reader->last, out)) &&
	       read_own_pieces(cx, pieces, out);
}

static int read_line(struct context *cx, struct reader *reader, struct content line)
{
	SCOPED_CONTEXT scratch = {0};
	struct state *state = &reader->state;
	struct project project;
	json_t *object = NULL;

	NEED(state->projects = grow(cx, state->projects, state->count, sizeof(project)));

	struct project *next = &state->projects[state->count];

	if (outline_read(cx, &reader->outliner, line, next)) {
		state->count++;
		return 0;
	}

	struct pieces pieces = split_line(line);

	reader->last_is_regular = read_like_last(&scratch, reader, pieces, &project);
	reader->last = pieces;
	if (!reader->last_is_regular) {
		TRY(document_parse(&scratch, line, &object));
		TRY(project_decode(&scratch, object, &project));
	}
	TRY(project_copy(cx, &project, next));
	outline_learn(&reader->outliner, line, next);
	reader->last_index = state->count++;
	return 0;
}

/* Fails on any other layout. What is around the projects' lines is parsed as JSON without them. */
static int parse_by_line(struct context *cx, struct content content, struct line_filter filter,
			 struct state *out)
{
	static const char opening[] = "],\"projects\":[\n";
	const char *last = content.bytes + content.length;
	char *at = memmem(content.bytes, content.length, opening, strlen(opening));
	struct reader reader = {.outliner.needless = filter.needless};
	struct text frame = {.cx = cx};
	json_t *root = NULL;

	if (!at)
		return -EBADMSG;
	at += strlen(opening);
	text_bytes(&frame, content.bytes, (size_t)(at - content.bytes));
	for (bool has_more = true; has_more;) {
		char *end = memchr(at, '\n', (size_t)(last - at));

		if (!end || *at != '{')
			return -EBADMSG;
		has_more = end[-1] == ',';

		struct content line = {at, (size_t)(end - at) - has_more};

		if (!filter.wants || filter.wants(line, filter.data))
			TRY(read_line(cx, &reader, line));
		at = end + 1;
	}
	if (at == last || *at != ']')
		return -EBADMSG;
	text_bytes(&frame, at, (size_t)(last - at));
	NEED(text_end(&frame));
	TRY(document_parse(cx, (struct content){frame.bytes, frame.length}, &root));
	TRY(state_decode(cx, root, &reader.state));
	*out = reader.state;
	return 0;
}

static int parse(struct context *cx, struct content content, struct line_filter filter,
		 struct state *out)
{
	if (parse_by_line(cx, content, filter, out) == 0)
		return 0;
	return state_parse_whole(cx, content, out);
}

int state_parse(struct context *cx, struct content content, struct state *out)
{
	return parse(cx, content, (struct line_filter){0}, out);
}

int state_load_some(struct context *cx, struct line_filter filter, struct state *out)
{
	struct content content;

	/* The full reader has the words for each reason why it cannot be mapped. */
	if (!state_map(cx, &content)) {
		TRY(state_read(cx, &content));
		return parse(cx, content, filter, out);
	}

	int result = parse(cx, content, filter, out);

	(void)munmap(content.bytes, content.length);
	return result;
}

int state_load(struct context *cx, struct state *out)
{
	return state_load_some(cx, (struct line_filter){0}, out);
}

/* An edit by hand seldom keeps the size. */
static bool is_as_saved(struct context *cx, struct content content)
{
	const char *head =
		format(cx, "{\"version\":%d,\"bytes\":%zu ", STATE_VERSION, content.length);

	return head && memcmp(content.bytes, head, strlen(head)) == 0;
}

static void unmap(void *mapped)
{
	const struct content *content = mapped;

	(void)munmap(content->bytes, content->length);
}

int state_load_outlines(struct context *cx, unsigned needless, struct state *out)
{
	struct content *content = allocate(cx, 1, sizeof(*content));

	NEED(content);
	if (!state_map(cx, content))
		return state_load(cx, out);
	/* The outlines point into it. */
	TRY(context_keep(cx, content, unmap));
	if (content->length < LEAST_OUTLINED || !is_as_saved(cx, *content))
		needless = 0;
	return parse(cx, *content, (struct line_filter){.needless = needless}, out);
}

static bool wants_none(struct content line, const void *unused)
{
	(void)line;
	(void)unused;
	return false;
}

int state_load_machine_wide(struct context *cx, struct state *out)
{
	return state_load_some(cx, (struct line_filter){.wants = wants_none}, out);
}
