/* dpkg's database, /var/lib/dpkg/status. */
#pragma once

#include "lib/base/words.h"

struct package {
	const char *name;
	const char *version;
	const char *architecture;
	const char *status; /* as in "install ok installed" */
};

struct packages {
	struct package *items;
	size_t count;
};

/* Those that have all four fields. It cuts the content up. */
CHECKED int packages_parse(struct context *cx, struct content content, struct packages *out);
/* The package that apt's operand NAME[:ARCH][=VERSION] names, if it is wholly installed; or NULL.
 */
const struct package *package_installed(struct packages packages, const char *operand);
