/* The commands that every project may run. */
#include "lib/base/locations.h"
#include "lib/base/path.h"
#include "lib/policy/decide.h"

/* Installers probe with `sudo -n true`, and `useradm status` asks through sudo. */
const char *built_in_program(const struct request *request)
{
	struct words arguments = words_from(request->argv, 1);

	if (!request->program || !same(request->target, "root"))
		return NULL;
	if (path_same_program(request->program, "/usr/bin/true") && arguments.count == 0)
		return "/usr/bin/true";
	if (path_same_program(request->program, COMMAND_FILE) && arguments.count > 0 &&
	    same(arguments.items[0], "status") &&
	    (arguments.count == 1 ||
	     (arguments.count == 2 && is_listed("--json --recent", arguments.items[1]))))
		return COMMAND_FILE;
	return NULL;
}
