/* state.json, the one source of truth.
 *
 * It is valid JSON, laid out so that one project can be found without parsing the others:
 *
 *   {"version":1,"bytes":SIZE,"shared":[...],"projects":[
 *   {"uid":70000,"name":...},                 one project a line, sorted by uid
 *   ],"next_uid":70001,"retired":[...],"key_id":"..."}
 *
 * A file in any other layout, or whose size is not SIZE, is parsed whole.
 */
#pragma once

#include "lib/store/project_line.h"
#include "lib/store/seal.h"

enum { STATE_VERSION = 1, STATE_MAX_SIZE = 256 * MIB };

/* A company proxy. See upstream_proxy.h. */
struct upstream {
	const char *url;	/* NULL if there is none */
	struct words addresses; /* that its host had when it was set */
	const char *login;	/* sealed, or NULL */
};

struct state {
	struct project *projects; /* sorted by uid */
	size_t count;
	uid_t next_uid;
	struct words retired; /* uids, in decimal, that must not be issued again */
	struct words removed; /* the names that remove-project was last given */
	const char *key_id;   /* "" until something is sealed */
	const char *vpn;      /* a wg-quick file, sealed, or NULL */
	bool vpn_is_up;
	struct upstream upstream;
	json_t *defaults; /* by owner, or NULL; defaults.h reads them */
};

/* By name if there is one, else by uid. */
struct lookup {
	uid_t uid;
	const char *name;
};

/* Which projects a reader has a use for. Without a function, that is all of them. */
struct line_filter {
	/* By a project's line, which has no NUL after it. */
	bool (*wants)(struct content line, const void *data);
	const void *data;
	unsigned needless; /* for state_load_outlines() alone */
};

/* Like policy_find(), it needs no NUL after the content, so it may be a mapped file. */
CHECKED int state_parse(struct context *cx, struct content content, struct state *out);
CHECKED int state_format(struct context *cx, const struct state *state, struct content *out);
/* Before the first project there is no file, and the state is empty. */
CHECKED int state_load(struct context *cx, struct state *out);
/* These two give a state that may lack what was not asked for, and must never be saved. */
CHECKED int state_load_some(struct context *cx, struct line_filter filter, struct state *out);
CHECKED int state_load_machine_wide(struct context *cx, struct state *out);
/* `needless` has the bit 1 << KIND for each kind of grant that the caller has no use for. A project
 * with no other kind may come as an outline, which lacks its password, secrets and grants. Such a
 * state can be saved: an outline's line is written back as it was, whatever is done to it. */
CHECKED int state_load_outlines(struct context *cx, unsigned needless, struct state *out);
/* The caller holds the state's lock. */
CHECKED int state_save(struct context *cx, const struct state *state);

/* Fails with -ESRCH where there is no such project. */
CHECKED int state_select(struct context *cx, const struct state *state, struct lookup lookup,
			 struct project **out);
CHECKED int state_insert(struct context *cx, struct state *state, struct project project);
/* The host directories that one project, or any, can write through a mount. */
CHECKED int project_shared(struct context *cx, const struct project *project, struct words *out);
CHECKED int projects_shared(struct context *cx, const struct state *state, struct words *out);
/* Those, and where other mounts of a Windows drive show them. sudo and PAM learn the latter only
 * from the state's first line. */
CHECKED int state_shared(struct context *cx, const struct state *state, struct words *out);

/* Whether the layout let it find the project; a miss proves nothing. */
bool policy_find_quickly(struct context *cx, struct content content, struct lookup lookup,
			 struct policy *out);
CHECKED int policy_find(struct context *cx, struct content content, struct lookup lookup,
			struct policy *out);
CHECKED int policy_load(struct context *cx, struct lookup lookup, struct policy *out);
/* Loads the project of a user, whose name, uid and marker must all agree with it. */
CHECKED int policy_load_for_user(struct context *cx, const char *user, uid_t uid,
				 struct policy *out);
/* unseal_password() for those without the lock. If a rotation has overtaken it, `policy` is read
 * anew. */
CHECKED int policy_unseal(struct context *cx, struct policy *policy, struct secret *key,
			  struct secret *password);
