/* Undoes a Content-Encoding, a bounded piece at a time. */
#pragma once

#include "injector/broker/parse/http.h"

struct decoder;

/* *out is NULL if the body is not encoded. Fails for any encoding but gzip, deflate and zstd. */
int decoder_open(const struct http_head *head, struct decoder **out, struct error *err);
void decoder_free(struct decoder *decoder);
DEFINE_CLEANUP(decoder)

/* Takes from *input and appends up to 64 KiB. Returns 0 once it needs more input, else 1. */
int decoder_run(struct decoder *decoder, struct wire *input, struct buffer *out, struct error *err);

/* Fails if the input stopped in the middle. */
int decoder_finish(const struct decoder *decoder, struct error *err);
