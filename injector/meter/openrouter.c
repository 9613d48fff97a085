/* OpenRouter resells other providers' APIs, from hosts whose prices differ. */
#include "base/units.h"
#include "injector/meter/api.h"

/* Its hosts add prompts of their own. */
enum { HIDDEN_PROMPT = 1024 };

bool openrouter_find_price(const struct prices *prices, const char *model, struct arena *arena,
			   struct price *out)
{
	const char *slash = strchr(model, '/');

	if (ends_with(model, ":free") && slash && !memchr(slash, ':', strlen(slash) - 5)) {
		*out = (struct price){.model = model, .rates = {amount_of(0), amount_of(0)}};
		return true;
	}
	if (!starts_with(model, "anthropic/") && !starts_with(model, "openai/") &&
	    !starts_with(model, "google/"))
		return false;

	char *name = arena_strdup(arena, slash + 1);
	/* claude-sonnet-4.5 is Anthropic's claude-sonnet-4-5. */
	for (char *dot = name; starts_with(name, "claude") && (dot = strchr(dot, '.'));)
		*dot = '-';
	return prices_find(prices, name, arena, out);
}

static json_t *stated_ceiling(const struct demand *demand)
{
	return member(member(demand->body, "provider"), "max_price");
}

void openrouter_take_fields(struct demand *demand)
{
	static const char *const harmless[] = {"usage", "transforms", "session_id", "trace"};

	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		json_object_del(demand->body, harmless[i]);
	demand_change(demand, "provider", "max_price",
		      json_is_object(stated_ceiling(demand)) ? json_copy(stated_ceiling(demand))
							     : json_object());
	json_object_del(demand->body, "provider");
	demand->input += HIDDEN_PROMPT;
	demand->uncountable = true;
}

static void lower_ceiling(json_t *ceiling, const char *key, int64_t rate)
{
	const json_t *stated = member(ceiling, key);
	double dollars = json_is_string(stated) ? strtod(json_string_value(stated), NULL)
						: json_number_value(stated);

	if (!(dollars > 0 && dollars * (double)DOLLAR <= (double)rate))
		json_object_set_new(ceiling, key, json_dollars(rate));
}

void openrouter_limit_price(struct demand *demand)
{
	json_t *ceiling = member(member(demand->patch, "provider"), "max_price");
	const char *const keys[] = {[TOKENS_INPUT] = "prompt", [TOKENS_OUTPUT] = "completion"};

	if (demand->has_files)
		demand_unbounded(demand, "the parsing of content of the type", "file");
	/* Some hosts of a model are regional ones. */
	demand->maybe_regional = true;
	for (enum token_kind kind = 0; kind < COUNT_OF(keys); kind++) {
		int64_t rate = cost_rate(&demand->price, kind, demand->input);
		lower_ceiling(ceiling, keys[kind],
			      cost_with_surcharges(&demand->price, rate, demand->priority, true));
	}
}
