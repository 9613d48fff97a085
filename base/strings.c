#include "base/strings.h"

#include <fnmatch.h>

#include "base/buffer.h"

struct strings strings_none(void)
{
	static const char *nothing[1];
	return (struct strings){.items = nothing};
}

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
	*ARENA_PUSH(arena, list->items, list->count) = arena_strdup(arena, text);
}

bool strings_contain(const struct strings *list, const char *text)
{
	FOR_EACH_STRING (item, list)
		if (equal(item, text))
			return true;
	return false;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof *list->items, by_text);
}

bool sorted_strings_contain(const struct strings *list, const char *text)
{
	return list->count && bsearch(&text, list->items, list->count, sizeof text, by_text);
}

bool strings_match(const struct strings *globs, const char *text)
{
	FOR_EACH_STRING (glob, globs)
		if (fnmatch(glob, text, 0) == 0)
			return true;
	return false;
}

struct strings strings_split(struct arena *arena, const char *text, const char *separators)
{
	struct strings list = {0};

	while (*(text += strspn(text, separators))) {
		size_t len = strcspn(text, separators);
		*ARENA_PUSH(arena, list.items, list.count) = arena_copy(arena, text, len);
		text += len;
	}
	return list;
}

char *strings_join(struct arena *arena, const struct strings *list, const char *separator)
{
	AUTO(buffer) joined = {0};

	for (size_t i = 0; i < list->count; i++)
		buffer_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
	return arena_copy(arena, joined.bytes, joined.len);
}

bool path_is_within(const char *path, const char *directory)
{
	size_t len = equal(directory, "/") ? 0 : strlen(directory);
	return strncmp(path, directory, len) == 0 && (path[len] == '\0' || path[len] == '/');
}
