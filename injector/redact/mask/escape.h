/* Reads one escape: %2F, \/, \x2f, \u002f, a surrogate pair, or a terminal's change of colour. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ESCAPE_BYTES_MAX = 4 };

/* raw_len bytes that stand for len bytes. A colour stands for none. */
struct escape {
	uint16_t raw_len, len;
	unsigned char bytes[ESCAPE_BYTES_MAX];
};

/* For escape_read() alone. */
struct escape escape_read_long(const unsigned char *text, size_t len, bool last);

/*
 * A byte that begins no escape stands for itself. raw_len is 0 if only further text can tell,
 * unless `last` says that there is none. len is not 0.
 */
static inline struct escape escape_read(const unsigned char *text, size_t len, bool last)
{
	enum { ITSELF = 1 };
	static const unsigned char backslashed[256] = {
		['b'] = '\b',           ['f'] = '\f',           ['n'] = '\n',
		['r'] = '\r',           ['t'] = '\t',           [' ' ... '/'] = ITSELF,
		[':' ... '@'] = ITSELF, ['[' ... '`'] = ITSELF, ['{' ... '~'] = ITSELF};
	const unsigned char meaning = text[0] == '\\' && len > 1 ? backslashed[text[1]] : 0;

	/* A prompt has one of these every few words. */
	if (meaning)
		return (struct escape){2, 1, {meaning == ITSELF ? text[1] : meaning}};
	return escape_read_long(text, len, last);
}
