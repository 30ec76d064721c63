#include "useradm/netd/range_chains.h"

#include "lib/os/subid.h"

#define SOCKET_UID "meta skuid"
#define FIRST_OF_RANGE "(meta skuid & 0xffff0000)"
#define IS_IN_POOL "meta skuid & 0xc0000000 == 0x40000000"
#define NAME_CHARACTERS ALNUM "_"

_Static_assert(SUBID_COUNT == 0x10000 && LOWEST_SUBIDS == 0x40000000, "as in the masks above");

/* Sets NULL unless the line begins a chain. */
static int chain_begun(struct context *cx, const char *line, const char **name)
{
	*name = NULL;
	if (!starts_with(line, "chain ") || !ends_with(line, "{"))
		return 0;
	line += strlen("chain ");
	NEED(*name = copy_bytes(cx, line, strspn(line, NAME_CHARACTERS)));
	return 0;
}

static bool is_hook(const char *line)
{
	return starts_with(line + strspn(line, " \t"), "type ");
}

static int add_twin_rule(struct text *twins, const char *rule, struct words chains)
{
	while (*rule) {
		if (starts_with(rule, SOCKET_UID)) {
			text_add(twins, FIRST_OF_RANGE);
			rule += strlen(SOCKET_UID);
		} else if (starts_with(rule, "jump ") || starts_with(rule, "goto ")) {
			const char *start = strchr(rule, ' ') + 1;
			const char *end = start + strspn(start, NAME_CHARACTERS);
			const char *target = copy_bytes(twins->cx, start, (size_t)(end - start));

			NEED(target);
			text_bytes(twins, rule, (size_t)(end - rule));
			if (words_have(chains, target))
				text_add(twins, RANGE_CHAIN_SUFFIX);
			rule = end;
		} else {
			text_bytes(twins, rule++, 1);
		}
	}
	text_add(twins, "\n");
	return 0;
}

int range_chains_add(struct text *script, const char *body, const char *set)
{
	struct context *cx = script->cx;
	struct text twins = {.cx = cx};
	struct words lines = {0};
	struct words chains = {0};
	const char *chain = NULL;

	TRY(words_split(cx, body, "\n", &lines));
	for (size_t i = 0; i < lines.count; i++) {
		TRY(chain_begun(cx, lines.items[i], &chain));
		if (chain)
			TRY(words_add(cx, &chains, chain));
	}
	chain = NULL;
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i];

		text_format(script, "%s\n", line);
		if (!chain) {
			TRY(chain_begun(cx, line, &chain));
			if (chain)
				text_format(&twins, "chain %s" RANGE_CHAIN_SUFFIX " {\n", chain);
		} else if (!is_hook(line)) {
			TRY(add_twin_rule(&twins, line, chains));
		} else if (strstr(line, "hook output") || strstr(line, "hook postrouting")) {
			text_format(script,
				    IS_IN_POOL " " FIRST_OF_RANGE " @%s goto %s" RANGE_CHAIN_SUFFIX
					       "\n",
				    set, chain);
		}
		if (same(line, "}"))
			chain = NULL;
	}
	text_add(script, text_end(&twins));
	return 0;
}
