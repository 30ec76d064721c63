#include "lib/syntax/public_name.h"

/* Reserved for local use, or so often taken for it that they are not delegated; and where WSL,
 * Tailscale and home routers put their hosts. */
static const char *const private_domains[] = {
	"alt",	       "arpa",	    "consul",	  "corp",    "docker",	"domain",
	"home",	       "internal",  "intranet",	  "invalid", "lan",	"local",
	"localdomain", "localhost", "localnet",	  "onion",   "private", "svc",
	"workgroup",   "fritz.box", "mshome.net", "ts.net",
};

static bool is_within_domain(const char *name, const char *domain)
{
	if (!ends_with(name, domain))
		return false;

	size_t rest = strlen(name) - strlen(domain);

	return rest == 0 || name[rest - 1] == '.';
}

bool is_public_name(const char *name, struct words local_domains)
{
	const char *dot = strrchr(name, '.');

	/* A top-level domain is two or more letters, or international. No address ends so. */
	if (!dot || strlen(dot + 1) < 2 ||
	    !(is_spelled(dot + 1, LOWER, LOWER) || starts_with(dot + 1, "xn--")))
		return false;
	for (size_t i = 0; i < COUNT(private_domains); i++)
		if (is_within_domain(name, private_domains[i]))
			return false;
	for (size_t i = 0; i < local_domains.count; i++)
		if (is_within_domain(name, local_domains.items[i]))
			return false;
	return true;
}

int search_domains_parse(struct context *cx, const char *text, struct words *out)
{
	struct words lines = {0};

	TRY(words_split(cx, text, "\r\n", &lines));
	for (size_t i = 0; i < lines.count; i++) {
		struct words words = {0};

		TRY(words_split(cx, lines.items[i], " \t", &words));
		if (words.count == 0 || !is_listed("search domain", words.items[0]))
			continue;
		for (size_t j = 1; j < words.count && !strchr("#;", words.items[j][0]); j++) {
			const char *word = words.items[j];
			char *domain = copy_bytes(cx, word, strlen(word) - ends_with(word, "."));

			NEED(domain);
			if (*domain)
				TRY(words_add(cx, out, to_lower(domain)));
		}
	}
	return 0;
}
