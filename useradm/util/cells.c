#include "useradm/util/cells.h"

#include "lib/base/text.h"

const char *rounded_size(struct context *cx, long long bytes)
{
	const char *unit = "KMGT";
	double size = (double)bytes / KIB;

	if (bytes == 0)
		return "0";
	for (; size >= 1000 && unit[1]; unit++)
		size /= KIB;
	return format(cx, "%.*f%c", size < 10 ? 1 : 0, size, *unit);
}

const char *list_text(struct context *cx, const json_t *array, const char *separator)
{
	struct text text = {.cx = cx};
	const json_t *item = NULL;
	size_t i = 0;

	json_array_foreach(array, i, item)
	{
		if (json_is_string(item))
			text_format(&text, "%s%s", i ? separator : "", json_string_value(item));
		else
			text_format(&text, "%s%lld", i ? separator : "", json_integer_value(item));
	}
	return i ? text_end(&text) : "-";
}
