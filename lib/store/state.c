/* Writing the state. */
#include "lib/store/state.h"
#include "lib/os/windows_mounts.h"

#include <stdio.h>

#include "lib/base/locations.h"
#include "lib/os/file.h"

enum { USUAL_LINE = 600 };

static void add_array(struct text *out, struct words words)
{
	json_auto_t *array = document_array(out->cx, words);

	text_add(out, document_line(out->cx, array));
}

static void add_upstream(struct text *out, const struct upstream *upstream)
{
	json_auto_t *object =
		json_pack("{ss so ss*}", "url", upstream->url, "addresses",
			  document_array(out->cx, upstream->addresses), "login", upstream->login);

	text_add(out, ",\"upstream\":");
	text_add(out, document_line(out->cx, object));
}

int state_shared(struct context *cx, const struct state *state, struct words *out)
{
	TRY(projects_shared(cx, state, out));
	return add_other_mounts(cx, out);
}

int state_format(struct context *cx, const struct state *state, struct content *out)
{
	struct text text = {.cx = cx};
	struct words shared = {0};
	char size[24];

	TRY(state_shared(cx, state, &shared));
	text_reserve(&text, state->count * USUAL_LINE);
	text_format(&text, "{\"version\":%d,\"bytes\":", STATE_VERSION);

	size_t size_offset = text.length;

	text_format(&text, "%12s,\"shared\":", "");
	add_array(&text, shared);
	text_add(&text, ",\"projects\":[\n");
	for (size_t i = 0; i < state->count; i++) {
		const struct project *project = &state->projects[i];

		if (project->unread.length)
			text_bytes(&text, project->unread.bytes, project->unread.length);
		else
			project_write(&text, project);
		text_add(&text, i + 1 < state->count ? ",\n" : "\n");
	}
	text_format(&text, "],\"next_uid\":%u,\"retired\":", state->next_uid);
	add_array(&text, state->retired);
	if (state->removed.count) {
		text_add(&text, ",\"removed\":");
		add_array(&text, state->removed);
	}
	if (state->vpn) {
		json_auto_t *sealed = json_string(state->vpn);

		text_format(&text, ",\"vpn_up\":%s,\"vpn\":", state->vpn_is_up ? "true" : "false");
		text_add(&text, document_line(cx, sealed));
	}
	if (state->upstream.url)
		add_upstream(&text, &state->upstream);
	if (json_object_size(state->defaults)) {
		text_add(&text, ",\"defaults\":");
		text_add(&text, document_line(cx, state->defaults));
	}

	json_auto_t *key_id = json_string(state->key_id);

	text_add(&text, ",\"key_id\":");
	text_add(&text, document_line(cx, key_id));
	text_add(&text, "}\n");
	NEED(text_end(&text));
	if (text.length > STATE_MAX_SIZE)
		return fail(cx, EFBIG, "the state would pass its limit of %d MiB",
			    STATE_MAX_SIZE / MIB);
	memcpy(text.bytes + size_offset, size,
	       (size_t)snprintf(size, sizeof(size), "%zu", text.length));
	*out = (struct content){text.bytes, text.length};
	return 0;
}

int state_save(struct context *cx, const struct state *state)
{
	struct content content;

	TRY(state_format(cx, state, &content));
	return file_replace(cx, STATE_FILE, content, (struct access){.mode = 0600});
}

int state_insert(struct context *cx, struct state *state, struct project project)
{
	struct project *projects = grow(cx, state->projects, state->count, sizeof(project));
	size_t place = state->count;

	NEED(projects);
	for (; place > 0 && projects[place - 1].uid > project.uid; place--)
		projects[place] = projects[place - 1];
	projects[place] = project;
	state->projects = projects;
	state->count++;
	return 0;
}
