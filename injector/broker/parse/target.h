/* The path and query of a request, in the one form that is both checked and sent. */
#pragma once

#include "base/buffer.h"

struct target {
	const char *path;  /* %XX is in capitals, and only where a letter or digit cannot stand */
	const char *loose; /* see path_loosen() */
	const char *query; /* as it came, without the "?"; NULL if there is none */
};

/* Refuses what could lead a server out of the path that was checked. */
int target_parse(const char *text, struct arena *arena, struct target *out, struct error *err);

/*
 * The path as the most forgiving server might read it: fully decoded, in lower case, without
 * ;parameters, and without doubled or final slashes.
 */
const char *path_loosen(const char *path, struct arena *arena);

/* Decodes each %XX in place, and returns the new length. */
size_t percent_decode(char *text, size_t len);
void percent_encode(struct buffer *out, const void *bytes, size_t len);
