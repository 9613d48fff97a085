/* What every fuzz target needs. */
#pragma once

#include "base/json.h"
#include "base/secret.h"
#include "base/wire.h"

/* The first byte of an input is a parser's letter, and that parser gets the rest. */
struct parser {
	char letter;
	void (*check)(struct wire input, struct arena *arena);
};

/* Each target defines them with PARSERS(). */
extern const struct parser parsers[];
#define PARSERS(...) const struct parser parsers[] = {__VA_ARGS__, {0}}

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *condition, const char *file, int line);

/* Defines what is called in place of a function that meson.build names for the target. */
#define STAND_IN(type, function, ...)           \
	__typeof__(function) __wrap_##function; \
	type __wrap_##function(__VA_ARGS__)

/* A number below bound, from one byte. The digit 0 gives 0, so that seeds are readable. */
size_t take_choice(struct wire *input, size_t bound);
/* Up to len bytes. */
struct wire take_piece(struct wire *input, size_t len);
/* The bytes before the next newline, which is skipped. */
struct wire take_line(struct wire *input);

const char *text_of(struct wire bytes, struct arena *arena) NEVER_NULL;
struct wire bytes_of(const struct buffer *buffer);
bool same(struct wire first, struct wire second);
bool holds(struct wire bytes, const char *text);
bool is_json(struct wire bytes);

/* A path in a directory that lasts as long as the process. */
const char *scratch_path(const char *name, struct arena *arena);
void write_scratch(const char *path, struct wire bytes);
