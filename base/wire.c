#include "base/wire.h"

#include <endian.h>

void wire_put_number(struct buffer *out, int64_t number)
{
	uint64_t encoded = htole64((uint64_t)number);
	buffer_append(out, &encoded, sizeof encoded);
}

void wire_put_bytes(struct buffer *out, const void *bytes, size_t len)
{
	wire_put_number(out, (int64_t)len);
	buffer_append(out, bytes, len);
}

void wire_put_text(struct buffer *out, const char *text)
{
	wire_put_bytes(out, text, text ? strlen(text) + 1 : 0);
}

void wire_put_strings(struct buffer *out, const struct strings *list)
{
	wire_put_number(out, (int64_t)list->count);
	FOR_EACH_STRING (item, list)
		wire_put_text(out, item);
}

static const char *take(struct wire *in, uint64_t len)
{
	const char *start = in->next;

	in->malformed |= len > in->left;
	if (in->malformed)
		return NULL;
	in->next += len;
	in->left -= len;
	return start;
}

int64_t wire_number(struct wire *in)
{
	uint64_t encoded = 0;
	const char *bytes = take(in, sizeof encoded);

	if (bytes)
		memcpy(&encoded, bytes, sizeof encoded);
	return (int64_t)le64toh(encoded);
}

const void *wire_bytes(struct wire *in, size_t *len)
{
	uint64_t claimed = (uint64_t)wire_number(in);
	const char *bytes = take(in, claimed);

	*len = bytes ? claimed : 0;
	return bytes ? bytes : "";
}

const char *wire_optional_text(struct wire *in)
{
	size_t len = 0;
	const char *text = wire_bytes(in, &len);

	if (len == 0)
		return NULL;
	in->malformed |= strnlen(text, len) != len - 1;
	return in->malformed ? NULL : text;
}

const char *wire_text(struct wire *in)
{
	const char *text = wire_optional_text(in);

	in->malformed |= !text;
	return text ? text : "";
}

struct strings wire_strings(struct wire *in, struct arena *arena)
{
	struct strings list = {0};

	for (int64_t left = wire_number(in); left > 0 && !in->malformed; left--)
		strings_add(arena, &list, wire_text(in));
	return list;
}
