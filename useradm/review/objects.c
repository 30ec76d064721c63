/* Objects enter the owner's repository from a directory apart, once they have been checked. git's
 * gc deletes such a directory if a kill leaves it. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/os/tree.h"
#include "lib/syntax/lfs.h"
#include "useradm/review/receive.h"
#include "useradm/snapshots/worker/protocol.h"

/* A pack's header and checksum. */
enum { LARGEST_EMPTY_PACK = 12 + SHA256_DIGITS / 2 };

static int make_parents(struct context *cx, const char *path)
{
	NEED(path);
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		const char *directory = copy_bytes(cx, path, (size_t)(slash - path));

		NEED(directory);
		if (access(directory, F_OK) < 0 && mkdir(directory, 0777) < 0 && errno != EEXIST)
			return fail_errno(cx, "cannot make %s", directory);
	}
	return 0;
}

static int copy_checked(struct context *cx, int file, const char *name, struct lfs_object object)
{
	unsigned char hash[crypto_hash_sha256_BYTES];
	crypto_hash_sha256_state state;
	char buffer[64 * KIB];

	crypto_hash_sha256_init(&state);
	for (size_t left = (size_t)object.size; left;) {
		ssize_t got =
			read(STDIN_FILENO, buffer, left < sizeof(buffer) ? left : sizeof(buffer));

		if (got <= 0)
			return fail(cx, EIO, "the LFS object %s is cut short", object.id);
		crypto_hash_sha256_update(&state, (unsigned char *)buffer, (size_t)got);
		TRY(file_write_all(cx, file, name, (struct content){buffer, (size_t)got}));
		left -= (size_t)got;
	}
	crypto_hash_sha256_final(&state, hash);

	const char *id = to_hex(cx, (char *)hash, sizeof(hash));

	NEED(id);
	if (!same(id, object.id))
		return fail(cx, EBADMSG, "the LFS object %s does not have that hash", object.id);
	return fchmod(file, 0644) < 0 || fsync(file) < 0 ? fail_errno(cx, "cannot write %s", name)
							 : 0;
}

static int store_lfs_object(struct context *cx, const char *store, struct lfs_object object)
{
	const char *path = lfs_stored_path(cx, store, object.id);
	char *draft = format(cx, "%s/tmp/useradm-XXXXXX", store);

	NEED(path && draft);
	if (access(path, F_OK) == 0)
		return lseek(STDIN_FILENO, object.size, SEEK_CUR) < 0
			       ? fail_errno(cx, "cannot seek")
			       : 0;
	TRY(make_parents(cx, draft));
	TRY(make_parents(cx, path));

	SCOPED_FD file = mkostemp(draft, O_CLOEXEC);

	if (file < 0)
		return fail_errno(cx, "cannot write in %s", store);

	int result = copy_checked(cx, file, draft, object);

	if (result == 0 && rename(draft, path) < 0)
		result = fail_errno(cx, "cannot make %s", path);
	if (result < 0)
		(void)unlink(draft);
	return result;
}

int lfs_receive(const struct receipt *receipt, json_t *objects)
{
	const char *store = repository_value(&receipt->repository, "lfs.storage");
	struct context *cx = receipt->cx;

	if (!store || store[0] != '/')
		NEED(store = format(cx, "%s/%s", receipt->repository.common_dir,
				    store && *store ? store : "lfs"));
	for (size_t i = 0; i < json_array_size(objects); i++) {
		const json_t *each = json_array_get(objects, i);
		struct lfs_object object = {
			document_text(each, "id"),
			.size = json_integer_value(json_object_get(each, "size"))};

		if (!is_lfs_id(object.id) || object.size < 0)
			return fail(cx, EBADMSG, "the list of LFS files is malformed");
		TRY(store_lfs_object(cx, store, object));
	}
	return 0;
}

static int run_apart(const struct receipt *receipt, const char *incoming, struct words arguments,
		     int input)
{
	struct context *cx = receipt->cx;
	struct content output;
	struct job job;

	TRY(owners_job(receipt, arguments, &job));
	if (incoming)
		TRY(words_add(cx, &job.environment,
			      format(cx, "GIT_OBJECT_DIRECTORY=%s", incoming)));
	job.input = JOB_FD(input);

	int status = git_run(&receipt->repository, job, &output);

	return status > 0 ? fail(cx, EIO, "git %s failed", arguments.items[0]) : status;
}

static int check_connected(const struct receipt *receipt, const char *incoming)
{
	struct text tips = {.cx = receipt->cx};

	for (size_t i = 0; i < receipt->ref_count; i++)
		text_format(&tips, "%s\n", receipt->refs[i].id);
	NEED(text_end(&tips));

	SCOPED_FD input = input_of(receipt->cx, content_of(tips.bytes));

	TRY(input);
	return run_apart(receipt, incoming,
			 WORDS("rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"),
			 input);
}

static int receive_through(const struct receipt *receipt, const char *incoming)
{
	const char *alternates = format(receipt->cx, "%s/info/alternates", incoming);
	const char *packs = format(receipt->cx, "%s/pack/", incoming);
	struct context *cx = receipt->cx;
	struct words names = {0};

	TRY(make_parents(cx, alternates));
	TRY(make_parents(cx, packs));

	SCOPED_FD file = open(alternates, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (file < 0)
		return fail_errno(cx, "cannot make %s", alternates);
	TRY(file_write_all(cx, file, alternates, content_of("..\n")));
	TRY(run_apart(receipt, incoming, WORDS("index-pack", "--stdin", (STRICT_BUT_FOR_OLD_SLIPS)),
		      STDIN_FILENO));
	TRY(check_connected(receipt, incoming));
	TRY(directory_list(cx, AT_FDCWD, packs, &names));
	/* The index sorts first and goes last: with it, git sees the pack. */
	for (size_t i = names.count; i > 0; i--) {
		const char *from = format(cx, "%s%s", packs, names.items[i - 1]);
		const char *to = format(cx, "%s/objects/pack/%s", receipt->repository.common_dir,
					names.items[i - 1]);

		NEED(from);
		TRY(make_parents(cx, to));
		if (access(to, F_OK) < 0 && rename(from, to) < 0)
			return fail_errno(cx, "cannot make %s", to);
	}
	return 0;
}

int pack_receive(const struct receipt *receipt)
{
	const struct repository *repository = &receipt->repository;
	struct context *cx = receipt->cx;
	char *incoming = format(cx, "%s/objects/tmp_objdir-useradm-XXXXXX", repository->common_dir);
	const char *shallow = format(cx, "%s/shallow", repository->common_dir);
	SCOPED_CONTEXT cleanup = {0};
	struct stat status;

	NEED(incoming && shallow);
	if (fstat(STDIN_FILENO, &status) < 0)
		return fail_errno(cx, "cannot read the pack");
	if (status.st_size - lseek(STDIN_FILENO, 0, SEEK_CUR) <= LARGEST_EMPTY_PACK)
		return check_connected(receipt, NULL);
	if (!mkdtemp(incoming))
		return fail_errno(cx, "cannot write in %s", repository->common_dir);

	int result = receive_through(receipt, incoming);

	(void)!tree_delete_path(&cleanup, incoming);
	if (result < 0 && access(shallow, F_OK) == 0 && !strstr(cx->error, "space"))
		return fail(cx, -result,
			    "%s; your history is shallow, and 'git fetch --unshallow' may help",
			    cx->error);
	return result;
}
