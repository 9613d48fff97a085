/* A layout names a struct's fields once, and serves both to write them and to read them. */
#pragma once

#include "base/options.h"
#include "base/wire.h"

struct span {
	const void *bytes;
	size_t len;
};

struct codec {
	struct buffer *out; /* NULL when reading */
	struct wire in;
	struct arena *arena;
};

typedef void codec_layout(struct codec *codec, void *fields);

void codec_write(codec_layout *layout, const void *fields, struct buffer *out);
/* Text and spans point into the input. False if the input does not fit the layout. */
bool codec_read(codec_layout *layout, struct span input, struct arena *arena, void *fields);

void codec_number(struct codec *codec, int64_t *number);
void codec_int(struct codec *codec, int *number);
void codec_flag(struct codec *codec, bool *flag);
void codec_amount(struct codec *codec, struct amount *amount);
void codec_text(struct codec *codec, const char **text);
void codec_optional_text(struct codec *codec, const char **text);
void codec_strings(struct codec *codec, struct strings *list);
void codec_span(struct codec *codec, struct span *span);
void codec_array(struct codec *codec, unsigned char *bytes, size_t len);
/* The number of items that follow. A count that the input cannot hold reads as 0. */
void codec_count(struct codec *codec, size_t *count);

/* For a record that is one int64_t. */
void number_layout(struct codec *codec, void *number);

/* The options that are set, as JSON text: a record stays readable when its table grows. */
const char *options_encode(const struct option_spec *table, const void *fields,
			   struct arena *arena);
int options_decode(const struct option_spec *table, const char *text, struct arena *arena,
		   void *fields, struct error *err);

static inline struct span buffer_span(const struct buffer *buffer)
{
	return (struct span){buffer_text(buffer), buffer->len};
}
