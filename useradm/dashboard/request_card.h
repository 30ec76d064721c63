/* All that the dashboard shows of a request, and the check that a key answers exactly that. */
#pragma once

#include "useradm/approvals/inbox.h"
#include "useradm/dashboard/protocol.h"

/* The object belongs to the context. Its "digest" covers all the rest. */
CHECKED int card_describe(struct context *cx, const struct waiting *item, json_t **out);
/* Fails unless the request is still as it was shown, and one key may approve it. */
CHECKED int card_check(struct context *cx, const struct screen_order *order);
