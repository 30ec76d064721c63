/* /usr/libexec/useradm/reviewer: all of `diff` and `take` that reads what a project wrote.
 *
 * Usage: reviewer STEP KEY=VALUE..., with the commits that the owner has on standard input.
 * useradm starts it in a view of its own (useradm/snapshots/confine.c). It is not setuid.
 */
#include <signal.h>
#include <sodium.h>

#include "useradm/review/worker/review.h"

#define EMPTY_SHA1_TREE "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
#define EMPTY_SHA256_TREE "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"

static const struct {
	const char *name;
	int (*run)(struct review *review);
} steps[] = {
	{"show", review_show},
	{"count", review_count},
	{"export", review_export},
	{"untaken", review_untaken},
};

static int borrow_store(struct review *review)
{
	struct context *cx = review->cx;
	size_t digits = store_digits();
	struct words shallow = {0};

	review->empty_tree = digits == SHA256_DIGITS ? EMPTY_SHA256_TREE : EMPTY_SHA1_TREE;
	TRY(repository_create(cx, SCRATCH_REPOSITORY, digits));
	TRY(read_lines(cx, STORE "/shallow", &shallow));
	if (shallow.count)
		TRY(write_file(cx, SCRATCH_REPOSITORY "/shallow", as_lines(cx, shallow)));
	return write_file(cx, SCRATCH_REPOSITORY "/objects/info/alternates",
			  content_of(STORE "/objects\n"));
}

/* Objects that the store has not checked serve for a count, and for nothing that is taken. */
static int borrow_unstored(struct context *cx)
{
	SCOPED_FD pack = open(UNSTORED "/pack", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (pack < 0)
		return errno == ENOENT ? 0 : fail_errno(cx, "cannot open the pack");
	return git_stream(cx, IN_SCRATCH, WORDS("index-pack", "--stdin"), pack, -1);
}

static int read_part(struct review *review, const char *commit, const char *name,
		     struct content *out)
{
	return object_read(review, review->cx, format(review->cx, "%s:%s", commit, name), out);
}

static int load_state(struct review *review, const char *key, struct state_of_work *out)
{
	const char *commit = words_value(review->settings, key);
	struct content damage, refs, trees;

	if (!commit)
		return 0;
	TRY(read_part(review, commit, "damage", &damage));
	if (damage.length && out == &review->base)
		return 0;
	if (damage.length)
		return fail(review->cx, EBADMSG,
			    "git cannot vouch for the repository in that snapshot (%.300s); repair "
			    "it in the project, or go back with: sudo useradm undo %s",
			    damage.bytes, review->project);
	TRY(read_part(review, commit, "refs", &refs));
	TRY(read_part(review, commit, "work-trees", &trees));
	out->commit = commit;
	return contents_parse(review->cx, refs, trees, &out->contents);
}

static int load(struct review *review)
{
	struct context *cx = review->cx;
	struct content known;

	TRY(file_read_fd(cx, STDIN_FILENO, "the owner's commits", (size_t)256 * MIB, &known));
	TRY(words_split(cx, known.bytes, "\n", &review->known));
	TRY(borrow_store(review));
	if (words_value(review->settings, "unstored"))
		TRY(borrow_unstored(cx));
	TRY(load_state(review, "present", &review->present));
	TRY(load_state(review, "base", &review->base));
	TRY(load_state(review, "since", &review->since));
	if (!review->since.commit)
		review->since = review->base;

	const struct saved_tree *first = tree_find(&review->base, NULL);

	review->is_plain = first && !first->head && !first->branch;
	return 0;
}

static int dispatch(struct review *review)
{
	struct words argv = review->settings;
	const char *limit = words_value(argv, "seconds");
	int64_t seconds = 0;

	review->project = words_value(argv, "project");
	review->snapshot = words_value(argv, "snapshot");
	review->is_full = words_value(argv, "full");

	bool is_sound = argv.count > 1 && geteuid() != 0 && review->project && review->snapshot &&
			limit && parse_number(limit, &seconds);

	if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || sodium_init() < 0)
		return fail(review->cx, EIO, "cannot start");
	for (size_t i = 0; is_sound && i < COUNT(steps); i++) {
		if (!same(argv.items[1], steps[i].name))
			continue;
		alarm((unsigned)seconds);
		TRY(load(review));
		return steps[i].run(review);
	}
	return fail(review->cx, EINVAL, "this program is useradm's own; see 'useradm help diff'");
}

int main(int argc, char *argv[])
{
	SCOPED_CONTEXT cx = {0};
	struct review review = {.cx = &cx, .settings = words_view(argv)};
	int result = dispatch(&review);

	(void)argc;
	dialog_abandon(&review.sizes);
	dialog_abandon(&review.contents);
	if (result >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		result = fail_errno(&cx, "cannot write the result");
	if (result < 0)
		print_failure(&cx);
	return result < 0;
}
