/* /etc/useradm/config.json, which need not exist. */
#pragma once

#include "lib/base/words.h"

struct config {
	int64_t uid_min;
	int64_t uid_max;
	bool is_strict;		   /* unreviewed grants are refused too */
	struct words notify_kinds; /* those besides commands whose requests reach notify */
};

CHECKED int config_load(struct context *cx, struct config *out);
