/* The numbers that the files in packaging/net rely on too. */
#pragma once

#include <sodium.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/syntax/destination.h"

#define API_ADDRESS "127.64.0.1"
#define SERVICE_RANGE "127.65.0.0/24" /* an address for each slot */
#define ROUTE_PRIORITY "2910"
#define TUNNEL_MARK "0x7a000002"

enum {
	/* How many installations can share a network namespace; each takes two engine ids. */
	SLOT_COUNT = 7,
	FIRST_LOG_GROUP = 29100,
	TURN_LOG_GROUP = FIRST_LOG_GROUP + SLOT_COUNT, /* only a lock; nothing is logged to it */
	FIRST_LOCK_GROUP = TURN_LOG_GROUP + 1,	       /* the same, one for each slot */
	SNAP_LENGTH = 128,	  /* how much of a blocked packet the kernel passes up */
	LEARN_SNAP_LENGTH = 4096, /* and of one that may hold a name */
	/* A project's tag goes into its mark, and into the address that it calls the proxy from. */
	TAG_MASK = 0x7fffff,
	FIRST_CALLER = 0x7f800000,
	/* In SINK_RANGE: the address of what is no host's name, and those of names. */
	NAMELESS_SINK = 0x2c800002,
	FIRST_NAMED_SINK = 0x2c800100,
	NAMED_SINK_COUNT = 0xfe00,
	CHOOSER_PORT = 290,
	FORWARDER_PORT = 292,
	API_PORT = 295,
	SEEN_MARK = 0x00200000,
	/* Of connection tracking. Zone 0 is everyone else's. */
	LAST_ZONE = 0xffff,
};

static inline uint32_t tag_of(uint32_t uid_mark_or_address)
{
	return uid_mark_or_address & TAG_MASK;
}

/* A name's address, in host order. It moves on by a `step` while a granted name holds that one.
 * By hash, so that it stays the same when the name is granted, and whatever else is. */
static inline uint32_t sink_of(const char *name, uint32_t step)
{
	static const unsigned char no_key[crypto_shorthash_KEYBYTES];
	uint32_t hash[crypto_shorthash_BYTES / sizeof(uint32_t)] = {0};

	(void)crypto_shorthash((unsigned char *)hash, (const unsigned char *)name, strlen(name),
			       no_key);
	return FIRST_NAMED_SINK + (hash[0] + step) % NAMED_SINK_COUNT;
}
