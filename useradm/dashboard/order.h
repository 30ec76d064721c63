#pragma once

#include "useradm/dashboard/protocol.h"

/* The verb and its arguments. Fails on an order that no key could have made. Does no I/O. */
CHECKED int order_words(struct context *cx, const struct screen_order *order, struct words *out);
