/*
 * Reads a stream the way its reader would: percent and backslash escapes are undone, and colours
 * and the line breaks of wrapped base64 or hex are left out. Encoders differ in what they escape,
 * so undoing that finds more than any list of escaped forms could.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "injector/redact/mask/queue.h"

/* Positions in a stream, from start up to but not including end. */
struct span {
	uint64_t start, end;
};

/* Starts as {0}. */
struct decoder {
	uint64_t raw_position, decoded_position;
	struct buffer decoded; /* the latest text, after a little of what came before */
	struct queue escapes;
	uint64_t gap_position; /* the decoded position at which bytes were last left out */
	size_t gap_len;
	bool gap_has_break;
};

void decoder_cleanup(struct decoder *decoder);

/*
 * Decodes the bytes that follow raw_position, and advances both positions. Stops before an escape
 * that may be incomplete, unless the stream ends here. The text lasts until the next call.
 */
const char *decoder_run(struct decoder *decoder, const void *bytes, size_t len, bool last);

/* The raw bytes that gave a decoded byte. */
struct span decoder_source(const struct decoder *decoder, uint64_t decoded_position);
/* The whole escape that a raw byte is part of, or else that byte. */
struct span decoder_unit(const struct decoder *decoder, uint64_t raw_position);

/* Promises that nothing before this raw position will be asked about. */
void decoder_forget(struct decoder *decoder, uint64_t raw_position);
