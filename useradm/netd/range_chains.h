/* The rules for projects' ranges of subordinate ids (lib/os/subid.h).
 *
 * The files in packaging/net know a project by `meta skuid` alone. Each of their chains gets a twin
 * that masks the uid down to the first id of its range, and the sets have that id wherever they
 * have the project's uid. So no rule can be written for one and forgotten for the other. A packet
 * with no range costs a comparison in each base chain, and nothing while no project has a range.
 */
#pragma once

#include "lib/base/text.h"

#define RANGE_CHAIN_SUFFIX "_range"

/* Adds the body of a table to the script, with those twins. The packets of the ranges in `set` go
 * to them. A chain must begin with "chain NAME {" and end with "}", each alone on its line. */
CHECKED int range_chains_add(struct text *script, const char *body, const char *set);
