/* Lists of strings that live in an arena, and small questions about strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

/* Starts as {0}. Unless it is NULL, items ends with a NULL, so it can serve as an argv. */
struct strings {
	const char **items;
	size_t count;
};

#define FOR_EACH_STRING(item, list)                                      \
	for (const char *item = NULL, *const *item##_at = (list)->items; \
	     item##_at && (item = *item##_at); item##_at++)

/* An empty list whose items are not NULL: as an option it is set, and allows nothing. */
struct strings strings_none(void);
/* Adds a copy of text. */
void strings_add(struct arena *arena, struct strings *list, const char *text);
bool strings_contain(const struct strings *list, const char *text);
void strings_sort(struct strings *list);
bool sorted_strings_contain(const struct strings *list, const char *text);
/* Whether text matches any of the shell patterns. */
bool strings_match(const struct strings *globs, const char *text);
struct strings strings_split(struct arena *arena, const char *text, const char *separators);
char *strings_join(struct arena *arena, const struct strings *list, const char *separator);

static inline bool equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text), suffix_len = strlen(suffix);
	return len >= suffix_len && equal(text + len - suffix_len, suffix);
}

/* Whether path is directory or lies under it. Both are absolute and normalised. */
bool path_is_within(const char *path, const char *directory);
