#include "useradm/util/config.h"

#include "lib/base/fields.h"
#include "lib/base/locations.h"
#include "lib/os/source_file.h"

enum { FIRST_UID = 70000, LAST_UID = 99999, LOWEST_UID = 1000 };

int config_load(struct context *cx, struct config *out)
{
	json_int_t first = FIRST_UID;
	json_int_t last = LAST_UID;
	int is_strict = false;
	struct words notify_kinds = {0};
	json_t *kinds = NULL;
	json_t *root = NULL;
	int result = source_load(cx, CONFIG_FILE, &root);

	if (result == 0)
		TRY(fields_unpack(cx, root, CONFIG_FILE, "{s?I s?I s?b s?o}", "uid_min", &first,
				  "uid_max", &last, "strict", &is_strict, "notify_kinds", &kinds));
	else if (result != -ENOENT)
		return result;
	if (first < LOWEST_UID || last < first || last >= INT32_MAX)
		return fail(cx, EINVAL, CONFIG_FILE " needs %d <= uid_min <= uid_max < %d",
			    LOWEST_UID, INT32_MAX);
	TRY(document_words(cx, kinds, "notify_kinds in " CONFIG_FILE, &notify_kinds));
	for (size_t i = 0; i < notify_kinds.count; i++)
		if (!is_listed("net repo", notify_kinds.items[i]))
			return fail(cx, EINVAL,
				    "notify_kinds in " CONFIG_FILE
				    " takes \"net\" and \"repo\", not "
				    "'%.40s'; requests for commands always reach notify",
				    notify_kinds.items[i]);
	*out = (struct config){first, last, is_strict, notify_kinds};
	return 0;
}
