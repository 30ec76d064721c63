/* The names of the holes: the ways in which a grant gives away more than it seems to. */
#pragma once

#define HOLE_WRITABLE "writable"
#define HOLE_FREE_ARGUMENTS "free-arguments"
#define HOLE_WRITABLE_UNIT "writable-unit"
#define HOLE_BROAD_GLOB "broad-glob"
#define HOLE_BROAD_MOUNT "broad-mount"
#define HOLE_METADATA "cloud-metadata"
#define HOLE_NO_INPUT "no-input"
#define HOLE_UNGUARDED "unguarded"
#define HOLE_PRIVILEGE "privilege"
#define HOLE_DISK "raw-disk"
#define HOLE_MEMORY "memory"
#define HOLE_INPUT "input-device"
#define HOLE_TERMINAL "terminal"
#define HOLE_VSOCK "vsock"
#define HOLE_HARDWARE "hardware"
#define HOLE_UNREVIEWED "unreviewed" /* a hole only under "strict" */
/* useradm's own units have this hole. No grant can accept it. */
#define HOLE_OWN_UNIT "own-unit"
