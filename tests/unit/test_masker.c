#include "tests/unit/unit.h"

#include <ctype.h>
#include <sodium.h>
#include <sys/param.h>

#include "injector/redact/masker.h"

#define KEY "sk-test-Zk3x9Qw7Lm2Vb8Tr"
#define PEM_BODY(newline)                                                          \
	"MC4CAQAwBQYDK2VwBCIEIHq1mXw0Zb7Yt3Lk9Pn2Rc5Vd8Sf4Gh6Jj0Kl1Mm2Nn3" newline \
	"Oo4Pp5Qq6Rr7Ss8Tt9Uu0Vv1Ww2Xx3Yy4Zz5Aa6Bb7Cc8Dd9Ee0Ff1Gg2Hh3Ii4J" newline "aQ=="
#define PEM(newline)                                                                        \
	"-----BEGIN PRIVATE KEY-----" newline PEM_BODY(newline) newline "-----END PRIVATE " \
									"KEY-----"

static struct masker *masker_of(const char *value)
{
	struct masker *masker = masker_new();

	masker_add(masker, "K", value, strlen(value));
	return masker;
}

/* Writes pieces of 1 to `longest` bytes. */
static struct buffer mask_in_pieces(struct masker *masker, const char *text, size_t len,
				    size_t longest, uint64_t *seed)
{
	AUTO(mask_stream) *stream = mask_stream_new(masker);
	struct buffer out = {0};

	for (size_t at = 0, piece = 0; at < len; at += piece) {
		piece = 1 + random_below(seed, MIN(longest, len - at));
		mask_stream_write(stream, text + at, piece, &out);
	}
	mask_stream_finish(stream, &out);
	return out;
}

static void assert_masks(const char *value, const char *text, const char *expected)
{
	AUTO(masker) *masker = masker_of(value);
	uint64_t seed = 1;

	for (size_t longest = 1; longest < 5000; longest *= 8) {
		AUTO(buffer) out = mask_in_pieces(masker, text, strlen(text), longest, &seed);
		assert_string_equal(buffer_text(&out), expected);
	}
	assert_int_equal(masker_finds(masker, text, strlen(text)), !equal(text, expected));
}

static void assert_shows_at_once(const char *value, const char *text, const char *expected)
{
	AUTO(masker) *masker = masker_of(value);
	AUTO(mask_stream) *stream = mask_stream_new(masker);
	AUTO(buffer) out = {0};

	mask_stream_write(stream, text, strlen(text), &out);
	assert_string_equal(buffer_text(&out), expected);
}

TEST(escapes_of_any_encoder_are_seen_through)
{
	const char *const texts[] = {
		"p@ss/w\"rd \xc3\xa9\xf0\x9f\x94\x91",
		"p%40ss%2Fw%22rd%20%C3%A9%F0%9F%94%91",
		"p%40ss/w%22rd+%c3%a9%f0%9f%94%91",
		"%70%40%73%73%2f%77%22%72%64%20%c3%a9%f0%9f%94%91",
		"p%2540ss%252Fw%2522rd%2520%25C3%25A9%25F0%259F%2594%2591",
		"p@ss\\/w\\\"rd \\u00e9\\ud83d\\udd11",
		"p\\u0040ss/w\\u0022rd \\u00E9\\uD83D\\uDD11",
		"p@ss/w\\\\\\\"rd \xc3\xa9\xf0\x9f\x94\x91",
		"p@ss/w\"rd \\xc3\\xa9\\xf0\\x9f\\x94\\x91",
		"p@\033[01;31m\033[Kss\033[m\033[K/w\"rd \xc3\xa9\xf0\x9f\x94\x91",
		"704073732f7722726420c3a9f09f9491",
		"704073732F7722726420C3A9F09F9491",
		"cEBzcy93InJkIMOp8J+UkQ==",
		"cEBzcy93InJkIMOp8J-UkQ",
		"cEBzcy93InJkIMOp8J%2BUkQ%3D%3D",
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		AUTO_FREE char *line = xasprintf("<%s>", texts[i]);
		assert_masks(texts[0], line, "<[vault:K]>");
	}
}

TEST(a_backslash_hides_no_punctuation_and_takes_no_other_letter)
{
	for (int byte = 1; byte < 256; byte++) {
		AUTO_FREE char *value = xasprintf("abc%cdef", byte);
		AUTO_FREE char *text = xasprintf("abc\\%cdef", byte);
		assert_masks(value, text, ispunct(byte) || byte == ' ' ? "[vault:K]" : text);
	}
}

TEST(a_secret_that_looks_like_an_escape_is_found)
{
	assert_masks("ab%41cd\\n", "ab%41cd\\n ab%2541cd%5Cn", "[vault:K] [vault:K]");
	assert_masks("name1234", "C:\\name1234", "C:[vault:K]");
	assert_masks("abcde%", "abcde%", "[vault:K]");
}

TEST(a_value_that_is_short_without_its_white_space_is_masked_whole)
{
	assert_masks("abcde ", "<abcde >", "<[vault:K]>");
	assert_masks("abcde\n", "<abcde\n>", "<[vault:K]>");
	assert_masks("\r\nabcd", "<\r\nabcd> abcd", "<[vault:K]> abcd");
}

TEST(wrapped_base64_is_masked_at_every_offset)
{
	const char *const breaks[] = {"\n", "\r\n", "\\n", "\n    "};
	AUTO(masker) *masker = masker_of(KEY);
	uint64_t seed = 2;

	for (size_t offset = 0; offset < 120; offset++) {
		unsigned char plain[180] = {0};
		char digits[241];
		AUTO(buffer) text = {0};
		memcpy(plain + offset, KEY, sizeof KEY);
		sodium_bin2base64(digits, sizeof digits, plain, sizeof plain,
				  sodium_base64_VARIANT_ORIGINAL);
		for (size_t at = 0; at < 240; at += 76)
			buffer_printf(&text, "%.76s%s", digits + at, breaks[offset % 4]);
		AUTO(buffer) out = mask_in_pieces(masker, text.bytes, text.len, 40, &seed);
		assert_non_null(strstr(out.bytes, "[vault:K]"));
		assert_true(out.len <= text.len - 31 + strlen("[vault:K]"));
	}
}

TEST(a_key_loses_its_lines_and_keeps_its_armour)
{
#define MASKED(newline) \
	"-----BEGIN PRIVATE KEY-----" newline "[vault:K]" newline "-----END PRIVATE KEY-----"
	assert_masks(PEM("\n") "\n", PEM("\n"), MASKED("\n"));
	assert_masks(PEM("\n"), PEM("\r\n"), MASKED("\r\n"));
	assert_masks(PEM("\r\n"), PEM("\n"), MASKED("\n"));
	assert_masks(PEM("\n"), PEM(" "), MASKED(" "));
	assert_masks(PEM("\n"), PEM("\\n"), MASKED("\\n"));
	assert_masks(PEM("\n"), PEM_BODY("\n> "), "[vault:K]\n> [vault:K]\n> aQ==");
}

TEST(only_the_secret_fields_of_a_credential_are_masked)
{
	const char *credential =
		"{\n \"type\": \"service_account\",\n \"project_id\": \"demo-123456\",\n"
		" \"private_key\": \"Zk3x9Qw7Lm2Vb8Tr\",\n"
		" \"token_uri\": \"https://example.com/token\"\n}\n";
	const char *harmless = "{ feed me } service_account demo-123456 https://example.com/token";

	assert_masks(credential, "{\"private_key\":\"Zk3x9Qw7Lm2Vb8Tr\"}",
		     "{\"private_key\":\"[vault:K]\"}");
	assert_masks(credential,
		     "Zk3x9Qw7Lm2Vb8Tr WmszeDlRdzdMbTJWYjhUcg==", "[vault:K] [vault:K]");
	assert_masks(credential, harmless, harmless);
	assert_masks("{\"secrets\":{\"db\":\"hunter\"},\"x\":\"correct horse "
		     "battery\",\"env\":\"production\"}",
		     "hunter, correct horse battery, production",
		     "[vault:K], [vault:K], production");
	assert_masks("{\"key\":\"" PEM("\\n") "\"}", PEM("\n"), MASKED("\n"));
	assert_masks("{\"a\":\"bcd\"}", "{\"a\":\"bcd\"}", "[vault:K]");
}

TEST(a_password_inside_a_value_is_masked_alone)
{
	const char *url = "postgres://app:hunter%402two@db.example.com/app";

	assert_masks(url, url, "[vault:K]");
	assert_masks(url, "hunter@2two at db.example.com", "[vault:K] at db.example.com");
	assert_masks("Server=db;Password=hunter22;", "db hunter22", "db [vault:K]");
	assert_masks("[default]\nsecret_key = \"hunter22\"\n", "hunter22", "[vault:K]");
	assert_masks("12345", "12345", "12345");
}

TEST(only_a_possible_prefix_is_held_back)
{
	assert_shows_at_once(KEY, "Continue? ", "Continue? ");
	assert_shows_at_once(KEY, "three secrets\n", "three secrets\n");
	assert_shows_at_once(KEY, "key: sk-te", "key: ");
	assert_shows_at_once(KEY, "key: " KEY, "key: [vault:K]");
}

TEST(a_pause_releases_only_what_tells_nothing)
{
	AUTO(masker) *masker = masker_of(KEY);
	AUTO(mask_stream) *stream = mask_stream_new(masker);
	AUTO(buffer) out = {0};
	AUTO(buffer) typed = {0};

	mask_stream_write(stream, "> s", 3, &out);
	mask_stream_release(stream, NULL, &out);
	assert_string_equal(out.bytes, "> ");
	mask_stream_release(stream, &typed, &out);
	assert_string_equal(out.bytes, "> s");
	mask_stream_write(stream, &KEY[1], 6, &out);
	mask_stream_release(stream, &typed, &out);
	assert_string_equal(out.bytes, "> s");
	buffer_append_text(&typed, "sk-test");
	mask_stream_release(stream, &typed, &out);
	mask_stream_write(stream, &KEY[7], strlen(KEY) - 7, &out);
	assert_string_equal(out.bytes, "> sk-test[vault:K]");
}

TEST(a_value_added_midway_keeps_what_was_begun)
{
	AUTO(masker) *masker = masker_of(KEY);
	AUTO(mask_stream) *stream = mask_stream_new(masker);
	AUTO(buffer) out = {0};

	mask_stream_write(stream, KEY, 10, &out);
	masker_add(masker, "NEW", "rotated", 7);
	mask_stream_write(stream, &KEY[10], strlen(KEY) - 10, &out);
	mask_stream_write(stream, " rotated", 8, &out);
	assert_string_equal(out.bytes, "[vault:K] [vault:NEW]");
}

static struct buffer random_text(const char *alphabet, size_t len, uint64_t *seed)
{
	struct buffer text = {0};

	while (text.len < len)
		buffer_append(&text, &alphabet[random_below(seed, strlen(alphabet))], 1);
	return text;
}

/* Tries every value at every position. Values are named by their index. */
static struct buffer mask_naively(const struct buffer *values, int count, const struct buffer *text)
{
	struct buffer out = {0};
	size_t covered = 0;

	for (int at = 0, last = -1; at < (int)text->len; at++) {
		int best = -1;
		for (int i = 0; i < count; i++)
			if (starts_with(text->bytes + at, values[i].bytes) &&
			    (best < 0 || values[i].len > values[best].len))
				best = i;
		if (best >= 0 && at + values[best].len > covered) {
			if ((size_t)at >= covered || best != last)
				buffer_printf(&out, "[vault:%d]", best);
			covered = at + values[best].len;
			last = best;
		} else if ((size_t)at >= covered) {
			buffer_append(&out, text->bytes + at, 1);
		}
	}
	return out;
}

TEST(overlapping_and_nested_values_agree_with_a_naive_search)
{
	for (uint64_t round = 0, seed = 3; round < 400; round++) {
		AUTO(masker) *masker = masker_new();
		AUTO(buffer) text = {0};
		struct buffer values[5];
		for (int i = 0; i < 5; i++) {
			values[i] =
				random_text("xy", 6 + round % 24 + random_below(&seed, 6), &seed);
			masker_add(masker, (char[]){(char)('0' + i), 0}, values[i].bytes,
				   values[i].len);
		}
		while (text.len < 1000) {
			AUTO(buffer) filler = random_text("xyxy.", random_below(&seed, 40), &seed);
			const struct buffer *value = &values[random_below(&seed, 5)];
			buffer_printf(&text, "%s%s", buffer_text(&filler),
				      value->bytes + random_below(&seed, 2));
		}
		AUTO(buffer) expected = mask_naively(values, 5, &text);
		AUTO(buffer)
		out = mask_in_pieces(masker, text.bytes, text.len, 1 << round % 11, &seed);
		assert_string_equal(out.bytes, expected.bytes);
		for (int i = 0; i < 5; i++)
			buffer_cleanup(&values[i]);
	}
}

TEST(any_split_of_tangled_escapes_gives_the_same_output)
{
	const char *const words[] = {"n1n1n1", "n1",       "%6e",     "%31",
				     "\\",     "%",        "\n",      "\r",
				     " ",      "\\u006e",  "\\ud83d", "\033[1m",
				     "\033",   "bjFuMW4x", "6e31",    "AAAAAAAAAAAAAAAA"};
	AUTO(masker) *masker = masker_of("n1n1n1");

	masker_add(masker, "L", "1n1\\%n1 n", 9);
	for (uint64_t round = 0, seed = 4; round < 500; round++) {
		AUTO(buffer) text = {0};
		AUTO(buffer) whole = {0};
		while (text.len < 600)
			buffer_append_text(&text, words[random_below(&seed, COUNT_OF(words))]);
		masker_apply(masker, text.bytes, text.len, &whole);
		AUTO(buffer)
		out = mask_in_pieces(masker, text.bytes, text.len, 1 << round % 8, &seed);
		assert_string_equal(out.bytes, whole.bytes);
		assert_null(strstr(out.bytes, "n1n1n1"));
	}
}

TEST(binary_data_passes_unchanged)
{
	AUTO(masker) *masker = masker_of(KEY);
	AUTO(buffer) data = {0};
	uint64_t seed = 5;

	while (data.len < 1 << 20)
		buffer_append(&data, &(char){(char)random_below(&seed, 256)}, 1);
	AUTO(buffer) out = mask_in_pieces(masker, data.bytes, data.len, 70000, &seed);
	assert_int_equal(out.len, data.len);
	assert_memory_equal(out.bytes, data.bytes, data.len);
}

/* Pieces of one byte are never taken for binary data, so they show what a full search finds. */
TEST(a_secret_amid_binary_data_is_found_as_in_text)
{
	for (uint64_t round = 0, seed = 7; round < 300; round++) {
		AUTO(buffer) value = random_text("abcXYZ019", 6 + round % 30, &seed);
		AUTO(buffer) data = {0}, whole = {0};
		if (round % 7 == 0)
			value.bytes[random_below(&seed, value.len)] = '\xe9';
		AUTO(masker) *masker = masker_of(value.bytes);
		AUTO_FREE char *escaped =
			xasprintf("%%%02x\033[m%s", value.bytes[0] & 0xff, value.bytes + 1);
		const char *const words[] = {value.bytes, escaped, value.bytes + 1,
					     "\\",        "%4",    "\n"};
		size_t planted = 0;
		for (int i = 0; i < 20; i++) {
			AUTO(buffer)
			filler = random_text("\x80\xc3\xff.", random_below(&seed, 400), &seed);
			size_t word = random_below(&seed, COUNT_OF(words));
			buffer_printf(&data, "%s\xff%s", buffer_text(&filler), words[word]);
			planted += word < 2;
		}
		assert_int_equal(masker_apply(masker, data.bytes, data.len, &whole), planted);
		for (size_t longest = 1; longest < 1000; longest *= 20) {
			AUTO(buffer)
			out = mask_in_pieces(masker, data.bytes, data.len, longest, &seed);
			assert_string_equal(out.bytes, whole.bytes);
		}
	}
}

/* A search that went back over what it had seen would take hours here. */
TEST(the_largest_value_survives_near_misses_in_small_pieces)
{
	uint64_t seed = 6;
	AUTO(buffer) value = random_text("x", SECRET_MAX, &seed);
	AUTO(buffer) text = random_text("x", 8 * (size_t)SECRET_MAX, &seed);

	value.bytes[value.len - 1] = text.bytes[text.len - 1] = '!';
	AUTO(masker) *masker = masker_of(value.bytes);
	AUTO(buffer) out = mask_in_pieces(masker, text.bytes, text.len, 4, &seed);
	assert_string_equal(out.bytes + text.len - value.len, "[vault:K]");
}

TEST(masked_json_stays_valid)
{
	const char *const cases[][3] = {
		{"name1234", "[\"a\\name1234\"]", "[\"a[vault:K]\"]"},
		{"abcde\\", "[\"abcde\\\"\"]", "[\"[vault:K]\"]"},
		{"12345678", "{\"a\":12345678,\"b\":true}", "{\"a\":\"[vault:K]\",\"b\":true}"},
		{"ab\",\"cd", "[\"ab\",\"cd\",\"ab\\\",\\\"cd\"]", "[\"ab\",\"cd\",\"[vault:K]\"]"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(masker) *masker = masker_of(cases[i][0]);
		AUTO(buffer) out = {0};
		assert_int_equal(masker_apply_json(masker, cases[i][1], strlen(cases[i][1]), &out),
				 1);
		assert_string_equal(out.bytes, cases[i][2]);
	}
}

RUN_TESTS(cmocka_unit_test(escapes_of_any_encoder_are_seen_through),
	  cmocka_unit_test(a_backslash_hides_no_punctuation_and_takes_no_other_letter),
	  cmocka_unit_test(a_secret_that_looks_like_an_escape_is_found),
	  cmocka_unit_test(a_value_that_is_short_without_its_white_space_is_masked_whole),
	  cmocka_unit_test(wrapped_base64_is_masked_at_every_offset),
	  cmocka_unit_test(a_key_loses_its_lines_and_keeps_its_armour),
	  cmocka_unit_test(only_the_secret_fields_of_a_credential_are_masked),
	  cmocka_unit_test(a_password_inside_a_value_is_masked_alone),
	  cmocka_unit_test(only_a_possible_prefix_is_held_back),
	  cmocka_unit_test(a_pause_releases_only_what_tells_nothing),
	  cmocka_unit_test(a_value_added_midway_keeps_what_was_begun),
	  cmocka_unit_test(overlapping_and_nested_values_agree_with_a_naive_search),
	  cmocka_unit_test(any_split_of_tangled_escapes_gives_the_same_output),
	  cmocka_unit_test(binary_data_passes_unchanged),
	  cmocka_unit_test(a_secret_amid_binary_data_is_found_as_in_text),
	  cmocka_unit_test(the_largest_value_survives_near_misses_in_small_pieces),
	  cmocka_unit_test(masked_json_stays_valid))
