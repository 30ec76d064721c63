/* Searching a literal whose meaning we do not know for a project's paths, names and ids. */
#include <fnmatch.h>
#include <pwd.h>
#include <stdlib.h>

#include "lib/base/locations.h"
#include "lib/base/text.h"
#include "lib/os/member.h"
#include "useradm/rating/rating.h"

/* What stands between a path and the rest, in options, URLs, lists and code. */
#define SEPARATORS " \t\r\n=:;,<>&|(){}[]`'\"@#"

struct search {
	const struct rater *rater;
	const char *program;
	unsigned options;
};

static int found_writable(const struct search *search, const char *path)
{
	return rate_hole(search->rater, HOLE_WRITABLE,
			 "a project can write %.200s, or make it a link, and so steer %s", path,
			 search->program);
}

/* Whether a shell could expand the glob to the directory, or to something in it. */
static int glob_reaches(struct context *cx, const char *glob, const char *directory)
{
	const char *end = glob;

	for (const char *at = directory; (at = strchr(at, '/')); at++) {
		if (!*end)
			return 0;
		end = strchrnul(end + 1, '/');
	}
	NEED(glob = copy_bytes(cx, glob, (size_t)(end - glob)));
	return fnmatch(glob, directory, FNM_PATHNAME) == 0;
}

static int search_glob(const struct search *search, const char *glob)
{
	const struct policy *policy = search->rater->policy;
	struct words directories = {0};

	search->rater->rating->risks.depends_on_project = true;
	TRY(words_add(search->rater->cx, &directories, policy->project.home));
	TRY(words_extend(search->rater->cx, &directories, policy->shared));
	for (size_t i = 0; i < directories.count; i++) {
		int reaches = glob_reaches(search->rater->cx, glob, directories.items[i]);

		if (reaches)
			return reaches < 0 ? reaches : found_writable(search, directories.items[i]);
	}
	return 0;
}

static int search_path(const struct search *search, const char *text)
{
	const struct rater *rater = search->rater;
	const struct known_place *place = NULL;
	bool has_slash = strchr(text, '/') != NULL;
	struct reach reach;

	if (!*text || is_listed("/dev/stdin /dev/stdout /dev/stderr /proc/self/fd/0 "
				"/proc/self/fd/1 /proc/self/fd/2",
				text))
		return 0;
	TRY(reach_of(rater, (struct argument){text, NULL}, &reach));
	/* The word "tmp" is more likely a name than the directory. */
	if (reach.writable &&
	    (!reach.is_temporary || (has_slash && (search->options & SEARCH_TEMPORARY))))
		return found_writable(search, reach.writable);
	if (has_slash && strpbrk(text, "*?["))
		TRY(search_glob(search, reach.path));
	if (has_slash && reach.exists && (search->options & SEARCH_SECRETS))
		TRY(reach_find_place(rater, &reach, PLACE_SECRET | PLACE_ACCESS, &place));
	if (place)
		return rate_hole(rater, HOLE_PRIVILEGE, "%s is given %.200s, and so %s",
				 search->program, reach.path, place->what);
	/* What only looks like a path, as in s/a/b/ and https://host/x, is not worth a check a
	 * call. */
	if (has_slash && (reach.exists || (text[0] == '/' && text[1] != '/')))
		return reach_watch(rater, &reach);
	return 0;
}

static int search_paths(const struct search *search, const char *word)
{
	struct context *cx = search->rater->cx;
	size_t before_slash = strcspn(word, "/");

	TRY(search_path(search, word));
	/* What is left of file://localhost/x. */
	if (starts_with(word, "//localhost/"))
		TRY(search_path(search, word + strlen("//localhost")));
	if (word[0] == '~') {
		const char *in_home = format(cx, HOME_DIR "/%s", word + 1);

		NEED(in_home);
		TRY(search_path(search, in_home));
	}
	/* In -I/x and -Ihome/x, the option's name may end anywhere; a sign, as in +/x, is one too.
	 */
	if (word[before_slash] && strchr("-+!$", word[0]))
		for (size_t i = 1; i <= before_slash && i < 32; i++)
			TRY(search_path(search, word + i));
	return 0;
}

static bool is_projects(const struct rater *rater, const char *name)
{
	if (name[0] && strchr(DIGITS, name[0])) {
		/* Programs differ on whether 070000 is octal, and some take 0x11170. */
		char *end = NULL;
		unsigned long decimal = strtoul(name, &end, 10);
		bool is_decimal = !*end;
		unsigned long any_base = strtoul(name, &end, 0);

		return (is_decimal && id_is_projects((uid_t)decimal)) ||
		       (!*end && id_is_projects((uid_t)any_base));
	}
	if (!starts_with(name, USER_PREFIX))
		return false;
	rater->rating->risks.depends_on_project = true;

	const struct passwd *user = getpwnam(name);

	return same(name, rater->policy->project.user) || (user && uid_is_marked(user->pw_uid));
}

static int search_names(const struct search *search, const char *word)
{
	static const char *const alphabets[] = {ALNUM "_-.", ALNUM "_-"};

	/* A directory may well be named after its project. */
	if (word[0] == '/')
		return 0;
	for (size_t i = 0; i < COUNT(alphabets); i++) {
		for (const char *at = word; *at; at += *at != '\0') {
			size_t length = strspn(at, alphabets[i]);
			const char *name = copy_bytes(search->rater->cx, at, length);

			NEED(name);
			/* As in -uproj-web and -u70000. */
			if (name[0] == '-' && strstr(name, USER_PREFIX))
				name = strstr(name, USER_PREFIX);
			else if (name[0] == '-')
				name += strspn(name, "-" LOWER UPPER);
			if (is_projects(search->rater, name))
				return rate_hole(
					search->rater, HOLE_PRIVILEGE,
					"%s is given %s, a project's user or group, and may "
					"hand it root's files or rights",
					search->program, name);
			at += length;
		}
	}
	return 0;
}

/* Without quotes and backslashes, and with %2f and its kin decoded. */
static const char *decoded(struct context *cx, const char *text)
{
	struct text plain = {.cx = cx};

	for (const char *at = text; *at; at++) {
		if (*at == '%' && strspn(at + 1, DIGITS "abcdefABCDEF") >= 2) {
			char byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);

			text_bytes(&plain, byte ? &byte : " ", 1);
			at += 2;
		} else if (!strchr("\\'\"", *at)) {
			text_bytes(&plain, at, 1);
		}
	}
	return text_end(&plain);
}

int search_literal(const struct rater *rater, const char *program, const char *text,
		   unsigned options)
{
	struct search search = {rater, program, options};
	struct words spellings = {0};
	struct words words = {0};

	TRY(words_add(rater->cx, &spellings, text));
	TRY(words_add_new(rater->cx, &spellings, decoded(rater->cx, text)));
	for (size_t i = 0; i < spellings.count; i++) {
		const char *spelling = spellings.items[i];
		const char *first_slash = strchr(spelling, '/');

		/* Whole, too, since a path may hold a separator; and cut only where a list would
		 * be. */
		if (first_slash && strpbrk(spelling, SEPARATORS)) {
			struct words pieces = {0};
			struct words watched = rater->rating->watched;

			TRY(words_add(rater->cx, &pieces, spelling));
			TRY(words_split(rater->cx, spelling, "=:,;'\"", &pieces));
			TRY(words_split(rater->cx, spelling, " \t\n", &pieces));
			/* These are guesses, and not worth watching on each call. */
			rater->rating->watched = (struct words){0};
			for (size_t j = 0; j < pieces.count; j++)
				TRY(search_path(&search, pieces.items[j]));
			rater->rating->watched = watched;
		}
		TRY(words_split(rater->cx, spelling, SEPARATORS, &words));
	}
	for (size_t i = 0; i < words.count; i++) {
		TRY(search_paths(&search, words.items[i]));
		TRY(search_names(&search, words.items[i]));
	}
	return 0;
}
