/* Turning anyone's text into cells. Nothing here does any I/O. */
#pragma once

#include "lib/base/words.h"

/* Printable ASCII alone, so that each byte is one cell on any terminal. Any other byte becomes
 * \xNN, and a run of more than two spaces becomes "<N spaces>". */
CHECKED char *safe_text(struct context *cx, const char *text);
/* How much of a safe text goes on a line. A line is broken before a space, so that the space shows
 * as the next line's first cell and a break never hides one. */
size_t wrap_length(const char *text, size_t width);
