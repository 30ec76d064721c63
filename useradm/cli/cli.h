/* The command line: verbs, options, and what every verb is given. */
#pragma once

#include "lib/base/words.h"

enum { EXIT_REFUSED = 1, EXIT_UNSURE = 2, EXIT_USAGE = 64, EXIT_CANNOT_ENTER = 125 };

#define fail_usage(cx, ...) fail(cx, EBADRQC, __VA_ARGS__)

enum option {
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_JSON,
	OPTION_OWNER,
	OPTION_NETWORK,
	OPTION_UID,
	OPTION_REMOTE,
	OPTION_HOST_CHECKOUT,
	OPTION_FROM,
	OPTION_INCLUDE,
	OPTION_SET,
	OPTION_PROGRAM,
	OPTION_HEADER,
	OPTION_FORCE,
	OPTION_PURGE,
	OPTION_PRUNE,
	OPTION_AUTH,
	OPTION_FOR,
	OPTION_AS,
	OPTION_SECRET,
	OPTION_STDIN,
	OPTION_UNSAFE,
	OPTION_ROTATE,
	OPTION_FOLLOW,
	OPTION_ALWAYS,
	OPTION_DENIED,
	OPTION_SINCE,
	OPTION_DRY_RUN,
	OPTION_RADIUS,
	OPTION_RATINGS,
	OPTION_DRIFT,
	OPTION_ACCEPT,
	OPTION_PERIMETER,
	OPTION_TARGET,
	OPTION_RECORD,
	OPTION_INTERFACE,
	OPTION_ALL,
	OPTION_NAME,
	OPTION_TASK,
	OPTION_DETACH,
	OPTION_GRACE,
	OPTION_STAT,
	OPTION_FULL,
	OPTION_OUTPUT,
	OPTION_WAIT,
	OPTION_TIMEOUT,
	OPTION_RECENT,
	OPTION_HOOK,
	OPTION_COUNT,
};

struct invocation {
	struct context *cx;
	struct words typed; /* the whole line, for the log */
	const char *verb;
	struct words operands;
	struct words command; /* after "--", for the verbs that take one */
	struct words options[OPTION_COUNT];
};

struct verb {
	const char *name;
	/* Returns the exit status, or fails. */
	int (*run)(struct invocation *in);
	size_t min_operands;
	size_t max_operands;
	const char *options; /* space-separated */
	const char *synopsis;
	const char *summary;
	const char *details;
	const char *example;
	void (*explain)(void); /* prints the details that come from a table */
	int (*run_on_defaults)(struct invocation *in); /* when its NAME is @defaults */
	bool takes_command;
	bool works_without_root;
	int failure_status; /* if not EXIT_REFUSED */
};

extern const struct verb verbs[];
extern const size_t verb_count;

CHECKED int arguments_parse(struct words typed, struct invocation *in);
/* Whether a word is an option whose value follows it. */
bool takes_next_word(const char *word);
/* continuation.c: how many of the words that follow an option's value are part of it. */
size_t continuation_length(const struct invocation *in, enum option option, const char *value,
			   struct words rest);
/* Those of the named options that were given, as words for another command line. */
CHECKED int options_repeat(const struct invocation *in, const char *names, struct words *out);
/* Checks the options and operands against the verb. */
CHECKED int arguments_fit(const struct verb *verb, struct invocation *in);
/* Fails, and names the verb that was likely meant. */
CHECKED int refuse_verb(struct context *cx, const char *typed);
void help_all(void);
void help_verb(const struct verb *verb);
void help_options(const char *names);

static inline bool has_option(const struct invocation *in, enum option option)
{
	return in->options[option].count > 0;
}

static inline const char *option_value(const struct invocation *in, enum option option)
{
	return has_option(in, option) ? in->options[option].items[0] : NULL;
}

/* One that the verb's min_operands guarantees. */
static inline const char *operand(const struct invocation *in, size_t index)
{
	return in->operands.items[index];
}

static inline const char *optional_operand(const struct invocation *in, size_t index)
{
	return index < in->operands.count ? in->operands.items[index] : NULL;
}

/* Who is at the keyboard: the user behind sudo, or root. */
const char *invoking_user(void);

void explain_allow(void);
void explain_set(void);

int verb_activate(struct invocation *in);
int verb_add_project(struct invocation *in);
int verb_allow(struct invocation *in);
int verb_allow_defaults(struct invocation *in);
int verb_apply(struct invocation *in);
int verb_approve(struct invocation *in);
int verb_attach(struct invocation *in);
int verb_audit(struct invocation *in);
int verb_catalogue(struct invocation *in);
int verb_check(struct invocation *in);
int verb_close_wsl(struct invocation *in);
int verb_cp(struct invocation *in);
int verb_dashboard(struct invocation *in);
int verb_deactivate(struct invocation *in);
int verb_deny(struct invocation *in);
int verb_diff(struct invocation *in);
int verb_disable(struct invocation *in);
int verb_enable(struct invocation *in);
int verb_enter(struct invocation *in);
int verb_export(struct invocation *in);
int verb_key(struct invocation *in);
int verb_import(struct invocation *in);
int verb_list(struct invocation *in);
int verb_log(struct invocation *in);
int verb_mount_disks(struct invocation *in);
int verb_net(struct invocation *in);
int verb_password(struct invocation *in);
int verb_remove_defaults(struct invocation *in);
int verb_ps(struct invocation *in);
int verb_remove_project(struct invocation *in);
int verb_requests(struct invocation *in);
int verb_revoke(struct invocation *in);
int verb_revoke_defaults(struct invocation *in);
int verb_secret(struct invocation *in);
int verb_set(struct invocation *in);
int verb_set_defaults(struct invocation *in);
int verb_show(struct invocation *in);
int verb_show_defaults(struct invocation *in);
int verb_snapshot(struct invocation *in);
int verb_snapshots(struct invocation *in);
int verb_ssh_config(struct invocation *in);
int verb_start(struct invocation *in);
int verb_status(struct invocation *in);
int verb_stop(struct invocation *in);
int verb_suggest(struct invocation *in);
int verb_take(struct invocation *in);
int verb_undo(struct invocation *in);
int verb_vpn(struct invocation *in);
