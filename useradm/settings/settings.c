#include "useradm/settings/settings.h"

#include "lib/base/nearest.h"
#include "lib/base/text.h"
#include "useradm/cli/cli.h"
#include "useradm/cli/output.h"

#define SETTING_RULES(constant, key) &key##_setting,
const struct setting_rules *const settings[SETTING_COUNT] = {SETTINGS(SETTING_RULES)};

void settings_in_order(const enum setting *first, size_t count, enum setting out[SETTING_COUNT])
{
	bool is_placed[SETTING_COUNT] = {0};

	for (size_t i = 0; i < count; i++) {
		out[i] = first[i];
		is_placed[first[i]] = true;
	}
	for (enum setting each = 0; each < SETTING_COUNT && count < SETTING_COUNT; each++)
		if (!is_placed[each])
			out[count++] = each;
}

enum setting setting_find(const char *name)
{
	enum setting found = 0;

	while (found < SETTING_COUNT && !same(settings[found]->name, name))
		found++;
	return found;
}

int setting_refuse(struct context *cx, const char *typed)
{
	struct words names = {0};

	TRY(words_add(cx, &names, "owners"));
	for (size_t i = 0; i < SETTING_COUNT; i++)
		TRY(words_add(cx, &names, settings[i]->name));
	if (same(typed, "remote"))
		return fail_usage(cx,
				  "only a project that exists can be given a remote: 'useradm set "
				  "NAME remote URL'");
	TRY(words_add(cx, &names, "remote"));
	return fail_usage(cx, "there is no setting '%.40s'%s", typed,
			  nearest_or(cx, names, typed, "'useradm set --help' lists them"));
}

void setting_warn_of_slip(struct context *cx, const struct project *project,
			  const struct setting_rules *rules, const char *typed)
{
	struct slip slip;

	if (rules->slip && rules->slip(cx, project, typed, &slip) > 0)
		warn("%s %s. To change it: sudo useradm set %s %s %s", rules->name, slip.why,
		     project->name, rules->name, slip.meant.items[0]);
}

/* It makes a new list, as a profile's plan keeps the project as it was before, too. */
static int put_in_list(struct context *cx, struct project *project, enum setting setting,
		       const char *typed)
{
	const char *wanted = NULL;
	struct words list = {0};

	if (!means_unset(typed))
		TRY(settings[setting]->normalize(cx, typed, &wanted));
	if (wanted && (!*wanted || !is_printable(wanted)))
		return fail(cx, EINVAL, "%s is empty, holds a control character or is not UTF-8",
			    settings[setting]->name);

	const char *start = format(cx, "%s=", setting_keys[setting]);

	NEED(start);
	for (size_t i = 0; i < project->settings.count; i++)
		if (!starts_with(project->settings.items[i], start))
			TRY(words_add(cx, &list, project->settings.items[i]));
	if (wanted)
		TRY(words_add(cx, &list, format(cx, "%s%s", start, wanted)));
	words_sort(list);
	project->settings = list;
	return 0;
}

int setting_put(struct context *cx, struct project *project, enum setting setting,
		const char *typed)
{
	const struct setting_rules *rules = settings[setting];

	if (!typed)
		typed = rules->fallback ? rules->fallback : "default";
	if (rules->set)
		return rules->set(cx, project, typed);
	return put_in_list(cx, project, setting, typed);
}

const char *setting_text(struct context *cx, const struct project *project, enum setting setting)
{
	if (settings[setting]->text)
		return settings[setting]->text(cx, project);

	const char *value = project_setting(project, setting);

	return value ? value : "";
}

const char *setting_in_force(struct context *cx, const struct project *project,
			     enum setting setting)
{
	if (settings[setting]->in_force)
		return settings[setting]->in_force(cx, project);
	return setting_text(cx, project, setting);
}

int setting_describe(struct context *cx, const struct project *project, enum setting setting,
		     json_t *object)
{
	const struct setting_rules *rules = settings[setting];
	const char *key = rules->json_key ? rules->json_key : setting_keys[setting];

	if (rules->is_limit)
		object = json_object_get(object, "limits");
	if (rules->json)
		return document_set(cx, object, key, rules->json(cx, project));

	const char *value = setting_in_force(cx, project, setting);

	NEED(value);
	return document_set(cx, object, key, *value ? json_string(value) : json_null());
}
