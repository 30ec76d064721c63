/* The value of a `port` grant: MACHINE:PROJECT. */
#pragma once

#include "lib/base/words.h"

enum { FIRST_UNPRIVILEGED_PORT = 1024, PORT_COUNT = 65536 };

struct port_map {
	unsigned machine;
	unsigned project;
};

/* It also takes one number for both, and the spellings of docker's -p and ssh's -L. */
CHECKED int port_map_parse(struct context *cx, const char *text, struct port_map *out);
