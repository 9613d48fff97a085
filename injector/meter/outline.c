#include "injector/meter/outline.h"

#include <ctype.h>

/* The quote that closes the string at text.start, or text.end. */
static const char *closing_quote(struct span text)
{
	for (const char *at = text.start + 1; (at = memchr(at, '"', (size_t)(text.end - at)));
	     at++) {
		size_t backslashes = 0;
		while (*(at - 1 - backslashes) == '\\')
			backslashes++;
		if (backslashes % 2 == 0)
			return at;
	}
	return text.end;
}

/* Longer than any string that is kept whole, so a request cannot pass one off as another. */
static void append_abbreviation(struct buffer *out, const char *text, size_t len)
{
	int plain = 0;

	while (plain < OUTLINE_TEXT_MAX && isprint((unsigned char)text[plain]) &&
	       text[plain] != '\\')
		plain++;
	buffer_printf(out, "%-*.*s%zu", OUTLINE_TEXT_MAX, plain, text, len);
}

/* Returns how many values it saw. */
static int abbreviate(struct span text, struct buffer *out, struct error *err)
{
	const char *copied = text.start;
	int values = 0;

	for (const char *at = text.start; at < text.end; at++) {
		if ((*at == ',' || *at == '[' || *at == '{') && ++values > OUTLINE_VALUES_MAX)
			return fail(err, E2BIG, "more than %d JSON values", OUTLINE_VALUES_MAX);
		if (*at != '"')
			continue;
		const char *first = at + 1;
		at = closing_quote((struct span){at, text.end});
		if (at == text.end)
			break;
		if (at - first > OUTLINE_TEXT_MAX) {
			buffer_append(out, copied, (size_t)(first - copied));
			append_abbreviation(out, first, (size_t)(at - first));
			copied = at;
		}
	}
	buffer_append(out, copied, (size_t)(text.end - copied));
	return values;
}

int outline_parse(struct span text, json_t **out, struct error *err)
{
	AUTO(buffer) outline = {0};
	json_error_t problem;

	int values = abbreviate(text, &outline, err);
	TRY(values);
	json_auto_t *value = json_loadb(
		buffer_text(&outline), outline.len,
		JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
	if (!value)
		return fail(err, EINVAL, "%s", json_fault(&problem));
	/* jansson overlooks a NUL byte after a number. */
	if (!json_is_object(value) || strlen(outline.bytes) != outline.len)
		return fail(err, EINVAL, "not a valid JSON object");
	*out = TAKE(value);
	return values;
}

int64_t outline_size(const json_t *value)
{
	enum { LONGEST_NUMBER = 24, PUNCTUATION = 4 };
	json_t *container = (json_t *)value, *member = NULL;
	const char *key = NULL;
	size_t index = 0;
	int64_t size = 0;

	if (json_string_length(value) > OUTLINE_TEXT_MAX)
		return strtoll(json_string_value(value) + OUTLINE_TEXT_MAX, NULL, 10);
	if (json_is_string(value))
		return (int64_t)json_string_length(value);
	json_array_foreach (container, index, member)
		size += outline_size(member) + PUNCTUATION;
	json_object_foreach (container, key, member) {
		json_auto_t *name = json_string(key);
		size += outline_size(name) + outline_size(member) + 2 * PUNCTUATION;
	}
	return size ? size : LONGEST_NUMBER;
}

/* The colon, comma or brace that ends the key or value at text.start. */
static const char *next_separator(struct span text)
{
	const char *at = text.start;

	for (int depth = 0; depth > 0 || !strchr(":,}", *at); at++) {
		if (*at == '"')
			at = closing_quote((struct span){at, text.end});
		else
			depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
	}
	return at;
}

static void append_span(struct buffer *out, struct span span)
{
	buffer_append(out, span.start, (size_t)(span.end - span.start));
}

static void separate_member(struct buffer *out)
{
	if (out->bytes[out->len - 1] != '{')
		buffer_append_text(out, ",");
}

/* change is NULL to keep the value. */
static void patch_member(struct span key, struct span value, json_t *change, struct buffer *out)
{
	if (json_is_null(change))
		return;
	separate_member(out);
	append_span(out, key);
	buffer_append_text(out, ":");
	if (!change)
		append_span(out, value);
	else if (json_is_object(change) && value.start[strspn(value.start, " \t\r\n")] == '{')
		outline_patch(value, change, out);
	else
		json_append(out, change);
}

void outline_patch(struct span object, json_t *patch, struct buffer *out)
{
	const char *at = rawmemchr(object.start, '{'), *name = NULL;
	json_t *addition = NULL;

	buffer_append_text(out, "{");
	while (*at != '}') {
		struct span key = {at + 1, next_separator((struct span){at + 1, object.end})};
		if (*key.end == '}')
			break;
		at = next_separator((struct span){key.end + 1, object.end});

		json_auto_t *decoded =
			json_loadb(key.start, (size_t)(key.end - key.start), JSON_DECODE_ANY, NULL);
		name = decoded ? json_string_value(decoded) : "";
		patch_member(key, (struct span){key.end + 1, at}, json_object_get(patch, name),
			     out);
		json_object_del(patch, name);
	}
	json_object_foreach (patch, name, addition) {
		if (json_is_null(addition))
			continue;
		separate_member(out);
		buffer_printf(out, "\"%s\":", name);
		json_append(out, addition);
	}
	buffer_append_text(out, "}");
}
