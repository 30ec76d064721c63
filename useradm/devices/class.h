/* What kind of device a node leads to. Its type and numbers tell; its name never does. */
#pragma once

#include <sys/stat.h>

#include "lib/check/risk.h"

#define CLASS_GPU "gpu"
#define CLASS_EMPTY "empty"
#define CLASS_PTY "pty"

/* Gives the name that a grant stores. For a device that we do not know, that is its driver's name,
 * or its numbers. */
CHECKED int device_classify(struct context *cx, const struct stat *node, const char **out);
/* As in "it is a serial port". NULL if memory runs out. */
const char *device_class_text(struct context *cx, const char *class);
/* Adds the class's hole, or the doubt about it. */
CHECKED int device_class_rate(struct context *cx, const char *class, struct risks *out);
