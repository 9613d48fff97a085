/* Reads one escape: %2F, \/, \x2f, \u002f, a surrogate pair, or a terminal's change of colour. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { ESCAPE_BYTES_MAX = 4 };

/* raw_len bytes that stand for len bytes. A colour stands for none. */
struct escape {
	size_t raw_len, len;
	unsigned char bytes[ESCAPE_BYTES_MAX];
};

/*
 * A byte that begins no escape stands for itself. Returns false if only further text can tell,
 * unless `last` says that there is none. len is not 0.
 */
bool escape_read(const unsigned char *text, size_t len, bool last, struct escape *out);
