/* The text of a shell that calls `sudo apt update`. */
#include "lib/syntax/apt_script.h"

#include "tests/fuzz/fuzz.h"

TARGET(apt_script, PLAIN)
{
	int installs = script_installs_after_update(cx, input.bytes);
	const char *update = strstr(input.bytes, "update");

	OK(installs);
	EXPECT(!installs || (update && strstr(update, "install")), "%s", input.bytes);
}
