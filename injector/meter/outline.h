/*
 * A request's JSON without its bulk. The meter needs a prompt's structure and size, not its text,
 * so long strings are never decoded, and what is forwarded keeps the client's own bytes.
 */
#pragma once

#include "base/json.h"

enum { OUTLINE_TEXT_MAX = 160, OUTLINE_VALUES_MAX = 500000 };

struct span {
	const char *start;
	const char *end;
};

/*
 * Parses an object, refusing repeated keys. Every number is a real. A string of more than
 * OUTLINE_TEXT_MAX bytes is replaced by one that begins the same and notes its size. Returns
 * about how many values there are.
 */
int outline_parse(struct span text, json_t **out, struct error *err);

/* The bytes that a value of an outline takes as compact JSON, and never more for a string. */
int64_t outline_size(const json_t *value);

/*
 * Appends an object that outline_parse() accepted, with the patch merged in as in RFC 7386.
 * The patch is used up.
 */
void outline_patch(struct span object, json_t *patch, struct buffer *out);
