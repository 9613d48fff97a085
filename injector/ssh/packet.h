/* Messages of the SSH agent protocol: a length, a type and fields. Numbers are big-endian. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/wire.h"

enum { PACKET_MAX = 32 * 1024 };

enum packet_type {
	PACKET_FAILURE = 5,
	PACKET_SUCCESS = 6,
	PACKET_LIST_KEYS = 11,
	PACKET_KEYS = 12,
	PACKET_SIGN = 13,
	PACKET_EXTENSION = 27,
};

/* How many more bytes the packet needs; 0 once it is whole, and -1 if its length is absurd. */
ssize_t packet_missing(const struct buffer *packet);

/* Both take a whole packet. */
int packet_type(const struct buffer *packet);
struct wire packet_fields(const struct buffer *packet);

/* A field that does not fit sets malformed, and reads as 0 or empty. */
uint32_t packet_number(struct wire *fields);
struct wire packet_string(struct wire *fields);

/* Replaces the packet. fields may be NULL. */
void packet_make(struct buffer *packet, enum packet_type type, const struct buffer *fields);
