/* An operand of `apt install` on the first line, and then dpkg's database. */
#include "lib/syntax/dpkg_status.h"

#include "tests/fuzz/fuzz.h"

TARGET(dpkg_status, PLAIN)
{
	const char *operand = strsep(&input.bytes, "\n");
	struct packages packages = {0};

	OK(packages_parse(cx, input, &packages));

	const struct package *package = package_installed(packages, operand);

	if (!package)
		return;
	EXPECT(starts_with(operand, package->name) && ends_with(package->status, " ok installed"),
	       "%s", operand);

	const char *rest = operand + strlen(package->name);

	EXPECT(!*rest || *rest == ':' || same(rest, format(cx, "=%s", package->version)), "%s",
	       operand);
}
