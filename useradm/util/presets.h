/* The presets of `net` and `api` grants. */
#pragma once

#include "lib/base/document.h"
#include "lib/syntax/destination.h"

/* An entry of PRESET_DIR/KIND.json. */
CHECKED int preset_find(struct context *cx, const char *kind, const char *name, json_t **out);
/* Sets the first `net` preset that covers a name and port, as "@npm", and its hosts; or NULL. */
CHECKED int preset_covering(struct context *cx, struct destination wanted, const char **name,
			    struct words *hosts);
