#include "useradm/snapshots/worker/listing.h"

#include <limits.h>
#include <sodium.h>
#include <sys/mman.h>
#include <time.h>

#include "lib/os/subid.h"
#include "useradm/snapshots/worker/parallel.h"

enum { MILLISECOND = 1000 * 1000, SECOND = 1000 * MILLISECOND };
enum { CACHE_VERSION = 1 };

/* The entries follow it, and then the paths. */
struct cache_header {
	uint32_t version;
	uint32_t entry_size;
	uint64_t count;
	uint64_t path_bytes;
	char commit[SHA256_DIGITS + 8];
};

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

struct stamp stamp_of(const struct stat *status)
{
	return (struct stamp){status->st_ino,
			      status->st_size,
			      nanoseconds(status->st_mtim),
			      nanoseconds(status->st_ctim),
			      status->st_mode,
			      subid_block(status->st_uid) ? status->st_uid : 0,
			      subid_block(status->st_gid) ? status->st_gid : 0};
}

/* Files get their times from the coarse clock. Some file systems round to two seconds. */
int64_t stamp_settles_in(struct stamp stamp)
{
	int64_t step = stamp.changed % SECOND ? MILLISECOND : (int64_t)2 * SECOND;
	struct timespec now = {0};

	(void)clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return stamp.changed + step - nanoseconds(now);
}

void digest_names(struct words names, struct entry *directory)
{
	unsigned char digest[crypto_generichash_BYTES_MIN];
	crypto_generichash_state state;

	(void)crypto_generichash_init(&state, NULL, 0, sizeof(digest));
	for (size_t i = 0; i < names.count; i++)
		(void)crypto_generichash_update(&state, (const unsigned char *)names.items[i],
						strlen(names.items[i]) + 1);
	(void)crypto_generichash_final(&state, digest, sizeof(digest));
	(void)sodium_bin2hex(directory->id, sizeof(directory->id), digest, sizeof(digest));
}

int listing_add(struct context *cx, struct listing *listing, const char *path, struct entry entry)
{
	NEED(path);
	entry.path = listing->paths.length;
	listing->paths.cx = cx;
	text_bytes(&listing->paths, path, strlen(path) + 1);
	NEED(!listing->paths.failed);
	NEED(listing->entries = grow(cx, listing->entries, listing->count, sizeof(entry)));
	listing->entries[listing->count++] = entry;
	return 0;
}

int listing_index(struct context *cx, struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		if (!listing->entries[i].is_watched)
			TRY(index_add(cx, &listing->by_path, path_of(listing, &listing->entries[i]),
				      i));
	return 0;
}

struct entry *listing_find(const struct listing *listing, const char *path)
{
	const size_t *found = index_find(&listing->by_path, path);

	return found ? &listing->entries[*found] : NULL;
}

static bool has_same_names(const char *path, const struct entry *entry)
{
	SCOPED_CONTEXT cx = {0};
	struct words names = {0};
	struct entry now;

	if (directory_list(&cx, AT_FDCWD, path, &names) < 0)
		return false;
	digest_names(names, &now);
	return same(now.id, entry->id);
}

static bool entry_holds(const char *path, const struct entry *entry, struct stamp now)
{
	if (entry->kind == ENTRY_OBJECTS ||
	    (entry->kind == ENTRY_IGNORED && !ends_with(path, "/.gitignore")))
		return (now.mode & S_IFMT) == (entry->stamp.mode & S_IFMT);
	if (!entry->is_unsteady && stamps_equal(now, entry->stamp))
		return true;
	/* Even `git status` changes the times of .git, by a lock file that comes and goes. */
	return is_directory(entry) && now.mode == entry->stamp.mode &&
	       owners_equal(now, entry->stamp) && has_same_names(path, entry);
}

/* Most of the cost is the kernel's walk along each path, so the last directory is kept open. */
bool listing_holds(const struct listing *listing, size_t first, size_t end)
{
	char open_path[PATH_MAX] = "";
	size_t open_length = 0;
	SCOPED_FD directory = -1;

	for (size_t i = first; i < end; i++) {
		const struct entry *entry = &listing->entries[i];
		const char *path = path_of(listing, entry);
		const char *name = basename(path);
		size_t length = (size_t)(name - path);
		struct stamp now = {0};
		struct stat status;

		if (length >= sizeof(open_path))
			return false;
		if (length != open_length || memcmp(path, open_path, length) != 0) {
			memcpy(open_path, path, length);
			open_path[open_length = length] = '\0';
			close_fd(&directory);
			directory = open(open_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		}
		if (directory >= 0 && fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			now = stamp_of(&status);
		if (!entry_holds(path, entry, now))
			return false;
	}
	return true;
}

static bool range_holds(const void *listing, size_t first, size_t end)
{
	return listing_holds(listing, first, end);
}

bool listing_is_current(const struct listing *listing)
{
	return in_parallel(listing->count, range_holds, listing);
}

static bool is_whole(const struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		if (listing->entries[i].path >= listing->paths.length ||
		    listing->entries[i].id[SHA256_DIGITS])
			return false;
	return listing->paths.length && !listing->paths.bytes[listing->paths.length - 1];
}

/* It stays mapped until we end. */
int cache_load(struct context *cx, const char *commit, struct listing *out)
{
	SCOPED_FD fd = commit ? open(STORE "/cache", O_RDONLY | O_CLOEXEC) : -1;
	struct stat status;

	*out = (struct listing){0};
	if (fd < 0 || fstat(fd, &status) < 0 ||
	    (size_t)status.st_size < sizeof(struct cache_header))
		return 0;

	size_t size = (size_t)status.st_size;
	struct cache_header *header = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);

	if (header == MAP_FAILED)
		return fail_errno(cx, "cannot read the list of saved files");
	if (header->version != CACHE_VERSION || header->entry_size != sizeof(struct entry) ||
	    header->count > size || header->path_bytes > size ||
	    sizeof(*header) + header->count * sizeof(struct entry) + header->path_bytes != size ||
	    strncmp(header->commit, commit, sizeof(header->commit)) != 0)
		return 0;

	struct listing listing = {.entries = (struct entry *)(header + 1), .count = header->count};

	listing.paths = (struct text){.bytes = (char *)(listing.entries + listing.count),
				      .length = header->path_bytes};
	if (!is_whole(&listing))
		return 0;
	*out = listing;
	return 1;
}

int cache_write(struct context *cx, const char *commit, const struct listing *listing)
{
	struct cache_header header = {CACHE_VERSION, sizeof(struct entry), listing->count,
				      listing->paths.length, ""};
	const struct content parts[] = {
		{(char *)&header, sizeof(header)},
		{(char *)listing->entries, listing->count * sizeof(struct entry)},
		{listing->paths.bytes, listing->paths.length},
	};
	SCOPED_FD fd = open(SCRATCH "/cache", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail_errno(cx, "cannot write the snapshot");
	memcpy(header.commit, commit, strnlen(commit, SHA256_DIGITS));
	for (size_t i = 0; i < COUNT(parts); i++)
		TRY(file_write_all(cx, fd, "the snapshot", parts[i]));
	return 0;
}
