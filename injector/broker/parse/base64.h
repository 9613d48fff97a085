/* Standard base64, as in HTTP's Basic scheme and SSH's known hosts. */
#pragma once

#include <sodium.h>
#include <string.h>

#include "base/buffer.h"

static inline void base64_append(struct buffer *out, const void *bytes, size_t len)
{
	size_t size = sodium_base64_encoded_len(len, sodium_base64_VARIANT_ORIGINAL);

	sodium_bin2base64(buffer_reserve(out, size), size, bytes, len,
			  sodium_base64_VARIANT_ORIGINAL);
	buffer_extend(out, size - 1);
}

/* NULL unless it decodes to text. */
static inline char *base64_decode_text(const char *encoded, struct arena *arena)
{
	size_t size = strlen(encoded), len = 0;
	char *text = arena_alloc(arena, size + 1, 1);
	int result = sodium_base642bin((unsigned char *)text, size, encoded, size, NULL, &len, NULL,
				       sodium_base64_VARIANT_ORIGINAL);

	return result == 0 && strlen(text) == len ? text : NULL;
}
