#include "injector/sandbox/git_index.h"

#include <limits.h>
#include <sha1.h>
#include <sodium.h>

#include "injector/sandbox/paths.h"

enum { CONTENT_MAX = 64 * 1024, INDEX_MAX = 256 << 20 };

/* The index is sorted, so dotfiles at the top of a repository are near its start. */
enum { INDEX_START = 256 * 1024 };

/* An entry has its hash, then 16 bits of flags, perhaps 16 more, and its name. */
enum { FLAGS_NAME_LENGTH = 0xfff, FLAG_EXTENDED = 0x4000, HASH_AND_NAME_MAX = 64 + PATH_MAX };

/* Byte 7 of the index. From this version on, a name leaves out what it shares with the last. */
enum { VERSION_AT = 7, VERSION_WITH_SHORT_NAMES = 4 };

struct wanted {
	const char *name;
	bool may_be_shortened;
	/* Of the content, in each of git's object formats. */
	unsigned char sha1[SHA1_DIGEST_LENGTH];
	unsigned char sha256[crypto_hash_sha256_BYTES];
};

static bool hash_content(const char *path, struct wanted *out)
{
	AUTO(buffer) content = {0}, blob = {0};
	SHA1_CTX state;

	if (read_without_links(path, CONTENT_MAX, &content) < 0)
		return false;
	buffer_printf(&blob, "blob %zu%c", content.len, '\0');
	buffer_append(&blob, buffer_text(&content), content.len);
	SHA1Init(&state);
	SHA1Update(&state, (const void *)blob.bytes, blob.len);
	SHA1Final(out->sha1, &state);
	crypto_hash_sha256(out->sha256, (const void *)blob.bytes, blob.len);
	return true;
}

/* rest is what follows a hash. */
static bool names_wanted(const unsigned char *rest, size_t len, const struct wanted *wanted)
{
	const unsigned flags = len < 2 ? 0 : (unsigned)rest[0] << 8 | rest[1];
	size_t at = flags & FLAG_EXTENDED ? 4 : 2;

	if ((flags & FLAGS_NAME_LENGTH) != strlen(wanted->name))
		return false;
	/* A number comes first, whose last byte lacks the top bit. */
	while (wanted->may_be_shortened && at < len && rest[at++] & 0x80)
		continue;
	return at < len && memchr(rest + at, '\0', len - at) &&
	       ends_with(wanted->name, (const char *)rest + at);
}

static bool holds_entry(const unsigned char *block, size_t len, const unsigned char *hash,
			size_t hash_len, const struct wanted *wanted)
{
	const unsigned char *end = block + len;

	while ((block = memmem(block, (size_t)(end - block), hash, hash_len))) {
		block += hash_len;
		if (names_wanted(block, (size_t)(end - block), wanted))
			return true;
	}
	return false;
}

/* Looking for the hash is faster than going from entry to entry. */
static bool find_entry(int index, off_t start, off_t end, const struct wanted *wanted, off_t *out)
{
	unsigned char block[64 * 1024];

	for (off_t at = start; at < end; at += sizeof block - HASH_AND_NAME_MAX) {
		const ssize_t got = pread(index, block, sizeof block, at);
		if (got <= 0)
			break;
		if (holds_entry(block, (size_t)got, wanted->sha1, sizeof wanted->sha1, wanted) ||
		    holds_entry(block, (size_t)got, wanted->sha256, sizeof wanted->sha256,
				wanted)) {
			*out = at;
			return true;
		}
	}
	return false;
}

/* The top of the nearest repository above the path, or NULL. */
static const char *repository_of(struct arena *arena, const char *path)
{
	while (!equal(path, "/")) {
		path = path_parent(arena, path);
		if (lstat(path_join(arena, path, ".git"), &(struct stat){0}) == 0)
			return path;
	}
	return NULL;
}

/* That of a linked worktree or a submodule lies where its .git file points. */
static const char *index_of(struct arena *arena, const char *top)
{
	const char *git = path_join(arena, top, ".git");
	const char *elsewhere = path_named_in(arena, git, "gitdir: ");

	return path_join(arena, elsewhere ? elsewhere : git, "index");
}

bool git_tracks_content(const char *path, off_t *last_find)
{
	AUTO(arena) arena = {0};
	const char *top = repository_of(&arena, path);
	unsigned char version = 0;

	if (!top)
		return false;
	AUTO_FD index = open_without_links(AT_FDCWD, index_of(&arena, top),
					   O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct wanted wanted = {.name = path + strlen(top) + !equal(top, "/")};
	if (pread(index, &version, 1, VERSION_AT) != 1 || !hash_content(path, &wanted))
		return false;
	wanted.may_be_shortened = version >= VERSION_WITH_SHORT_NAMES;
	if (!strchr(wanted.name, '/'))
		return find_entry(index, 0, INDEX_START, &wanted, last_find);
	return find_entry(index, *last_find, INDEX_MAX, &wanted, last_find) ||
	       find_entry(index, 0, *last_find, &wanted, last_find);
}
