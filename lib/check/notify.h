/* The admin's notify command, which runs only if it is root's alone. */
#pragma once

#include "lib/model/project.h"
#include "lib/store/approval.h"

enum { NOTIFY_TIMEOUT = 30 };

/* Starts it, if there is one, and does not wait for it. */
CHECKED int notify_owner(struct context *cx, const struct policy *policy,
			 const struct approval *request);
