/* Finds secrets, in every known encoding, in streams of bytes, and writes [vault:NAME] instead. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Shorter values would match ordinary text, so they are not masked. */
enum { MASK_MIN_LENGTH = 6 };

struct masker;

/* Costs next to nothing until a stream has bytes to search. */
struct masker *masker_new(void) NEVER_NULL;
void masker_free(struct masker *masker);
DEFINE_CLEANUP(masker)

/* Copies both. It may be called while streams are open, which then mask this value too. */
void masker_add(struct masker *masker, const char *name, const void *value, size_t len);

struct mask_stream;

/* The masker outlives its streams. */
struct mask_stream *mask_stream_new(struct masker *masker) NEVER_NULL;
void mask_stream_free(struct mask_stream *stream);
DEFINE_CLEANUP(mask_stream)

/* Appends the masked bytes to out, holding back only an end that may begin a secret. */
void mask_stream_write(struct mask_stream *stream, const void *bytes, size_t len,
		       struct buffer *out);
/* Appends what was held back. */
void mask_stream_finish(struct mask_stream *stream, struct buffer *out);
size_t mask_stream_replacements(const struct mask_stream *stream);
bool mask_stream_is_holding(const struct mask_stream *stream);

/*
 * For a writer that has paused: appends what is held if somebody may be waiting for it and it
 * gives away next to nothing. That is up to three bytes that end a line and, on a screen, any
 * three bytes or what the user has typed. The rest of a secret that follows is still masked.
 * typed is NULL unless the stream goes to a screen.
 */
void mask_stream_release(struct mask_stream *stream, const struct buffer *typed,
			 struct buffer *out);

/* Whether masking the whole text would change it. It makes no copy. */
bool masker_finds(struct masker *masker, const void *bytes, size_t len);
/* Masks a whole text. Returns the number of replacements. */
size_t masker_apply(struct masker *masker, const void *bytes, size_t len, struct buffer *out);
/* The same for valid JSON, which stays valid: a number that is a secret becomes a string. */
size_t masker_apply_json(struct masker *masker, const char *json, size_t len, struct buffer *out);
