/* Deciding what each variable of an imported file becomes. Pure. */
#pragma once

#include "keystore/terms/binding.h"
#include "vault/support/dotenv.h"

/* The owner's corrections, as globs of names. */
struct import_choices {
	struct strings plain;
	struct strings raw;
};

struct imported {
	const char *name;
	const char *value;
	struct binding binding;
	const char *left_out; /* why it is not stored, or NULL */
};

/* The result points into the file, and may add to its warnings. */
struct imported import_plan(const char *name, struct dotenv *file,
			    const struct import_choices *choices, struct arena *arena);
