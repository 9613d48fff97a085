/*
 * What an earlier search kept of each directory of a tree. An entry counts only while the
 * directory's change time stands, which no task can set. Any failure just costs time.
 */
#pragma once

#include <sys/stat.h>

#include "base/wire.h"

/* The caller's own bytes, valid until the cache's cleanup. */
struct kept_names {
	const char *bytes;
	size_t len;
};

struct cached_listings {
	struct cached_listing *items;
	size_t count;
};

/* Starts as {0}. */
struct listing_cache {
	const char *path;
	int64_t settled_before;
	struct buffer file;
	struct cached_listings known; /* sorted */
	struct cached_listings met;
	size_t work_to_spare; /* by saving, in entries */
	struct arena arena;
};

void listing_cache_load(struct listing_cache *cache, const char *state, const char *tree);
void listing_cache_cleanup(struct listing_cache *cache);

bool listing_cache_find(struct listing_cache *cache, const struct stat *directory,
			struct kept_names *out);
/* directory is its status from before it was read, and entries is how many it held. */
struct kept_names listing_cache_add(struct listing_cache *cache, const struct stat *directory,
				    const struct buffer *names, size_t entries);

/* Keeps what was found or added, if that will spare the next search more than it costs. */
void listing_cache_save(struct listing_cache *cache);
