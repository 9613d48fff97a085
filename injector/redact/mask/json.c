/* Masks each string and number of a document by itself, so that no mark swallows its structure. */
#include <string.h>

#include "injector/redact/masker.h"

static const char *string_end(const char *at, const char *end)
{
	while (at < end && *at != '"')
		at += *at == '\\' && at + 1 < end ? 2 : 1;
	return at;
}

static const char *number_end(const char *at, const char *end)
{
	while (at < end && *at && strchr("0123456789+-.eE", *at))
		at++;
	return at;
}

static size_t mask_number(struct masker *masker, const char *number, size_t len, struct buffer *out)
{
	AUTO(buffer) masked = {0};
	size_t count = masker_apply(masker, number, len, &masked);

	buffer_printf(out, count ? "\"%s\"" : "%s", buffer_text(&masked));
	return count;
}

size_t masker_apply_json(struct masker *masker, const char *json, size_t len, struct buffer *out)
{
	const char *at = json, *end = json + len;
	size_t count = 0;

	for (const char *next; at < end; at = next) {
		if (*at == '"') {
			const char *closing = string_end(at + 1, end);
			next = closing + (closing < end);
			buffer_append(out, at, 1);
			count += masker_apply(masker, at + 1, (size_t)(closing - at - 1), out);
			buffer_append(out, closing, (size_t)(next - closing));
		} else if ((next = number_end(at, end)) - at >= MASK_MIN_LENGTH) {
			count += mask_number(masker, at, (size_t)(next - at), out);
		} else {
			next += next == at;
			buffer_append(out, at, (size_t)(next - at));
		}
	}
	return count;
}
