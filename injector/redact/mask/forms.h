/* The patterns that stand for one secret: its secret parts, and their encodings. */
#pragma once

#include "injector/redact/mask/matcher.h"

struct forms {
	struct matcher *matcher;
	struct arena *arena; /* owns the patterns' bytes */
	const char *name;
};

/* Adds the whole value, and whatever in it is a secret by itself. The value is in the arena. */
void forms_add_secret(const struct forms *forms, const char *value, size_t len);

/* Adds text that is in the arena: as it is, and with the escapes that a second layer hides. */
void forms_add_text(const struct forms *forms, const char *text, size_t len);
/* Adds base64 and hex. */
void forms_add_encoded(const struct forms *forms, const char *bytes, size_t len);
