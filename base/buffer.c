#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 128 };

void buffer_cleanup(struct buffer *buffer)
{
	wipe_and_free(buffer->bytes);
	*buffer = (struct buffer){0};
}

char *buffer_reserve(struct buffer *buffer, size_t len)
{
	if (len > SIZE_MAX / 4 - buffer->len)
		out_of_memory();
	if (!buffer->bytes || buffer->len + len >= buffer->capacity) {
		/* Not realloc(): it would leave the old bytes behind. */
		size_t capacity = 2 * buffer->len + len + FIRST_CAPACITY;
		char *larger = xreallocarray(NULL, capacity, 1);
		memcpy(larger, buffer_text(buffer), buffer->len + 1);
		wipe_and_free(buffer->bytes);
		buffer->bytes = larger;
		buffer->capacity = capacity;
	}
	return buffer->bytes + buffer->len;
}

void buffer_extend(struct buffer *buffer, size_t len)
{
	buffer->len += len;
	buffer->bytes[buffer->len] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t len)
{
	if (len == 0)
		return;
	memcpy(buffer_reserve(buffer, len), bytes, len);
	buffer_extend(buffer, len);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t wanted = 0;;) {
		char *end = buffer_reserve(buffer, wanted);
		size_t room = buffer->capacity - buffer->len;
		va_list arguments;

		va_start(arguments, format);
		wanted = (size_t)vsnprintf(end, room, format, arguments);
		va_end(arguments);
		if (wanted < room) {
			buffer_extend(buffer, wanted);
			return;
		}
		*end = '\0';
	}
}

void buffer_consume(struct buffer *buffer, size_t len)
{
	if (len == 0)
		return;
	buffer->len -= len;
	memmove(buffer->bytes, buffer->bytes + len, buffer->len + 1);
}
