/* Allocation that cannot fail: without memory the process ends, and its task with it. */
#pragma once

#include <stddef.h>

#include "base/cleanup.h"
#include "base/error.h"

#define NEVER_NULL __attribute__((returns_nonnull))

_Noreturn void out_of_memory(void);

void *xzalloc(size_t size) NEVER_NULL;
void *xreallocarray(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

/* free(), for memory that may have held a secret. */
void wipe_and_free(void *memory);

/* Owns allocations that end together, and wipes them then. Starts as {0}. */
struct arena {
	struct arena_block *newest;
};

void arena_cleanup(struct arena *arena);

/* The memory is zeroed. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) NEVER_NULL;
/* The copy is followed by a NUL byte. */
void *arena_copy(struct arena *arena, const void *bytes, size_t len) NEVER_NULL;
/* NULL stays NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) NEVER_NULL;

/* Adds a zeroed element to an array that only this macro has grown, and gives its address. */
#define ARENA_PUSH(arena, array, count) \
	((array) = arena_make_room(arena, array, count, sizeof *(array)), &(array)[(count)++])

/* Replaces an array, which may be const, with a copy that has more elements at its end. */
#define ARENA_EXTEND(arena, array, count, more, more_count)                  \
	((array) = arena_join(arena, array, (count) * sizeof *(array), more, \
			      (more_count) * sizeof *(array)),               \
	 (count) += (more_count))

void *arena_join(struct arena *arena, const void *first, size_t first_len, const void *second,
		 size_t second_len) NEVER_NULL;

/* For ARENA_PUSH. Keeps one zeroed element after the new one. */
void *arena_make_room(struct arena *arena, void *array, size_t count, size_t size) NEVER_NULL;
