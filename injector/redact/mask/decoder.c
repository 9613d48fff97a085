#include "injector/redact/mask/decoder.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "injector/redact/mask/escape.h"

enum {
	WRAP_MIN = 16, /* a line break after fewer base64 digits just ends a line */
	GAP_MAX = 64,  /* bounds what a begun secret can hold back */
};

/* Bytes outside escapes are the same in both streams. */
struct escape_record {
	struct span raw, decoded;
};

typedef unsigned char block __attribute__((vector_size(16)));
typedef signed char signed_block __attribute__((vector_size(16)));

void decoder_cleanup(struct decoder *decoder)
{
	buffer_cleanup(&decoder->decoded);
	buffer_cleanup(&decoder->escapes.buffer);
}

#define IS_SPECIAL(x) \
	(((x) == '%') | ((x) == '\\') | ((x) == '\n') | ((x) == '\r') | ((x) == '\033'))

/* The index of the first marked byte, or the block's size. */
static size_t first_marked(block marks)
{
	uint64_t halves[2];

	memcpy(halves, &marks, sizeof halves);
	if (!(halves[0] | halves[1]))
		return sizeof marks;
	size_t half = !halves[0];
	return 8 * half + (size_t)__builtin_ctzll(le64toh(halves[half])) / 8;
}

static block block_at(const unsigned char *bytes)
{
	block loaded;

	memcpy(&loaded, bytes, sizeof loaded);
	return loaded;
}

/* Marks the special bytes that their neighbours do not rule out, as they do most in binary data. */
static block may_begin_escape(const unsigned char *at)
{
	signed_block before = (signed_block)block_at(at - 1),
		     after = (signed_block)block_at(at + 1);
	block bytes = block_at(at);
	block introduces = (block)((bytes == '%') | (bytes == '\\') | (bytes == '\033'));
	block breaks = (block)((bytes == '\n') | (bytes == '\r'));

	return (introduces & (block)(after >= ' ')) | (breaks & (block)(before >= '+'));
}

static bool follows_base64(const unsigned char *end)
{
	block bytes = block_at(end - sizeof bytes);

	_Static_assert(sizeof bytes == WRAP_MIN, "one block is looked at");
	block letters = (bytes | 0x20) - 'a', digits = bytes - '/';
	block fitting = (block)((letters < 26) | (digits < 11) | (bytes == '+') | (bytes == '-') |
				(bytes == '_'));
	return first_marked(~fitting) == sizeof bytes;
}

/* Copies up to the first byte that may begin an escape, and may scribble further within len. */
static size_t copy_ordinary(unsigned char *to, const unsigned char *from, size_t len)
{
	size_t done = 1;

	if (IS_SPECIAL(from[0]))
		return 0;
	for (to[0] = from[0]; done + sizeof(block) < len;) {
		memcpy(to + done, from + done, sizeof(block));
		size_t ordinary = first_marked(may_begin_escape(from + done));
		if (ordinary == sizeof(block)) {
			done += sizeof(block);
			continue;
		}
		done += ordinary;
		bool is_break = from[done] == '\n' || from[done] == '\r';
		bool just_ends_a_line =
			is_break && done >= WRAP_MIN && !follows_base64(from + done);
		if (!just_ends_a_line)
			return done;
		done++;
	}
	for (; done < len && !IS_SPECIAL(from[done]); done++)
		to[done] = from[done];
	return done;
}

/* Whether to leave out a colour, or a wrapped line's break or indentation. It would go at `to`. */
static bool joins_gap(struct decoder *decoder, const struct escape *escape, const unsigned char *to,
		      uint64_t position)
{
	unsigned char byte = escape->bytes[0];
	bool is_colour = escape->len == 0, is_break = !is_colour && byte == '\n';

	if (!is_colour && !is_break && byte != '\r' && byte != ' ')
		return false;
	if (decoder->gap_position != position) {
		decoder->gap_position = position;
		decoder->gap_len = 0;
		decoder->gap_has_break = false;
	}
	if (decoder->gap_len >= GAP_MAX)
		return false;
	if (!is_colour && (decoder->gap_has_break != (byte == ' ') || !follows_base64(to)))
		return false;
	decoder->gap_len += escape->raw_len;
	decoder->gap_has_break |= is_break;
	return true;
}

static bool after_wrap(const struct decoder *decoder, uint64_t position)
{
	return decoder->gap_has_break && decoder->gap_position == position;
}

const char *decoder_run(struct decoder *decoder, const void *bytes, size_t len, bool last)
{
	struct buffer *decoded = &decoder->decoded, *records = &decoder->escapes.buffer;
	const unsigned char *first = bytes, *from = first, *end = from + len;
	const uint64_t raw_start = decoder->raw_position, decoded_start = decoder->decoded_position;

	if (!decoded->len)
		buffer_append(decoded, (char[WRAP_MIN]){0}, WRAP_MIN);
	buffer_consume(decoded, decoded->len - WRAP_MIN);
	unsigned char *start = (unsigned char *)buffer_reserve(decoded, len + ESCAPE_BYTES_MAX);
	unsigned char *to = start;

	while (from < end) {
		if (*from != ' ' || !after_wrap(decoder, decoded_start + (size_t)(to - start))) {
			size_t ordinary = copy_ordinary(to, from, (size_t)(end - from));
			to += ordinary;
			from += ordinary;
		}
		if (from == end)
			break;
		const struct escape escape = escape_read(from, (size_t)(end - from), last);
		if (!escape.raw_len)
			break;
		const uint64_t raw = raw_start + (size_t)(from - first);
		const uint64_t position = decoded_start + (size_t)(to - start);
		/* A colour that is not left out shows as its first byte. */
		size_t kept = joins_gap(decoder, &escape, to, position) ? 0 : MAX(escape.len, 1);
		memcpy(to, escape.bytes, sizeof escape.bytes);
		if (kept != escape.raw_len) {
			*(struct escape_record *)buffer_reserve(
				records, sizeof(struct escape_record)) = (struct escape_record){
				{raw, raw + escape.raw_len}, {position, position + kept}};
			buffer_extend(records, sizeof(struct escape_record));
		}
		to += kept;
		from += escape.raw_len;
	}
	decoder->raw_position += (size_t)(from - first);
	decoder->decoded_position += (size_t)(to - start);
	buffer_extend(decoded, (size_t)(to - start));
	return (const char *)start;
}

/* The first escape that ends after the position, or else an empty one at the end of the stream. */
static struct escape_record next_escape(const struct decoder *decoder, uint64_t position, bool raw)
{
	const struct escape_record *records = queue_front(&decoder->escapes);
	size_t count = queue_len(&decoder->escapes) / sizeof *records, low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = (low + high) / 2;
		if ((raw ? records[middle].raw.end : records[middle].decoded.end) > position)
			high = middle;
		else
			low = middle + 1;
	}
	if (low < count)
		return records[low];
	return (struct escape_record){{decoder->raw_position, decoder->raw_position},
				      {decoder->decoded_position, decoder->decoded_position}};
}

struct span decoder_source(const struct decoder *decoder, uint64_t decoded_position)
{
	struct escape_record next = next_escape(decoder, decoded_position, false);

	if (next.decoded.start <= decoded_position)
		return next.raw;
	uint64_t start = next.raw.start - (next.decoded.start - decoded_position);
	return (struct span){start, start + 1};
}

struct span decoder_unit(const struct decoder *decoder, uint64_t raw_position)
{
	struct escape_record next = next_escape(decoder, raw_position, true);

	return next.raw.start <= raw_position ? next.raw
					      : (struct span){raw_position, raw_position + 1};
}

void decoder_forget(struct decoder *decoder, uint64_t raw_position)
{
	const struct escape_record *records = queue_front(&decoder->escapes);
	size_t count = queue_len(&decoder->escapes) / sizeof *records, past = 0;

	while (past < count && records[past].raw.end <= raw_position)
		past++;
	queue_drop(&decoder->escapes, past * sizeof *records);
}
