/* state.json. */
#include <stdlib.h>

#include "lib/store/state_outline.h"
#include "lib/store/state_parts.h"
#include "tests/fuzz/fuzz.h"

static const char *line_of(const struct project *project)
{
	const char *line = NULL;

	OK(project_encode(cx, project, &line));
	return line;
}

/* The plugin maps the file, so no NUL follows it. */
static void check_lookup(const struct state *state, struct content content, struct lookup lookup,
			 bool is_as_written)
{
	struct content mapped = {malloc(content.length), content.length};
	struct project *project = NULL;
	struct words shared = {0};
	struct policy policy;

	OK(context_keep(cx, mapped.bytes, free));
	memcpy(mapped.bytes, content.bytes, content.length);

	bool found = policy_find_quickly(cx, mapped, lookup, &policy);

	if (found)
		EXPECT(lookup.name ? same(policy.project.name, lookup.name)
				   : policy.project.uid == lookup.uid,
		       "%s", line_of(&policy.project));
	if (!is_as_written)
		return;
	EXPECT(found == (state_select(cx, state, lookup, &project) == 0), "uid %u", lookup.uid);
	OK(state_shared(cx, state, &shared));
	if (found)
		EXPECT(same(line_of(&policy.project), line_of(project)) &&
			       words_equal(policy.shared, shared),
		       "%s", line_of(project));
}

/* The quick way gives up at once unless the size in the first line is right. */
static void put_size_right(struct content content)
{
	static const char label[] = "\"bytes\":";
	enum { WIDTH = 12 };
	char *field = strstr(content.bytes, label);

	if (field && strspn(field + strlen(label), DIGITS " ") == WIDTH)
		memcpy(field + strlen(label), format(cx, "%-*zu", WIDTH, content.length), WIDTH);
}

static void check_both_ways(struct content content)
{
	struct state by_line;
	struct state whole;
	int result = state_parse(cx, content, &by_line);

	EXPECT(result == state_parse_whole(cx, content, &whole), "%s", cx->error);
	for (size_t i = 0; result == 0 && i < whole.count; i++)
		EXPECT(by_line.count == whole.count &&
			       same(line_of(&by_line.projects[i]), line_of(&whole.projects[i])),
		       "%s", line_of(&whole.projects[i]));
}

/* An outline leaves out the password, the secrets and the needless grants, and nothing else. */
static void check_outline(struct outliner *outliner, struct project project)
{
	struct content line = content_of(line_of(&project));
	struct project outline;

	outline_learn(outliner, line, &project);
	if (!outline_read(cx, outliner, line, &outline))
		return;
	for (size_t i = 0; i < project.grant_count; i++)
		EXPECT(project.grants[i].kind == KIND_RUN, "%s", line.bytes);
	project.password = "";
	project.secrets = (struct words){0};
	project.grant_count = 0;
	EXPECT(same(line_of(&outline), line_of(&project)), "%s", line.bytes);
}

TARGET(state, JSON)
{
	struct outliner outliner = {.needless = 1U << KIND_RUN};
	struct content written;
	struct content again;
	struct state state;
	struct state reread;

	if (input.length == 0)
		return;
	put_size_right(input);
	check_both_ways(input);
	check_lookup(NULL, input, (struct lookup){.uid = 70001}, false);
	check_lookup(NULL, input, (struct lookup){.name = "web"}, false);
	if (state_parse(cx, input, &state) < 0 || state_format(cx, &state, &written) < 0) {
		EXPECT(cx->error[0], "a refusal without a reason");
		return;
	}
	OK(state_parse(cx, written, &reread));
	OK(state_format(cx, &reread, &again));
	EXPECT(same(written.bytes, again.bytes) && same(state.key_id, reread.key_id), "%s",
	       written.bytes);
	for (size_t i = 0; i < state.count; i++) {
		check_outline(&outliner, state.projects[i]);
		check_lookup(&state, written, (struct lookup){.uid = state.projects[i].uid}, true);
		check_lookup(&state, written, (struct lookup){.uid = state.projects[i].uid + 1},
			     true);
		check_lookup(&state, written, (struct lookup){.name = state.projects[i].name},
			     true);
	}
}
