#include "lib/syntax/dpkg_status.h"

static void read_field(const char *line, struct package *package)
{
	const char *value = strchrnul(line, ' ');

	if (starts_with(line, "Package: "))
		package->name = value + 1;
	else if (starts_with(line, "Version: "))
		package->version = value + 1;
	else if (starts_with(line, "Architecture: "))
		package->architecture = value + 1;
	else if (starts_with(line, "Status: "))
		package->status = value + 1;
}

int packages_parse(struct context *cx, struct content content, struct packages *out)
{
	struct package package = {0};

	for (const char *line; (line = strsep(&content.bytes, "\n"));) {
		read_field(line, &package);
		if (*line)
			continue;
		if (package.name && package.version && package.architecture && package.status) {
			NEED(out->items = grow(cx, out->items, out->count, sizeof(package)));
			out->items[out->count++] = package;
		}
		package = (struct package){0};
	}
	return 0;
}

/* Takes the word from the start of the text, if one of the `ends` or nothing follows it. */
static bool take(const char **text, const char *word, const char *ends)
{
	if (!starts_with(*text, word) || !strchr(ends, (*text)[strlen(word)]))
		return false;
	*text += strlen(word);
	return true;
}

static bool is_named(const struct package *package, const char *operand, const char *native)
{
	bool is_native = same(package->architecture, native) || same(package->architecture, "all");

	if (!take(&operand, package->name, ":="))
		return false;
	if (*operand == ':') {
		operand++;
		if (!take(&operand, package->architecture, "=") &&
		    !(is_native && (take(&operand, native, "=") || take(&operand, "native", "="))))
			return false;
	} else if (!is_native) {
		return false;
	}
	return !*operand || same(operand + 1, package->version);
}

const struct package *package_installed(struct packages packages, const char *operand)
{
	const char *native = "all";

	for (size_t i = 0; i < packages.count; i++)
		if (same(packages.items[i].name, "dpkg") &&
		    ends_with(packages.items[i].status, " installed"))
			native = packages.items[i].architecture;
	for (size_t i = 0; i < packages.count; i++)
		if (ends_with(packages.items[i].status, " ok installed") &&
		    is_named(&packages.items[i], operand, native))
			return &packages.items[i];
	return NULL;
}
