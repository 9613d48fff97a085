/* jansson, set up to wipe what it frees. Use json_auto_t for scope-bound values. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/strings.h"

/* Call it before any other use of jansson. Allocation then cannot fail. */
void json_setup(void);

/* Refuses duplicate keys. The message gives the line and column, never the content. */
int json_parse(const void *bytes, size_t len, json_t **out, struct error *err);
/* Why jansson refused a text. Its own message would quote some. */
const char *json_fault(const json_error_t *problem);

/* Appends the compact form. */
void json_append(struct buffer *out, const json_t *value);

/* A string, or null for NULL. Text that is not UTF-8 is escaped. */
json_t *json_text(const char *text);
json_t *json_strings(const struct strings *list);
/* Money, as a number of dollars. */
json_t *json_dollars(int64_t amount);

/* The member if it is a string, else NULL. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}
