#include "injector/redact/mask/escape.h"

#include <stdint.h>
#include <string.h>

enum { COLOUR_MAX = 48 };

struct reader {
	const unsigned char *text;
	size_t len, at;
	bool starved;
};

/* NUL, which is part of no escape, once the text is used up. */
static unsigned char next_byte(struct reader *reader)
{
	if (reader->at < reader->len)
		return reader->text[reader->at++];
	reader->starved = true;
	return '\0';
}

/* Not isxdigit(), which costs a call, at every percent sign of binary data. */
static bool is_hex_digit(unsigned char byte)
{
	return (unsigned)(byte - '0') < 10 || (unsigned)((byte | 0x20) - 'a') < 6;
}

static bool read_hex(struct reader *reader, int digits, uint32_t *out)
{
	for (*out = 0; digits > 0; digits--) {
		unsigned char digit = next_byte(reader);
		if (!is_hex_digit(digit))
			return false;
		*out = *out * 16 + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
	}
	return true;
}

static bool read_hex_byte(struct reader *reader, struct escape *out)
{
	uint32_t value;

	if (!read_hex(reader, 2, &value))
		return false;
	out->bytes[0] = (unsigned char)value;
	return true;
}

static void put_utf8(uint32_t code, struct escape *out)
{
	static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};

	out->len = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	for (size_t i = out->len - 1; i > 0; i--, code >>= 6)
		out->bytes[i] = 0x80 | (code & 0x3f);
	out->bytes[0] = (unsigned char)(leads[out->len - 1] | code);
}

static bool read_unicode(struct reader *reader, struct escape *out)
{
	uint32_t code, low;

	if (!read_hex(reader, 4, &code))
		return false;
	size_t alone = reader->at;
	if (code >> 10 == 0xd800 >> 10 && next_byte(reader) == '\\' && next_byte(reader) == 'u' &&
	    read_hex(reader, 4, &low) && low >> 10 == 0xdc00 >> 10)
		code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
	else
		reader->at = alone;
	put_utf8(code, out);
	return true;
}

static bool read_code(struct reader *reader, struct escape *out)
{
	unsigned char byte = next_byte(reader);

	return byte == 'u' ? read_unicode(reader, out) : byte == 'x' && read_hex_byte(reader, out);
}

/* grep follows each colour with "erase to the end of the line", so that counts as one. */
static bool read_colour(struct reader *reader, struct escape *out)
{
	if (next_byte(reader) != '[')
		return false;
	unsigned char byte = next_byte(reader);
	while (byte >= '0' && byte <= ';' && reader->at < COLOUR_MAX)
		byte = next_byte(reader);
	if (byte != 'm' && byte != 'K')
		return false;
	out->len = 0;
	return true;
}

struct escape escape_read_long(const unsigned char *text, size_t len, bool last)
{
	struct reader reader = {.text = text, .len = len, .at = 1};
	struct escape escape = {.raw_len = 1, .len = 1, .bytes = {text[0]}};

	if ((text[0] == '%' && read_hex_byte(&reader, &escape)) ||
	    (text[0] == '\\' && read_code(&reader, &escape)) ||
	    (text[0] == '\033' && read_colour(&reader, &escape)))
		escape.raw_len = (uint16_t)reader.at;
	return last || !reader.starved ? escape : (struct escape){0};
}
