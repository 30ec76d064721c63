/* Finding the machine's nodes for a `device` grant. None is ever opened. */
#pragma once

#include "useradm/devices/class.h"

struct device {
	const char *path; /* without links */
	struct stat node;
	const char *class;
};

struct devices {
	struct device *items;
	size_t count;
};

/* Fails with -ENOENT if nothing is there, and with -ENODEV if it is no node that can be granted. */
CHECKED int device_find(struct context *cx, const char *path, struct device *out);
/* What @gpu stands for at present. */
CHECKED int devices_find_gpus(struct context *cx, struct devices *out);
CHECKED int devices_add(struct context *cx, struct devices *devices, struct device device);
