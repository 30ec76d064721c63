/* All that the command knows about a setting. `set`, the help, the completion, `show`, the audit,
 * the profile and its schema take it from here. */
#pragma once

#include "lib/model/project.h"
#include "useradm/util/slip.h"

/* What a profile holds for a setting. */
enum value_type {
	VALUE_TEXT,
	VALUE_AMOUNT, /* `export` writes digits alone as a number */
	VALUE_TIME,   /* a fixed one, as a duration would move with every run */
};

/* `name` and `sample` are required, and so is either `normalize`, or `set` with `text`. */
struct setting_rules {
	const char *name;   /* as `useradm set` takes it */
	const char *sample; /* for the help. The completion offers the words of "a, b or c" */
	/* Checks a value and gives its stored spelling, which project_setting() then returns. It
	 * never sees the words that unset a setting, and may give NULL for one more. */
	int (*normalize)(struct context *cx, const char *typed, const char **out);

	/* For a setting that has a member of its own in the project. */
	int (*set)(struct context *cx, struct project *project, const char *typed);
	/* The value as a profile has it, or "" if it is unset. */
	const char *(*text)(struct context *cx, const struct project *project);
	const char *fallback; /* if it is never unset: its value in a new project */

	/* If a value that has been set is likely a slip: returns 1, the reason and a better one. */
	int (*slip)(struct context *cx, const struct project *project, const char *typed,
		    struct slip *out);

	enum value_type type;
	struct words choices; /* all the values that a profile may have, if they are few */
	const char *schema;   /* JSON Schema, if not just any string */

	/* These end the report of `set`: when the value takes hold, and what it then means. A
	 * setting that has the second is put into the project's slice at once. */
	const char *ending;
	const char *ending_with_slice;

	/* For `show`, which by default prints `name` and `text`, and leaves out what is "". */
	bool is_limit; /* it stands among the limits */
	const char *label;
	const char *(*in_force)(struct context *cx, const struct project *project);
	/* For --json, which by default has `text` or null under the profile's key. */
	const char *json_key;
	json_t *(*json)(struct context *cx, const struct project *project);

	/* What the audit says that the value gives away by design, or NULL. */
	const char *(*audit_note)(const struct project *project);
};

#define DECLARE_SETTING(constant, key) extern const struct setting_rules key##_setting;
SETTINGS(DECLARE_SETTING)

extern const struct setting_rules *const settings[SETTING_COUNT];

/* Lists every setting: `first`, then the others. The help and `show` were released in orders of
 * their own, which this keeps while a new setting still appears in both. */
void settings_in_order(const enum setting *first, size_t count, enum setting out[SETTING_COUNT]);

/* By the name that `set` takes; SETTING_COUNT if there is none. */
enum setting setting_find(const char *name);
/* Fails, and names the setting that was likely meant. */
CHECKED int setting_refuse(struct context *cx, const char *typed);
void setting_warn_of_slip(struct context *cx, const struct project *project,
			  const struct setting_rules *rules, const char *typed);

/* Changes a setting in memory. NULL stands for the default. */
CHECKED int setting_put(struct context *cx, struct project *project, enum setting setting,
			const char *typed);
/* The value as a profile has it, or "" if it is unset. */
CHECKED const char *setting_text(struct context *cx, const struct project *project,
				 enum setting setting);
/* The value as `show` prints it, or "" if that leaves it out. */
CHECKED const char *setting_in_force(struct context *cx, const struct project *project,
				     enum setting setting);
/* Sets it in the public JSON form of a project, which must have its "limits" already. */
CHECKED int setting_describe(struct context *cx, const struct project *project,
			     enum setting setting, json_t *object);

static inline bool means_unset(const char *typed)
{
	return is_listed("none never default unlimited", typed);
}

/* network.c */
CHECKED int parse_network(struct context *cx, const char *mode, enum network *out);
