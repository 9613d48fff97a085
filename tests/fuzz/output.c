/* What a task's output passes through: the masker, and the filters in front of a terminal. */
#include <sodium.h>

#include "base/text.h"
#include "injector/redact/masker.h"
#include "injector/redact/relay/screen.h"
#include "tests/fuzz/fuzz.h"

#define NAME "K"

static struct masker *masker_of(struct wire secret)
{
	struct masker *masker = masker_new();

	masker_add(masker, NAME, secret.next, secret.left);
	return masker;
}

/* Short secrets and PEM armour stay, and a mark could spell a secret that resembles one. */
static bool must_vanish(struct wire secret)
{
	return secret.left >= MASK_MIN_LENGTH && !holds(secret, "-----") && !holds(secret, "[") &&
	       !holds(secret, "]") &&
	       !memmem("vault:" NAME, strlen("vault:" NAME), secret.next, secret.left);
}

static void check_stream(struct wire input, struct arena *arena UNUSED)
{
	size_t step = 1 + take_choice(&input, 64);
	struct wire secret = take_piece(&input, take_choice(&input, 256));
	AUTO(masker) *masker = masker_of(secret);
	AUTO(mask_stream) *stream = mask_stream_new(masker), *paused = mask_stream_new(masker);
	AUTO(buffer) whole = {0}, pieced = {0}, released = {0};

	size_t count = masker_apply(masker, input.next, input.left, &whole);
	REQUIRE(masker_finds(masker, input.next, input.left) == (count > 0));
	REQUIRE(count > 0 || same(bytes_of(&whole), input));
	while (input.left > 0) {
		struct wire piece = take_piece(&input, step);
		mask_stream_write(stream, piece.next, piece.left, &pieced);
		mask_stream_write(paused, piece.next, piece.left, &released);
		mask_stream_release(paused, &(struct buffer){0}, &released);
	}
	mask_stream_finish(stream, &pieced);
	mask_stream_finish(paused, &released);
	REQUIRE(same(bytes_of(&whole), bytes_of(&pieced)));
	if (must_vanish(secret)) {
		REQUIRE(!memmem(buffer_text(&whole), whole.len, secret.next, secret.left));
		REQUIRE(!memmem(buffer_text(&released), released.len, secret.next, secret.left));
	}
}

/* The secret is encoded amid other bytes, and that is put after any text. */
static void check_encoded(struct wire input, struct arena *arena)
{
	struct wire secret = take_piece(&input, take_choice(&input, 256));
	size_t offset = take_choice(&input, 3), len = offset + secret.left, size = 2 * len + 5;
	unsigned char *amid = arena_join(arena, "ab", offset, secret.next, secret.left);
	const char *forms[] = {sodium_bin2hex(arena_alloc(arena, size, 1), size, amid, len),
			       sodium_bin2base64(arena_alloc(arena, size, 1), size, amid, len,
						 sodium_base64_VARIANT_ORIGINAL)};
	AUTO(masker) *masker = masker_of(secret);

	for (size_t i = 0; secret.left >= MASK_MIN_LENGTH && i < COUNT_OF(forms); i++) {
		AUTO(buffer) text = {0}, masked = {0};
		buffer_append(&text, input.next, input.left);
		buffer_append_text(&text, forms[i]);
		masker_apply(masker, text.bytes, text.len, &masked);
		REQUIRE(!holds(bytes_of(&masked), forms[i]));
	}
}

static void check_json(struct wire input, struct arena *arena UNUSED)
{
	AUTO(masker) *masker = masker_of(take_line(&input));
	AUTO(buffer) masked = {0};

	masker_apply_json(masker, input.next, input.left, &masked);
	REQUIRE(!is_json(input) || is_json(bytes_of(&masked)));
}

static void filter(struct wire input, size_t step, bool may_ask, struct buffer *out)
{
	AUTO(screen) screen = {0};

	while (input.left > 0) {
		struct wire piece = take_piece(&input, step);
		screen_filter(&screen, piece.next, piece.left, may_ask, out);
	}
}

/* Dropping one sequence never joins its neighbours into another. */
static void check_screen(struct wire input, struct arena *arena UNUSED)
{
	size_t step = 1 + take_choice(&input, 64);
	AUTO(buffer) whole = {0}, pieced = {0}, again = {0};

	filter(input, SIZE_MAX, step % 2, &whole);
	filter(input, step, step % 2, &pieced);
	filter(bytes_of(&whole), SIZE_MAX, step % 2, &again);
	REQUIRE(same(bytes_of(&whole), bytes_of(&pieced)));
	REQUIRE(same(bytes_of(&whole), bytes_of(&again)));
	REQUIRE(!holds(bytes_of(&whole), "\033]52") && !holds(bytes_of(&whole), "\033P"));
	REQUIRE(!holds(bytes_of(&whole), "\xc2\x9d") && !holds(bytes_of(&whole), "\005"));
}

static void check_text(struct wire input, struct arena *arena UNUSED)
{
	AUTO(buffer) escaped = {0}, repaired = {0};

	text_escape(&escaped, input.next, input.left);
	text_repair(&repaired, input.next, input.left);
	json_auto_t *line = json_stringn(buffer_text(&escaped), escaped.len);
	json_auto_t *text = json_stringn(buffer_text(&repaired), repaired.len);
	REQUIRE(line && text);
	for (size_t i = 0; i < escaped.len; i++)
		REQUIRE((unsigned char)escaped.bytes[i] >= ' ');
}

PARSERS({'m', check_stream}, {'e', check_encoded}, {'j', check_json}, {'s', check_screen},
	{'t', check_text});
