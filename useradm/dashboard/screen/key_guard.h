/* Telling a key that was meant from one that was pasted, held, typed ahead, or aimed at something
 * else. Times are in milliseconds, and nothing here does any I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	/* What a key acts on has stood still that long, and no text was typed in that time. */
	SETTLE_MS = 1000,
	/* No key at all comes that shortly before it, or after it. */
	ALONE_MS = 250,
};

/* Starts zeroed. */
struct key_guard {
	int64_t typed_at; /* the last key that did not just move about */
	int64_t moved_at;
	int waiting_key; /* one that acts if nothing follows it, or 0 */
};

/* What a key would act on, by a fingerprint of what it is and where it is drawn. */
struct aim {
	uint64_t fingerprint;
	int64_t ready_at;
};

void guard_note_move(struct key_guard *guard, int64_t now);
void guard_note_typing(struct key_guard *guard, int64_t now);
/* Returns whether the key now waits for its turn. One that is `harmless` may follow a move at once.
 */
bool guard_offer(struct key_guard *guard, int key, bool harmless, int64_t now);
/* Gives the waiting key, once, when nothing has followed it; or 0. */
int guard_release(struct key_guard *guard, int64_t now);
/* From when a key that is not harmless would be taken. */
int64_t guard_ready_at(const struct key_guard *guard);

/* After each drawing. `placed_at` is when the row last came to its place in its list. An aim that
 * the owner has moved needs no time of its own. */
void aim_update(struct aim *aim, uint64_t fingerprint, int64_t placed_at, bool by_owner,
		int64_t now);
