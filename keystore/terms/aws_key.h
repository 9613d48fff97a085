/* An AWS key is a pair that is stored as one value. Pure. */
#pragma once

#include "base/memory.h"

struct aws_key {
	const char *id;
	const char *secret;
	const char *token; /* NULL unless it is a session's */
};

/* Takes "ID:SECRET", "ID:SECRET:SESSION_TOKEN", or the JSON that the aws command prints. */
int aws_key_parse(const char *text, struct arena *arena, struct aws_key *out, struct error *err);

/* The form with colons. */
const char *aws_key_format(const struct aws_key *key, struct arena *arena);
