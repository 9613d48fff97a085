#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct arena_block {
	struct arena_block *older;
	max_align_t bytes[];
};

_Noreturn void out_of_memory(void)
{
	fputs("vault: out of memory\n", stderr);
	abort();
}

static void *present(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xzalloc(size_t size)
{
	return present(calloc(1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return present(reallocarray(memory, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return present(strdup(text));
}

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format,
							       va_list arguments)
{
	char *text = NULL;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = format_text(format, arguments);
	va_end(arguments);
	return text;
}

void wipe_and_free(void *memory)
{
	if (!memory)
		return;
	/* The volatile hides the requested size from FORTIFY, which rejects the usable one. */
	void *volatile whole = memory;
	explicit_bzero(whole, malloc_usable_size(memory));
	free(memory);
}

void arena_cleanup(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;
		arena->newest = block->older;
		wipe_and_free(block);
	}
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t total = 0;

	if (__builtin_mul_overflow(count, size, &total) ||
	    __builtin_add_overflow(total, sizeof(struct arena_block), &total))
		out_of_memory();
	struct arena_block *block = xzalloc(total);
	block->older = arena->newest;
	arena->newest = block;
	return block->bytes;
}

void *arena_join(struct arena *arena, const void *first, size_t first_len, const void *second,
		 size_t second_len)
{
	char *joined = arena_alloc(arena, first_len + second_len + 1, 1);

	if (first_len)
		memcpy(joined, first, first_len);
	if (second_len)
		memcpy(joined + first_len, second, second_len);
	return joined;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t len)
{
	return arena_join(arena, bytes, len, NULL, 0);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = format_text(format, arguments);
	va_end(arguments);
	char *copy = arena_copy(arena, text, strlen(text));
	wipe_and_free(text);
	return copy;
}

void *arena_make_room(struct arena *arena, void *array, size_t count, size_t size)
{
	/* Capacity doubles, so an array is full exactly when its count is 0 or a power of two. */
	if ((count & (count - 1)) != 0)
		return array;
	void *larger = arena_alloc(arena, 2 * count + 2, size);
	return count ? memcpy(larger, array, count * size) : larger;
}
