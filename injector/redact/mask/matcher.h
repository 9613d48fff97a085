/* Finds any of a set of byte strings in a stream, in time linear in the stream's length. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct pattern {
	const unsigned char *bytes;
	size_t len;
	const char *name;
};

struct matcher;

struct matcher *matcher_new(void) NEVER_NULL;
void matcher_free(struct matcher *matcher);

/* Copies neither bytes nor name. A pattern under MASK_MIN_LENGTH is ignored. */
void matcher_add(struct matcher *matcher, const char *name, const void *bytes, size_t len);

/* The length of the shortest pattern if all are ASCII, and otherwise 0. */
size_t matcher_ascii_minimum(const struct matcher *matcher);

/* Where the search of one stream stands. Starts as {0}, and survives matcher_add(). */
struct search {
	uint64_t position;    /* bytes searched so far */
	size_t begun;         /* the longest end of them that a pattern would continue */
	struct pattern hoped; /* one such pattern */
	uint32_t node;
	size_t edition;
};

/* Gets the longest pattern that ends just before each position where any does, in order. */
typedef void match_handler(void *context, const struct pattern *pattern, uint64_t end);

void matcher_search(struct matcher *matcher, struct search *search, const void *bytes, size_t len,
		    match_handler *found, void *context);
