/*
 * A stream is searched twice, as it is and as the decoder reads it. Bytes leave once no match can
 * start at or before them, so the output does not depend on how the input was cut.
 */
#include "injector/redact/masker.h"

#include <string.h>
#include <sys/param.h>

#include "injector/redact/mask/binary.h"
#include "injector/redact/mask/decoder.h"
#include "injector/redact/mask/forms.h"

enum {
	PIECE_MAX = 16 * 1024, /* so that both searches find the text in the fastest cache */
	BINARY_MIN = 64,       /* less is not worth leaving the search for */
	PIECE_AMID_BINARY = 256,
	RELEASE_MAX = 3,
};

struct value {
	const char *name, *bytes;
	size_t len;
};

struct masker {
	struct arena arena;
	struct value *values;
	size_t value_count, values_learned;
	struct matcher *matcher;
};

struct match {
	struct span span; /* of raw bytes */
	const char *name;
};

struct view {
	struct search search;
	struct queue matches; /* in order, and none within another */
};

struct mask_stream {
	struct masker *masker;
	struct decoder decoder;
	struct view raw, decoded;
	struct queue held; /* the input from held_position on */
	uint64_t held_position;
	uint64_t sent;     /* all before this was passed on or replaced */
	struct match last; /* the latest that was replaced */
	size_t replacements;
};

struct masker *masker_new(void)
{
	return xzalloc(sizeof(struct masker));
}

void masker_free(struct masker *masker)
{
	if (!masker)
		return;
	matcher_free(masker->matcher);
	arena_cleanup(&masker->arena);
	free(masker);
}

void masker_add(struct masker *masker, const char *name, const void *value, size_t len)
{
	if (len < MASK_MIN_LENGTH)
		return;
	*ARENA_PUSH(&masker->arena, masker->values, masker->value_count) = (struct value){
		arena_strdup(&masker->arena, name), arena_copy(&masker->arena, value, len), len};
}

static struct matcher *current_matcher(struct masker *masker)
{
	if (!masker->matcher)
		masker->matcher = matcher_new();
	while (masker->values_learned < masker->value_count) {
		const struct value *value = &masker->values[masker->values_learned++];
		struct forms forms = {masker->matcher, &masker->arena, value->name};
		forms_add_secret(&forms, value->bytes, value->len);
	}
	return masker->matcher;
}

struct mask_stream *mask_stream_new(struct masker *masker)
{
	struct mask_stream *stream = xzalloc(sizeof *stream);

	stream->masker = masker;
	return stream;
}

void mask_stream_free(struct mask_stream *stream)
{
	if (!stream)
		return;
	decoder_cleanup(&stream->decoder);
	buffer_cleanup(&stream->raw.matches.buffer);
	buffer_cleanup(&stream->decoded.matches.buffer);
	buffer_cleanup(&stream->held.buffer);
	free(stream);
}

/* The raw bytes behind one position of a view. Escapes go whole, so JSON strings stay valid. */
static struct span locate(const struct mask_stream *stream, const struct view *view,
			  uint64_t position)
{
	return view == &stream->raw ? decoder_unit(&stream->decoder, position)
				    : decoder_source(&stream->decoder, position);
}

static void note_match(struct mask_stream *stream, struct view *view, const struct pattern *pattern,
		       uint64_t end)
{
	struct match match = {
		{locate(stream, view, end - pattern->len).start, locate(stream, view, end - 1).end},
		pattern->name};
	const struct match *earlier = queue_front(&view->matches);
	size_t count = queue_len(&view->matches) / sizeof match;

	for (; count && earlier[count - 1].span.start >= match.span.start; count--)
		view->matches.buffer.len -= sizeof match;
	buffer_append(&view->matches.buffer, &match, sizeof match);
}

static void found_raw(void *context, const struct pattern *pattern, uint64_t end)
{
	struct mask_stream *stream = context;
	note_match(stream, &stream->raw, pattern, end);
}

static void found_decoded(void *context, const struct pattern *pattern, uint64_t end)
{
	struct mask_stream *stream = context;
	note_match(stream, &stream->decoded, pattern, end);
}

static void found_in_both(void *context, const struct pattern *pattern, uint64_t end)
{
	struct mask_stream *stream = context;

	found_raw(stream, pattern, end);
	found_decoded(stream, pattern,
		      end - stream->raw.search.position + stream->decoded.search.position);
}

static const char *held_at(const struct mask_stream *stream, uint64_t position)
{
	return (const char *)queue_front(&stream->held) + (position - stream->held_position);
}

static uint64_t received(const struct mask_stream *stream)
{
	return stream->held_position + queue_len(&stream->held);
}

static void search_held(struct mask_stream *stream, bool last)
{
	struct matcher *matcher = current_matcher(stream->masker);
	struct decoder *decoder = &stream->decoder;
	struct search *raw = &stream->raw.search, *decoded = &stream->decoded.search;
	const char *fresh = held_at(stream, raw->position);
	const char *text = decoder_run(decoder, fresh, received(stream) - raw->position, last);
	size_t raw_len = decoder->raw_position - raw->position;
	size_t len = decoder->decoded_position - decoded->position;

	/* Most text has nothing to decode, and then one search serves both views. */
	if (raw->node == decoded->node && raw_len == len && memcmp(fresh, text, len) == 0) {
		matcher_search(matcher, raw, fresh, len, found_in_both, stream);
		*decoded = *raw;
		decoded->position = decoder->decoded_position;
	} else {
		matcher_search(matcher, raw, fresh, raw_len, found_raw, stream);
		matcher_search(matcher, decoded, text, len, found_decoded, stream);
	}
}

/* The earliest raw position at which the view can still find a match to start. */
static uint64_t undecided(const struct mask_stream *stream, const struct view *view)
{
	return locate(stream, view, view->search.position - view->search.begun).start;
}

static void pass_on(struct mask_stream *stream, uint64_t end, struct buffer *out)
{
	if (end <= stream->sent)
		return;
	buffer_append(out, held_at(stream, stream->sent), end - stream->sent);
	stream->sent = end;
}

/* Overlapping secrets each get a mark, but one that is nested or overlaps itself does not. */
static void replace(struct mask_stream *stream, struct match match, struct buffer *out)
{
	if (match.span.end <= stream->last.span.end)
		return;
	pass_on(stream, match.span.start, out);
	if (match.span.start >= stream->last.span.end || match.name != stream->last.name) {
		buffer_append_text(out, "[vault:");
		buffer_append_text(out, match.name);
		buffer_append_text(out, "]");
		stream->replacements++;
	}
	stream->last = match;
	stream->sent = MAX(stream->sent, match.span.end);
}

/* The queue whose first match is leftmost, then longest. NULL if both are empty. */
static struct queue *next_matches(struct mask_stream *stream)
{
	struct queue *raw = &stream->raw.matches, *decoded = &stream->decoded.matches;

	if (!queue_len(raw) || !queue_len(decoded))
		return queue_len(raw) ? raw : queue_len(decoded) ? decoded : NULL;
	const struct match *a = queue_front(raw), *b = queue_front(decoded);
	if (a->span.start != b->span.start)
		return a->span.start < b->span.start ? raw : decoded;
	return a->span.end >= b->span.end ? raw : decoded;
}

static void send_until(struct mask_stream *stream, uint64_t end, struct buffer *out)
{
	for (struct queue *matches; (matches = next_matches(stream));) {
		const struct match *match = queue_front(matches);
		if (match->span.start >= end)
			break;
		replace(stream, *match, out);
		queue_drop(matches, sizeof *match);
	}
	pass_on(stream, end, out);
}

static void write_piece(struct mask_stream *stream, const void *bytes, size_t len,
			struct buffer *out)
{
	buffer_append(&stream->held.buffer, bytes, len);
	search_held(stream, false);

	uint64_t raw = undecided(stream, &stream->raw),
		 decoded = undecided(stream, &stream->decoded);
	uint64_t decided = MIN(raw, decoded);
	send_until(stream, decided, out);
	decoder_forget(&stream->decoder, decided);
	queue_drop(&stream->held, decided - stream->held_position);
	stream->held_position = decided;
}

/* Passes on binary data at the start of the bytes, and returns how much that was. */
static size_t write_binary(struct mask_stream *stream, const unsigned char *bytes, size_t len,
			   struct buffer *out)
{
	size_t run = MIN(matcher_ascii_minimum(current_matcher(stream->masker)), PIECE_MAX);
	size_t binary = run >= BINARY_RUN_MIN ? binary_prefix(bytes, len, run) : 0;

	if (binary < BINARY_MIN)
		return 0;
	/* One byte outside ASCII ends whatever was begun. The search need not hear of the rest. */
	size_t head = ascii_prefix(bytes, binary) + 1;
	write_piece(stream, bytes, head, out);
	buffer_append(out, bytes + head, binary - head);
	return binary;
}

void mask_stream_write(struct mask_stream *stream, const void *bytes, size_t len,
		       struct buffer *out)
{
	if (!stream->masker->value_count) {
		buffer_append(out, bytes, len);
		return;
	}
	for (const unsigned char *at = bytes; len > 0;) {
		size_t binary = write_binary(stream, at, len, out);
		size_t piece = MIN(len - binary, binary ? PIECE_AMID_BINARY : PIECE_MAX);
		if (piece)
			write_piece(stream, at + binary, piece, out);
		at += binary + piece;
		len -= binary + piece;
	}
}

bool mask_stream_is_holding(const struct mask_stream *stream)
{
	return stream->sent < received(stream);
}

void mask_stream_finish(struct mask_stream *stream, struct buffer *out)
{
	if (!queue_len(&stream->held))
		return;
	search_held(stream, true);
	send_until(stream, received(stream), out);
}

static bool tells_nothing(const struct search *search, const struct buffer *typed)
{
	return search->begun <= MIN(RELEASE_MAX, search->hoped.len / 4) ||
	       (typed &&
		memmem(buffer_text(typed), typed->len, search->hoped.bytes, search->begun));
}

void mask_stream_release(struct mask_stream *stream, const struct buffer *typed, struct buffer *out)
{
	uint64_t end = received(stream), unsearched = end - stream->raw.search.position;

	if (!mask_stream_is_holding(stream) || (!typed && *held_at(stream, end - 1) != '\n'))
		return;
	/* One byte of an unfinished escape, as in "50%", says nothing about its value. */
	if (unsearched <= 1 && tells_nothing(&stream->raw.search, typed) &&
	    tells_nothing(&stream->decoded.search, typed))
		send_until(stream, end, out);
}

size_t mask_stream_replacements(const struct mask_stream *stream)
{
	return stream->replacements;
}

bool masker_finds(struct masker *masker, const void *bytes, size_t len)
{
	AUTO(mask_stream) *stream = mask_stream_new(masker);
	AUTO(buffer) unwanted = {0};

	for (size_t done = 0; done < len && !stream->replacements; done += PIECE_MAX) {
		unwanted.len = 0;
		mask_stream_write(stream, (const char *)bytes + done, MIN(len - done, PIECE_MAX),
				  &unwanted);
	}
	mask_stream_finish(stream, &unwanted);
	return stream->replacements > 0;
}

size_t masker_apply(struct masker *masker, const void *bytes, size_t len, struct buffer *out)
{
	AUTO(mask_stream) *stream = mask_stream_new(masker);

	buffer_reserve(out, len);
	mask_stream_write(stream, bytes, len, out);
	mask_stream_finish(stream, out);
	return stream->replacements;
}
