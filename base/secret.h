/* Keys and secret values: between guard pages, kept from swap and dumps, wiped when freed. */
#pragma once

#include <stdalign.h>
#include <stdbool.h>

#include "base/memory.h"

enum { SECRET_MAX = 64 * 1024 };

struct secret {
	size_t len;
	bool in_cell;
	alignas(size_t) unsigned char bytes[]; /* followed by a NUL byte */
};

/* Starts libsodium, and shuts out core dumps and tracers. Call it before any secret is read. */
int secret_protect_process(struct error *err);

/* The bytes are zero. */
struct secret *secret_new(size_t len) NEVER_NULL;
struct secret *secret_from(const void *bytes, size_t len) NEVER_NULL;
struct secret *secret_random(size_t len) NEVER_NULL;
void secret_free(struct secret *secret);
DEFINE_CLEANUP(secret)

/* Reads fd to its end, refusing more than SECRET_MAX bytes with EFBIG. */
int secret_read(int fd, struct secret **out, struct error *err);

/* Writes size - 1 random hexadecimal digits and a NUL byte. */
void random_hex(char *out, size_t size);
