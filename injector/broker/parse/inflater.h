/* Undoes a Content-Encoding, a bounded piece at a time. */
#pragma once

#include "injector/broker/parse/http.h"

struct inflater;

/* *out is NULL if the body is not encoded. Fails for any encoding but gzip, deflate and zstd. */
int inflater_open(const struct http_head *head, struct inflater **out, struct error *err);
void inflater_free(struct inflater *inflater);
DEFINE_CLEANUP(inflater)

/* Takes from *input and appends up to 64 KiB. Returns 0 once it needs more input, else 1. */
int inflater_run(struct inflater *inflater, struct wire *input, struct buffer *out,
		 struct error *err);

/* Fails if the input stopped in the middle. */
int inflater_finish(const struct inflater *inflater, struct error *err);
