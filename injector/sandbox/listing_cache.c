#include "injector/sandbox/listing_cache.h"

#include <sodium.h>
#include <sys/param.h>

#include "base/io.h"
#include "base/units.h"
#include "injector/sandbox/paths.h"

/* File systems round times, FAT to 2 s, so a newer time could stay through another change. */
#define SETTLING_TIME (3 * SECOND)

enum { FILE_MAX = 128 << 20, WORK_OF_OPENING = 16, WORK_OF_SAVING = 512 };

/* The file ends in a checksum, since it is written in place. Another key drops all old files. */
static const unsigned char checksum_key[crypto_shorthash_KEYBYTES] = "listings 1";

struct stamp {
	uint64_t inode, device;
	struct timespec changed, modified;
};

struct cached_listing {
	struct stamp stamp;
	struct kept_names names;
};

static struct stamp stamp_of(const struct stat *directory)
{
	return (struct stamp){directory->st_ino, directory->st_dev, directory->st_ctim,
			      directory->st_mtim};
}

static int compare_listings(const void *first, const void *second)
{
	return memcmp(first, second, sizeof(struct stamp));
}

static void add(struct listing_cache *cache, struct cached_listings *list,
		struct cached_listing listing)
{
	*ARENA_PUSH(&cache->arena, list->items, list->count) = listing;
}

static void take_file(struct listing_cache *cache)
{
	unsigned char checksum[crypto_shorthash_BYTES];
	struct cached_listing listing;

	if (cache->file.len < sizeof checksum)
		return;
	struct wire in = wire_of(cache->file.bytes, cache->file.len - sizeof checksum);
	crypto_shorthash(checksum, (const void *)in.next, in.left, checksum_key);
	if (memcmp(checksum, in.next + in.left, sizeof checksum) != 0)
		return;
	while (in.left > 0) {
		size_t stamp_len = 0;
		const void *stamp = wire_bytes(&in, &stamp_len);
		listing.names.bytes = wire_bytes(&in, &listing.names.len);
		if (in.malformed || stamp_len != sizeof listing.stamp)
			return;
		memcpy(&listing.stamp, stamp, stamp_len);
		add(cache, &cache->known, listing);
	}
}

/* Trees share 256 files, so that no task can make them pile up. */
void listing_cache_load(struct listing_cache *cache, const char *state, const char *tree)
{
	unsigned char hash[crypto_shorthash_BYTES];
	struct error ignored;

	crypto_shorthash(hash, (const void *)tree, strlen(tree), checksum_key);
	cache->path = arena_printf(&cache->arena, "%s/listings/%02x", state, hash[0]);
	cache->settled_before = (clock_now() - SETTLING_TIME) / SECOND;
	if (read_file(cache->path, FILE_MAX, &cache->file, &ignored) == 0)
		take_file(cache);
}

void listing_cache_cleanup(struct listing_cache *cache)
{
	buffer_cleanup(&cache->file);
	arena_cleanup(&cache->arena);
}

bool listing_cache_find(struct listing_cache *cache, const struct stat *directory,
			struct kept_names *out)
{
	const struct stamp stamp = stamp_of(directory);
	const struct cached_listing *known =
		cache->known.count ? bsearch(&stamp, cache->known.items, cache->known.count,
					     sizeof *known, compare_listings)
				   : NULL;

	if (!known)
		return false;
	add(cache, &cache->met, *known);
	*out = known->names;
	return true;
}

struct kept_names listing_cache_add(struct listing_cache *cache, const struct stat *directory,
				    const struct buffer *names, size_t entries)
{
	const struct kept_names kept = {arena_copy(&cache->arena, buffer_text(names), names->len),
					names->len};

	if (MAX(directory->st_ctime, directory->st_mtime) < cache->settled_before) {
		add(cache, &cache->met, (struct cached_listing){stamp_of(directory), kept});
		cache->work_to_spare += WORK_OF_OPENING + entries;
	}
	return kept;
}

void listing_cache_save(struct listing_cache *cache)
{
	const struct cached_listings *met = &cache->met;
	unsigned char checksum[crypto_shorthash_BYTES];
	AUTO(buffer) out = {0};
	struct error ignored;

	if (cache->work_to_spare < WORK_OF_SAVING)
		return;
	qsort(met->items, met->count, sizeof *met->items, compare_listings);
	for (size_t i = 0; i < met->count; i++) {
		wire_put_bytes(&out, &met->items[i].stamp, sizeof(struct stamp));
		wire_put_bytes(&out, met->items[i].names.bytes, met->items[i].names.len);
	}
	crypto_shorthash(checksum, (const void *)out.bytes, out.len, checksum_key);
	buffer_append(&out, checksum, sizeof checksum);
	make_directories(path_parent(&cache->arena, cache->path), 0700, &ignored);
	AUTO_FD file = open(cache->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (file >= 0)
		write_all(file, out.bytes, out.len);
}
