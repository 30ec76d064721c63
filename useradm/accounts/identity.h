/* Choosing a new project's user name and uid, and checking its owners. */
#pragma once

#include "lib/store/state.h"
#include "useradm/accounts/files.h"
#include "useradm/accounts/subids.h"

#define SCOPED_REGISTRY __attribute__((cleanup(registry_close))) struct registry

/* The names and ids that are taken, those chosen since it was opened included. While one is open,
 * getpwnam() and its kin may not see the account files. */
struct registry {
	struct state *state;
	const struct accounts *accounts;
	struct index users;
	struct index uids;	    /* in decimal */
	struct index neighbours;    /* the uids of other installations on this kernel */
	struct words neighbour_ids; /* the same; a range is there by its first id */
	struct index attempts;	    /* the last suffix tried, by stem */
	int64_t first_uid;
	int64_t last_uid;
	struct words id_maps[2];
	struct subids subids;
	struct directories *directories;
};

CHECKED int registry_open(struct state *state, const struct accounts *accounts,
			  struct registry *out);
void registry_close(struct registry *registry);
/* Sets the user, home and workdir. `wanted` is a user name, or NULL to derive one. */
CHECKED int registry_name(struct registry *registry, const char *wanted, struct project *project);
/* `wanted` is a uid as typed, or NULL for the next free one. */
CHECKED int registry_uid(struct registry *registry, const char *wanted, uid_t *out);
/* Fails if someone could act as that id through a subordinate range. */
CHECKED int registry_check_subids(const struct registry *registry, uid_t uid);
/* Whether this user namespace has those ids, as uids and as gids. */
bool registry_maps(const struct registry *registry, int64_t first, int64_t count);
bool is_wsl_kernel(struct context *cx);
/* The user name that a project gets unless that is taken. */
CHECKED const char *usual_user_name(struct context *cx, const char *project);

/* Adds users, each of which may be a list with commas, to `owners`. */
CHECKED int owners_add(struct context *cx, struct words users, struct words *owners);
