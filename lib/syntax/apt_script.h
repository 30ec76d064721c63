/* Finding calls of apt in a shell's text. It is a guess, on which no right may depend. */
#pragma once

#include "lib/base/words.h"

#define APT_NAMES "apt apt-get"
/* Programs that run the rest of their line. */
#define WRAPPER_NAMES "env ionice nice nohup stdbuf time timeout"

/* Returns 1 if the text runs `apt update`, and after it `apt install`. */
CHECKED int script_installs_after_update(struct context *cx, const char *text);
