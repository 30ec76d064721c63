/* A project and its grants, as the state holds them. */
#pragma once

#include <stdlib.h>
#include <sys/types.h>

#include "lib/base/document.h"
#include "lib/model/kinds.h"
#include "lib/model/settings.h"
#include "lib/os/subid.h"

/* In rising order of strictness. */
enum auth { AUTH_NONE, AUTH_PASSWORD, AUTH_APPROVE, AUTH_COUNT };

/* Each reaches at least what those before it do. The state holds the name, not the number. */
enum network {
	NETWORK_NONE,
	NETWORK_ALLOWLIST,
	NETWORK_INTERNET,
	NETWORK_LEARN,
	NETWORK_OPEN,
	NETWORK_COUNT
};

/* Only a ready project works. The others tell the next command what a crash left undone. */
enum phase { PHASE_CREATING, PHASE_READY, PHASE_ARCHIVING, PHASE_PURGING, PHASE_COUNT };

enum { THROTTLED_NICENESS = 10, DEFAULT_MAX_PROCESSES = 4096, DEFAULT_MAX_PUSH = 512 * MIB };

extern const char *const auth_names[AUTH_COUNT];
extern const char *const phase_names[PHASE_COUNT];
extern const char *const network_names[NETWORK_COUNT];

struct grant {
	enum kind kind;
	enum auth auth;
	const char *value;
	const char *target;
	int64_t expires_at;
	bool takes_input;
	struct words secrets; /* ENV=KEY */
	struct words holes;   /* accepted with --unsafe */
	/* False for a grant of 0.1.0, which each call holds only to the rules that it was made
	 * under. Of mounts, only those on a drive have it, as only their rules have changed. */
	bool rated;
	/* Paths, and units, that were out of every project's reach when the grant was rated. */
	struct words watched;
	/* For a shadow, and each may be NULL: what it runs, by which guard, and on what. */
	const char *program;
	const char *guard;
	const char *subject;
	/* What a preset stood for when it was granted. For an API, the one HOST:PORT. */
	struct words hosts;
	/* For an API: the header that carries the key, and VARIABLE=PATH for the base URL. */
	const char *header;
	const char *base_url;
};

/* 0 means not set. */
struct limits {
	int64_t sessions;
	int64_t processes;
	int64_t memory; /* bytes */
	int64_t cpu;	/* percent of one core */
	int64_t push;	/* bytes */
};

struct project {
	uid_t uid;
	enum phase phase;
	bool enabled;
	const char *name;
	const char *user;
	const char *home;
	const char *workdir;
	enum network network;
	struct words owners;
	const char *host_user; /* NULL for the first owner */
	const char *remote;    /* at most one of these two is set */
	const char *checkout;
	const char *source;    /* what it has a private copy of; never beside `checkout` */
	struct words includes; /* ignored paths in the source that the copy brings */
	struct words
		released; /* rw mounts that are revoked, but that an open session may still have */
	int64_t expires_at;
	struct limits limits;
	struct words settings; /* KEY=VALUE, for those that have no member of their own */
	const char *password;  /* sealed */
	struct words secrets;  /* KEY=sealed */
	struct grant *grants;
	size_t grant_count;
	struct content unread; /* its line of the state, if this is only an outline */
};

/* All that a decision about one project needs. */
struct policy {
	struct project project;
	struct words shared; /* the directories that any project can write through a mount */
};

bool is_project_name(const char *name);
/* Whom shadows run as, or NULL. Never root. */
const char *project_host_user(const struct project *project);
/* Whether it is ready, enabled and not expired. */
bool project_is_running(const struct project *project, int64_t now);
/* Whether the network rules have anything to do for it, a VPN aside. */
bool project_needs_rules(const struct project *project, int64_t now);
/* Expired or not. A NULL value stands for any. */
bool project_has_grant(const struct project *project, enum kind kind, const char *value);
CHECKED int project_add_grant(struct context *cx, struct project *project, struct grant grant);

/* `learn` differs from `internet` only in what is recorded. */
static inline bool is_internet_mode(enum network network)
{
	return network == NETWORK_INTERNET || network == NETWORK_LEARN;
}

/* The owner's directory of a project made with --from, or NULL. The copy is `workdir`, and `remote`
 * is the source's origin, if it has one. */
static inline const char *project_source(const struct project *project)
{
	return project->source;
}

/* The directory of the owner's that a project is a copy of or shares, or NULL. */
static inline const char *project_directory(const struct project *project)
{
	return project->checkout ? project->checkout : project_source(project);
}

/* The value of a setting that has no member of its own, or NULL if it is unset. */
static inline const char *project_setting(const struct project *project, enum setting setting)
{
	return words_value(project->settings, setting_keys[setting]);
}

static inline bool project_has_containers(const struct project *project)
{
	return project_setting(project, SETTING_CONTAINERS);
}

/* The first of its SUBID_COUNT subordinate ids, or 0. It keeps them after `containers off`. */
static inline id_t project_subids(const struct project *project)
{
	const char *first = words_value(project->settings, SUBIDS_KEY);

	return first ? subid_block((id_t)strtoul(first, NULL, 10)) : 0;
}

static inline bool project_is_private(const struct project *project)
{
	const char *value = project_setting(project, SETTING_LOCALHOST);

	return value && same(value, "private");
}

static inline int64_t project_max_processes(const struct project *project)
{
	return project->limits.processes ? project->limits.processes : DEFAULT_MAX_PROCESSES;
}

static inline int64_t project_max_push(const struct project *project)
{
	return project->limits.push ? project->limits.push : DEFAULT_MAX_PUSH;
}
