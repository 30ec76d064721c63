/* Outlines of projects, for a reader of a large state that has no use for most of their grants.
 *
 * Only a line in our own layout gets one, and only if its settings are, byte for byte, those of a
 * line that has been parsed. Whatever else a line holds, it is parsed in full.
 */
#include "lib/store/state_outline.h"

#include <stdlib.h>

#define SETTINGS_START ",\"phase\":\"ready\","
#define SETTINGS_END ",\"password\":"
#define GRANT_START "{\"kind\":\""

static char *find(struct content line, const char *from, const char *text)
{
	return memmem(from, (size_t)(line.bytes + line.length - from), text, strlen(text));
}

/* Empty for a project that is not ready, or whose line goes on after its grants. */
static struct content settings_of(struct content line)
{
	char *start = find(line, line.bytes, SETTINGS_START);
	char *end = start ? find(line, start, SETTINGS_END) : NULL;

	if (!end || (!find(line, line.bytes + line.length - 3, "}]}") &&
		     !find(line, line.bytes + line.length - 3, "[]}")))
		return (struct content){0};
	return (struct content){start, (size_t)(end - start)};
}

/* Within a string, the quotes of GRANT_START would be escaped. */
static bool has_only(struct content line, const char *from, unsigned kinds)
{
	const char *end = line.bytes + line.length;

	while ((from = find(line, from, GRANT_START))) {
		char name[16] = "";

		from += strlen(GRANT_START);

		const char *quote = memchr(from, '"', (size_t)(end - from));

		if (!quote || quote - from >= (ptrdiff_t)sizeof(name))
			return false;
		memcpy(name, from, (size_t)(quote - from));

		int kind = name_index(kind_names, KIND_COUNT, name);

		if (kind < 0 || !(kinds & 1U << kind))
			return false;
	}
	return true;
}

/* Takes `key` and the plain word or path after it off the front of `*text`. */
static bool take_string(char **text, const char *key, const char **out)
{
	if (!starts_with(*text, key))
		return false;

	char *value = *text + strlen(key);
	char *end = value + strspn(value, ALNUM "._-/");

	if (*end != '"')
		return false;
	*end = '\0';
	*out = value;
	*text = end + 1;
	return true;
}

static bool read_identity(struct context *cx, struct content identity, struct project *project)
{
	static const char lead[] = "{\"uid\":";
	char *text = copy_bytes(cx, identity.bytes, identity.length);

	if (!text || !starts_with(text, lead))
		return false;

	long long uid = strtoll(text + strlen(lead), &text, 10);

	return take_string(&text, ",\"name\":\"", &project->name) &&
	       take_string(&text, ",\"user\":\"", &project->user) &&
	       take_string(&text, ",\"home\":\"", &project->home) &&
	       take_string(&text, ",\"workdir\":\"", &project->workdir) && !*text &&
	       project_set_identity(project, uid);
}

static const struct project *find_model(const struct outliner *outliner, struct content settings)
{
	for (size_t i = 0; i < outliner->count; i++)
		if (same_content(outliner->models[i].settings, settings))
			return &outliner->models[i].project;
	return NULL;
}

bool outline_read(struct context *cx, const struct outliner *outliner, struct content line,
		  struct project *out)
{
	struct content settings = outliner->count ? settings_of(line) : (struct content){0};
	const struct project *model = find_model(outliner, settings);

	if (!settings.bytes || !model ||
	    !has_only(line, settings.bytes + settings.length, outliner->needless))
		return false;
	*out = *model;
	out->unread = line;
	return read_identity(
		cx, (struct content){line.bytes, (size_t)(settings.bytes - line.bytes)}, out);
}

void outline_learn(struct outliner *outliner, struct content line, const struct project *project)
{
	struct content settings = outliner->needless ? settings_of(line) : (struct content){0};

	if (!settings.length || outliner->count == COUNT(outliner->models) ||
	    find_model(outliner, settings))
		return;
	outliner->models[outliner->count++] =
		(struct outline_model){settings,
				       {.phase = project->phase,
					.enabled = project->enabled,
					.network = project->network,
					.owners = project->owners,
					.expires_at = project->expires_at,
					.limits = project->limits,
					.password = ""}};
}
