/* Fields for messages and records: 64-bit little-endian numbers and length-prefixed bytes. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/strings.h"

void wire_put_number(struct buffer *out, int64_t number);
void wire_put_bytes(struct buffer *out, const void *bytes, size_t len);
/* text may be NULL. */
void wire_put_text(struct buffer *out, const char *text);
void wire_put_strings(struct buffer *out, const struct strings *list);

/*
 * Reads untrusted bytes. A field that does not fit sets malformed and reads as 0 or "", so a
 * caller takes every field and then asks wire_ended() once. Results point into the input.
 */
struct wire {
	const char *next;
	size_t left;
	bool malformed;
};

int64_t wire_number(struct wire *in);
const void *wire_bytes(struct wire *in, size_t *len) NEVER_NULL;
/* A NULL counts as malformed. */
const char *wire_text(struct wire *in) NEVER_NULL;
const char *wire_optional_text(struct wire *in);
/* Copies into the arena. */
struct strings wire_strings(struct wire *in, struct arena *arena);

static inline struct wire wire_of(const void *bytes, size_t len)
{
	return (struct wire){.next = bytes, .left = len};
}

/* Whether every field was sound and nothing is left over. */
static inline bool wire_ended(const struct wire *in)
{
	return !in->malformed && in->left == 0;
}
