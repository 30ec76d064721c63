/* git tells its helpers less than a good message needs, such as the URL as it was typed. */
#include <unistd.h>

#include "lib/os/ancestor.h"
#include "shims/transport/transport.h"

int callers_words(struct context *cx, int depth, struct words *out)
{
	for (struct ancestor next = {.parent = getppid()}; depth > 0; depth--) {
		int found = ancestor_add_words(cx, next.parent, "cmdline", out);

		if (found > 0)
			found = ancestor_read(cx, next.parent, &next);
		if (found <= 0)
			return found;
	}
	return 0;
}
