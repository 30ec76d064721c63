#include "useradm/dashboard/screen/safe_text.h"

#include "lib/base/text.h"

enum { LONGEST_GAP = 2 };

char *safe_text(struct context *cx, const char *text)
{
	struct text out = {.cx = cx};

	while (*text) {
		size_t spaces = strspn(text, " ");

		if (spaces > LONGEST_GAP) {
			text_format(&out, " <%zu spaces> ", spaces);
			text += spaces;
			continue;
		}
		if (*text >= ' ' && *text <= '~') {
			text_bytes(&out, text, 1);
		} else {
			text_add(&out, "\\x");
			text_hex(&out, text, 1);
		}
		text++;
	}
	return text_end(&out);
}

size_t wrap_length(const char *text, size_t width)
{
	size_t length = strnlen(text, width + 1);

	if (length <= width)
		return length;
	for (size_t at = width; at > width / 2; at--)
		if (text[at] == ' ' && text[at - 1] != ' ')
			return at;
	/* Here a space at the end would follow a word that goes on. */
	while (width > 1 && text[width - 1] == ' ')
		width--;
	return width;
}
