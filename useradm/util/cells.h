/* Values as a table's cells show them. */
#pragma once

#include "lib/base/document.h"

/* 512K, 1.5G */
CHECKED const char *rounded_size(struct context *cx, long long bytes);
/* Of an array of strings or numbers; "-" if it is empty. */
CHECKED const char *list_text(struct context *cx, const json_t *array, const char *separator);
