/* Growable bytes, wiped when they move or go. Whoever appends outside input bounds its size. */
#pragma once

#include "base/memory.h"

/* Starts as {0}. Unless it is NULL, bytes[len] is a NUL byte. */
struct buffer {
	char *bytes;
	size_t len;
	size_t capacity;
};

/* Leaves the buffer empty and ready for use. */
void buffer_cleanup(struct buffer *buffer);

/* Gives room for len more bytes; buffer_extend() then counts those that were written. */
char *buffer_reserve(struct buffer *buffer, size_t len) NEVER_NULL;
void buffer_extend(struct buffer *buffer, size_t len);

void buffer_append(struct buffer *buffer, const void *bytes, size_t len);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Drops the first len bytes. */
void buffer_consume(struct buffer *buffer, size_t len);

/* The contents as a string, also when there are none. */
static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->bytes ? buffer->bytes : "";
}
