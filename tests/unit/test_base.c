#include "tests/unit/unit.h"

#include "base/options.h"
#include "base/text.h"
#include "base/units.h"
#include "base/wire.h"

TEST(money_is_exact_both_ways)
{
	const char *const amounts[] = {"$0.10", "$5.00", "$0.000000001", "$1234.5678", "$0.00"};
	struct error err;
	int64_t amount = 0;

	for (size_t i = 0; i < COUNT_OF(amounts); i++) {
		assert_ok(parse_money(amounts[i], &amount, &err));
		assert_string_equal(format_money(amount).text, amounts[i]);
	}
	assert_ok(parse_money(".1", &amount, &err));
	assert_int_equal(amount, DOLLAR / 10);
}

TEST(doubtful_numbers_are_refused)
{
	const char *const texts[] = {"",   "-1",    "1,5", "1e3",
				     "1.", "1.2.3", " 1",  "99999999999999999999"};
	struct error err;
	int64_t amount = 0;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_fails(parse_money(texts[i], &amount, &err), "expected US dollars");
	assert_fails(parse_count("1.5", &amount, &err), "whole number");
}

TEST(durations_and_sizes_take_units)
{
	struct error err;
	int64_t value = 0;

	assert_ok(parse_duration("1.5h", &value, &err));
	assert_string_equal(format_duration(value).text, "90m");
	assert_ok(parse_duration("2", &value, &err));
	assert_int_equal(value, 2 * SECOND);
	assert_ok(parse_size("2048kib", &value, &err));
	assert_string_equal(format_size(value).text, "2M");
}

TEST(escaping_leaves_only_what_a_terminal_shows)
{
	const char text[] = "caf\xc3\xa9\033[2J\n\xff\xc2\x9b";
	AUTO(buffer) out = {0};

	text_escape(&out, text, sizeof text - 1);
	assert_string_equal(out.bytes, "caf\xc3\xa9\\x1b[2J\\x0a\\xff\\xc2\\x9b");
}

TEST(a_cut_message_is_malformed_at_every_length)
{
	AUTO(arena) arena = {0};
	AUTO(buffer) message = {0};
	struct strings words = strings_split(&arena, "a bb ccc dddd e", " ");

	wire_put_number(&message, -7);
	wire_put_strings(&message, &words);
	for (size_t len = 0; len <= message.len; len++) {
		struct wire in = wire_of(message.bytes, len);
		int64_t number = wire_number(&in);
		struct strings read = wire_strings(&in, &arena);
		assert_int_equal(wire_ended(&in), len == message.len);
		if (wire_ended(&in)) {
			assert_int_equal(number, -7);
			assert_string_equal(strings_join(&arena, &read, "+"), "a+bb+ccc+dddd+e");
		}
	}
}

struct sample {
	struct amount cap;
	struct strings hosts;
	struct amount soft;
};

static const struct option_spec sample_options[] = {
	{"cap", OPTION_MONEY, offsetof(struct sample, cap), "USD"},
	{"hosts", OPTION_LIST, offsetof(struct sample, hosts), "HOST"},
	{"soft", OPTION_SWITCH, offsetof(struct sample, soft)},
	{0},
};

TEST(options_survive_json)
{
	const char text[] = "{\"cap\":0.29,\"hosts\":[],\"soft\":false}";
	AUTO(arena) arena = {0};
	AUTO(buffer) out = {0};
	json_auto_t *object = NULL;
	struct sample sample = {0};
	struct error err;

	assert_ok(json_parse(text, sizeof text - 1, &object, &err));
	assert_ok(options_from_json(sample_options, &sample, object, &arena, &err));
	assert_int_equal(sample.cap.value, 290000000);
	json_auto_t *again = options_to_json(sample_options, &sample);
	json_append(&out, again);
	assert_string_equal(out.bytes, text);
}

RUN_TESTS(cmocka_unit_test(money_is_exact_both_ways),
	  cmocka_unit_test(doubtful_numbers_are_refused),
	  cmocka_unit_test(durations_and_sizes_take_units),
	  cmocka_unit_test(escaping_leaves_only_what_a_terminal_shows),
	  cmocka_unit_test(a_cut_message_is_malformed_at_every_length),
	  cmocka_unit_test(options_survive_json))
