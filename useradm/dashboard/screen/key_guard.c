#include "useradm/dashboard/screen/key_guard.h"

#include <sys/param.h>

void guard_note_move(struct key_guard *guard, int64_t now)
{
	guard->moved_at = now;
	guard->waiting_key = 0;
}

void guard_note_typing(struct key_guard *guard, int64_t now)
{
	guard->typed_at = now;
	guard->waiting_key = 0;
}

int64_t guard_ready_at(const struct key_guard *guard)
{
	return MAX(guard->typed_at + SETTLE_MS, guard->moved_at + ALONE_MS);
}

/* A refused key counts as typing too, so one that is held down never gets through again. */
bool guard_offer(struct key_guard *guard, int key, bool harmless, int64_t now)
{
	int64_t ready_at = harmless ? guard->typed_at + ALONE_MS : guard_ready_at(guard);

	guard_note_typing(guard, now);
	if (now >= ready_at)
		guard->waiting_key = key;
	return guard->waiting_key != 0;
}

int guard_release(struct key_guard *guard, int64_t now)
{
	int key = guard->waiting_key;

	if (now < guard->typed_at + ALONE_MS)
		return 0;
	guard->waiting_key = 0;
	return key;
}

void aim_update(struct aim *aim, uint64_t fingerprint, int64_t placed_at, bool by_owner,
		int64_t now)
{
	if (fingerprint != aim->fingerprint && !by_owner)
		aim->ready_at = now + SETTLE_MS;
	aim->fingerprint = fingerprint;
	aim->ready_at = MAX(aim->ready_at, placed_at + SETTLE_MS);
}
