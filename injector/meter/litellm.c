/* LiteLLM's price list: an object of models, with prices in dollars for one token. */
#include <sys/param.h>

#include "injector/meter/cost.h"

static const char *const rate_keys[TOKEN_KINDS] = {
	[TOKENS_INPUT] = "input_cost_per_token",
	[TOKENS_OUTPUT] = "output_cost_per_token",
	[TOKENS_CACHE_READ] = "cache_read_input_token_cost",
	[TOKENS_CACHE_WRITE] = "cache_creation_input_token_cost",
	[TOKENS_CACHE_WRITE_HOUR] = "cache_creation_input_token_cost_above_1hr",
	[TOKENS_AUDIO] = "input_cost_per_audio_token",
};

static struct amount dollars_at(const json_t *entry, const char *key, double times)
{
	const json_t *value = member(entry, key);

	if (!json_is_number(value) || json_number_value(value) < 0)
		return (struct amount){0};
	return amount_of(cost_from_dollars(json_number_value(value) * times));
}

static struct amount tokens_at(const json_t *entry, const char *key)
{
	double count = json_number_value(member(entry, key));

	return count >= 1 && count <= INT32_MAX ? amount_of((int64_t)count) : (struct amount){0};
}

static struct amount higher(struct amount a, struct amount b)
{
	return a.set && (!b.set || a.value > b.value) ? a : b;
}

/* Of several tiers, the highest rates are taken to begin at the lowest threshold. */
static void read_long_rate(const json_t *entry, const char *key, struct price *price)
{
	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++) {
		if (!starts_with(key, rate_keys[kind]) ||
		    !starts_with(key + strlen(rate_keys[kind]), "_above_"))
			continue;
		char *rest = NULL;
		long thousands =
			strtol(key + strlen(rate_keys[kind]) + strlen("_above_"), &rest, 10);
		if (!equal(rest, "k_tokens") || thousands <= 0 || thousands > INT32_MAX / 1000)
			continue;
		price->long_threshold = amount_of(
			MIN(amount_or(price->long_threshold, INT64_MAX), thousands * 1000));
		price->long_rates[kind] =
			higher(price->long_rates[kind], dollars_at(entry, key, 1e6));
	}
}

static struct amount priority_of(const json_t *entry)
{
	double standard = json_number_value(member(entry, "output_cost_per_token"));

	if (standard <= 0)
		return (struct amount){0};
	return dollars_at(entry, "output_cost_per_token_priority", 1 / standard);
}

/* False for a model that is not billed by the token alone, or has zeros for an unknown price. */
static bool read_entry(json_t *entry, struct price *price)
{
	const char *mode = word_at(entry, "mode"), *key = NULL;
	json_t *value = NULL;

	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		price->rates[kind] = dollars_at(entry, rate_keys[kind], 1e6);
	json_object_foreach (entry, key, value)
		read_long_rate(entry, key, price);
	price->rates[TOKENS_OUTPUT].set |= listed("embedding", mode);
	if (price->rates[TOKENS_OUTPUT].set)
		price->rates[TOKENS_OUTPUT] =
			higher(price->rates[TOKENS_OUTPUT],
			       dollars_at(entry, "output_cost_per_reasoning_token", 1e6));
	price->window = tokens_at(entry, "max_input_tokens");
	price->max_output = tokens_at(entry, "max_output_tokens");
	price->priority = priority_of(entry);
	price->web_search = dollars_at(member(entry, "search_context_cost_per_query"),
				       "search_context_size_high", 1000);
	return (!mode || listed("chat responses completion embedding", mode)) &&
	       price->rates[TOKENS_INPUT].set && price->rates[TOKENS_OUTPUT].set &&
	       (price->rates[TOKENS_INPUT].value > 0 || price->rates[TOKENS_OUTPUT].value > 0) &&
	       dollars_at(entry, "input_cost_per_request", 1).value == 0;
}

/* A list that knows less about a model than we do must not loosen its bound. */
static void keep_known_limits(struct price *price, const struct price *known)
{
	price->window = higher(price->window, known->window);
	price->max_output = higher(price->max_output, known->max_output);
	price->priority = price->priority.set ? price->priority : known->priority;
	price->web_search = price->web_search.set ? price->web_search : known->web_search;
	if (!price->long_threshold.set) {
		price->long_threshold = known->long_threshold;
		memcpy(price->long_rates, known->long_rates, sizeof price->long_rates);
	}
	if (!price->rates[TOKENS_CACHE_WRITE].set)
		price->rates[TOKENS_CACHE_WRITE] = known->rates[TOKENS_CACHE_WRITE];
}

/* Passing over such a rate would charge its tokens too little. */
static int check_rates(const char *model, const json_t *entry, struct error *err)
{
	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		if (json_is_string(member(entry, rate_keys[kind])))
			return fail(err, EINVAL, "%s of %.128s is text; write it as a number",
				    rate_keys[kind], model);
	return 0;
}

static int parse_list(const struct buffer *file, json_t **out, struct error *err)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	const char *text = buffer_text(file);
	size_t skipped = starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
	json_error_t problem;

	if (memchr(text, '\0', file->len))
		return fail(err, EINVAL, "it is UTF-16 or not text; save it as UTF-8");
	/* LiteLLM's own list repeats keys, and takes the last. */
	*out = json_loadb(text + skipped, file->len - skipped, 0, &problem);
	if (!*out && json_error_code(&problem) == json_error_invalid_utf8)
		return fail(err, EINVAL, "line %d is not UTF-8; save it as UTF-8", problem.line);
	if (!*out)
		return fail(err, EINVAL,
			    "not valid JSON at line %d, column %d; expected LiteLLM's price list",
			    problem.line, problem.column);
	return 0;
}

int prices_from_litellm(const struct buffer *file, const char *date, struct arena *arena,
			struct price_list *out, size_t *skipped, struct error *err)
{
	AUTO(prices) *built_in = NULL;
	json_auto_t *models = NULL;
	struct price_list list = {0};
	const char *model = NULL;
	json_t *entry = NULL;

	TRY(parse_list(file, &models, err));
	TRY(prices_load(NULL, 0, &built_in, err));
	json_object_foreach (models, model, entry) {
		struct price price = {arena_strdup(arena, model), PRICE_IMPORTED, date}, known;

		TRY(check_rates(model, entry, err));
		if (model_name_check(model, err) < 0 || !read_entry(entry, &price))
			continue;
		if (prices_find(built_in,
				starts_with(model, "gemini/") ? strchr(model, '/') + 1 : model,
				arena, &known))
			keep_known_limits(&price, &known);
		*ARENA_PUSH(arena, list.items, list.count) = price;
	}
	if (list.count == 0)
		return fail(err, EINVAL,
			    "no model has input_cost_per_token and output_cost_per_token; expected "
			    "LiteLLM's model_prices_and_context_window.json");
	*skipped = json_object_size(models) - list.count;
	*out = list;
	return 0;
}
