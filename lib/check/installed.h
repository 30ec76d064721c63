/* Packages that a project asks for without a grant, and that the machine has already. */
#pragma once

#include "lib/model/verdict.h"

enum { MAX_STATUS_SIZE = 256 * MIB };

/* Of a refused plain install, adds those operands, and a line about each. */
CHECKED int installed_operands(struct context *cx, const struct verdict *verdict,
			       struct words *operands, struct words *lines);
/* Makes a verdict by which the call succeeds, and only prints the text. */
CHECKED int verdict_say_only(struct context *cx, const char *text, struct verdict *out);
