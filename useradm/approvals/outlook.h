/* What each answer to a request would do, as root sees it now. What the project was told may be a
 * day old, and was worked out with the project's rights. */
#pragma once

#include "lib/check/risk.h"
#include "lib/model/verdict.h"
#include "lib/store/approval.h"

/* `approve ID`, with --for, and with --always. Where a request has a subject, the first is not
 * possible, and a bare `approve` means --for 1h. */
enum choice { CHOICE_ONCE, CHOICE_FOR, CHOICE_ALWAYS, CHOICE_COUNT };

struct effect {
	const char *obstacle; /* why this answer is not possible, or NULL */
	struct words stores;  /* the grants, each as the words that follow `useradm allow NAME` */
	bool approves_line;   /* it stores an approval of this very command */
};

struct outlook {
	const char *rating;
	const char *rating_detail; /* why it is not reviewed, or NULL */
	const char *besides;	   /* what any approval allows besides the request, or NULL */
	struct effect effects[CHOICE_COUNT];
	struct remedy remedy; /* the grants behind `stores`; its scope says what else they allow */
	struct risks risks;
	struct words watched; /* what an approval of the line relies on */
};

/* Prints and changes nothing. `unsafe` is as --unsafe. */
CHECKED int request_outlook(struct context *cx, const struct policy *policy,
			    const struct approval *request, bool unsafe, struct outlook *out);
