/* The range of subordinate uids and gids that a project gets with `containers on`.
 *
 * A range is one aligned block, so that a mask takes any of its ids to the first, in nftables too.
 * It is claimed by a link SUBID_DIR/FIRST to the project's marker, which is never deleted.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The pool lies above the ranges that useradd and LXD hand out, and below 2^31. */
enum { SUBID_COUNT = 0x10000, LOWEST_SUBIDS = 0x40000000, HIGHEST_SUBIDS = 0x7ffd0000 };

/* The first id of the pool's block that holds this id, or 0. */
static inline id_t subid_block(id_t id)
{
	id_t first = id & ~(id_t)(SUBID_COUNT - 1);

	return first >= LOWEST_SUBIDS && first <= HIGHEST_SUBIDS ? first : 0;
}

/* member.c: the uid of the project that was given the id's block, even if it is gone; or 0. */
uid_t subid_owner(id_t id);

/* Whether a uid or gid is that project's own, or in its range. */
static inline bool id_belongs_to(id_t id, uid_t project)
{
	return id == project || (project != 0 && subid_owner(id) == project);
}
