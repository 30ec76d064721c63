/* Telling the names that an agent's commands need from those that its own program calls.
 *
 * The program sends telemetry and looks for updates at any time, and each such name leaves a
 * request too. The hook notes in its memo what it sees of the commands, and --wait goes by that.
 */
#pragma once

#include "useradm/history/memo.h"

#define HOOK_MEMO "hook"

/* The host of "HOST:PORT", or NULL. */
const char *host_in(struct context *cx, const char *destination);
/* Whether it belongs to the makers of an agent, or takes their telemetry. */
bool is_makers_host(const char *host);

CHECKED int note_command_began(struct context *cx, struct memo *memo, const char *time);
CHECKED int note_host_needed(struct context *cx, struct memo *memo, const char *host,
			     const char *time);

/* Gives each request from recent_fetch() the key "incidental". */
CHECKED int mark_incidental(struct context *cx, const json_t *recent);
