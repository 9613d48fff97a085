/* Reading .env files and flat JSON. Nothing is expanded or run. Pure. */
#pragma once

#include "base/json.h"

/* Whose reading to follow where they differ. With DIALECT_UNKNOWN such a line is refused. */
enum dialect { DIALECT_UNKNOWN, DIALECT_NODE, DIALECT_PYTHON };

/* Starts as {0}. */
struct dotenv {
	json_t *values; /* name to text, in the file's order */
	struct strings warnings;
};

void dotenv_cleanup(struct dotenv *file);

/* An error gives the line's number and none of its text, since even a name may be key material. */
int dotenv_parse(const struct buffer *text, enum dialect dialect, struct arena *arena,
		 struct dotenv *out, struct error *err);
