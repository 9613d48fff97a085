/* What the owner writes: .env files, flat JSON, policies, bindings, quantities and prices. */
#include "injector/meter/prices.h"
#include "keystore/terms/binding.h"
#include "keystore/terms/policy.h"
#include "tests/fuzz/fuzz.h"
#include "vault/support/dotenv.h"

/* A file saved on Windows gives the same values, or is refused alike. */
static void check_dotenv(struct wire input, struct arena *arena)
{
	enum dialect dialect = take_choice(&input, DIALECT_PYTHON + 1);
	AUTO(buffer) text = {0}, windows = {0};
	AUTO(dotenv) file = {0}, other = {0};
	struct error err;

	buffer_append(&text, input.next, input.left);
	int result = dotenv_parse(&text, dialect, arena, &file, &err);
	if (holds(input, "\r") || holds(input, "\xef\xbb\xbf"))
		return;
	buffer_append_text(&windows, "\xef\xbb\xbf");
	for (size_t i = 0; i < input.left; i++) {
		buffer_append_text(&windows, input.next[i] == '\n' ? "\r" : "");
		buffer_append(&windows, input.next + i, 1);
	}
	REQUIRE(dotenv_parse(&windows, dialect, arena, &other, &err) == result);
	REQUIRE(result < 0 || json_equal(file.values, other.values));
}

/* False if the options are refused. Otherwise they survive being stored. */
static bool read_options(const struct option_spec *table, struct wire text, void *fields,
			 void *copy, struct arena *arena)
{
	json_auto_t *written = NULL, *loaded = NULL;
	AUTO(buffer) stored = {0}, restored = {0};
	struct error err;

	if (json_parse(text.next, text.left, &written, &err) < 0 ||
	    options_from_json(table, fields, written, arena, &err) < 0)
		return false;
	json_auto_t *first = options_to_json(table, fields);
	json_append(&stored, first);
	REQUIRE(json_parse(stored.bytes, stored.len, &loaded, &err) == 0);
	REQUIRE(options_from_json(table, copy, loaded, arena, &err) == 0);
	json_auto_t *second = options_to_json(table, copy);
	json_append(&restored, second);
	REQUIRE(same(bytes_of(&stored), bytes_of(&restored)));
	return true;
}

static void check_policy(struct wire input, struct arena *arena)
{
	struct policy policy = {0}, copy = {0};
	struct error err;

	if (read_options(policy_options, input, &policy, &copy, arena))
		policy_check_within(&policy, &copy, &err);
}

static void check_binding(struct wire input, struct arena *arena)
{
	struct binding binding = {0}, copy = {0};
	struct error err;

	if (!read_options(binding_options, take_line(&input), &binding, &copy, arena) ||
	    binding_check(&binding, &err) < 0)
		return;
	AUTO(secret) *value = secret_from(input.next, input.left);
	binding_check_value(&binding, value, &err);
}

static void check_quantity(struct wire input, struct arena *arena)
{
	static const struct {
		int (*parse)(const char *text, int64_t *out, struct error *err);
		struct formatted (*format)(int64_t value);
	} units[] = {{parse_money, format_money},
		     {parse_duration, format_duration},
		     {parse_size, format_size}};
	int64_t value = 0, again = 0;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (units[i].parse(text_of(input, arena), &value, &err) < 0)
			continue;
		REQUIRE(0 <= value && value <= AMOUNT_MAX);
		REQUIRE(units[i].parse(units[i].format(value).text, &again, &err) == 0);
		REQUIRE(again == value);
	}
}

/* Whatever an import accepts can be loaded again. */
static void check_prices(struct wire input, struct arena *arena)
{
	AUTO(buffer) file = {0}, stored = {0};
	AUTO(prices) *before = NULL, *after = NULL;
	struct price_list list = {0};
	struct price price;
	size_t skipped = 0;
	struct error err;

	buffer_append(&file, input.next, input.left);
	if (prices_from_litellm(&file, "2027-01-01", arena, &list, &skipped, &err) < 0)
		return;
	REQUIRE(prices_load(NULL, 0, &before, &err) == 0);
	prices_amend(before, &list, &stored);
	REQUIRE(prices_load(stored.bytes, stored.len, &after, &err) == 0);
	for (size_t i = 0; i < list.count; i++)
		REQUIRE(prices_find(after, list.items[i].model, arena, &price));
}

PARSERS({'e', check_dotenv}, {'p', check_policy}, {'b', check_binding}, {'u', check_quantity},
	{'l', check_prices});
