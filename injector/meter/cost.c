#include "injector/meter/cost.h"

#include <sys/param.h>

#include "base/units.h"

#define MILLION INT64_C(1000000)

/* The highest that any provider asks, for a model whose own figure is unknown. */
#define DEAREST_PRIORITY (DOLLAR * 5 / 2)
#define DEAREST_SEARCHES (35 * DOLLAR)

#define REGIONAL_FACTOR (DOLLAR * 11 / 10)

static int64_t product(int64_t a, int64_t b)
{
	int64_t result = 0;

	return __builtin_mul_overflow(a, b, &result) ? AMOUNT_MAX : MIN(result, AMOUNT_MAX);
}

int64_t cost_sum(int64_t a, int64_t b)
{
	return MIN(a + b, AMOUNT_MAX);
}

/* count * rate / unit, without the overflow. */
static int64_t scaled(int64_t count, int64_t rate, int64_t unit)
{
	int64_t whole = cost_sum(product(count, rate / unit), product(count / unit, rate % unit));

	return cost_sum(whole, howmany((count % unit) * (rate % unit), unit));
}

int64_t tokens_input(const struct tokens *tokens)
{
	int64_t input = 0;

	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		input += kind == TOKENS_OUTPUT ? 0 : tokens->of[kind];
	return input;
}

int64_t cost_from_dollars(double dollars)
{
	/* Short of a whole unit, so that the error in a decimal such as 0.1 is not rounded up. */
	double amount = dollars * (double)DOLLAR + 0.99;

	return amount < (double)AMOUNT_MAX ? (int64_t)MAX(amount, 0) : AMOUNT_MAX;
}

int64_t cost_rate(const struct price *price, enum token_kind kind, int64_t input)
{
	int64_t rate = amount_or(price->rates[kind], price->rates[TOKENS_INPUT].value);

	if (input <= amount_or(price->long_threshold, INT64_MAX))
		return rate;
	if (kind == TOKENS_OUTPUT || price->long_rates[kind].set)
		return amount_or(price->long_rates[kind], rate);
	return MAX(rate, price->long_rates[TOKENS_INPUT].value);
}

int64_t cost_of_tokens(const struct price *price, const struct tokens *tokens)
{
	int64_t input = tokens_input(tokens), cost = 0;

	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		cost = cost_sum(cost,
				scaled(tokens->of[kind], cost_rate(price, kind, input), MILLION));
	return cost;
}

int64_t cost_of_searches(const struct price *price, int64_t searches)
{
	return scaled(searches, amount_or(price->web_search, DEAREST_SEARCHES), 1000);
}

int64_t cost_with_surcharges(const struct price *price, int64_t cost, bool priority, bool regional)
{
	if (priority)
		cost = scaled(cost, MAX(amount_or(price->priority, DEAREST_PRIORITY), DOLLAR),
			      DOLLAR);
	return regional ? scaled(cost, REGIONAL_FACTOR, DOLLAR) : cost;
}

/* The true input may fall on either side of the long-context threshold. */
static int64_t worst_rate(const struct demand *demand, enum token_kind kind)
{
	return MAX(cost_rate(&demand->price, kind, 0),
		   cost_rate(&demand->price, kind, demand->input));
}

/* The most that a million of the demand's input tokens can cost. */
static int64_t cost_worst_input_rate(const struct demand *demand)
{
	int64_t rate = MAX(worst_rate(demand, TOKENS_INPUT), worst_rate(demand, TOKENS_CACHE_READ));

	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		if (demand->may_be[kind])
			rate = MAX(rate, worst_rate(demand, kind));
	return rate;
}

int64_t demand_output(const struct demand *demand, int64_t limit)
{
	return product(demand->generations, limit + demand->extra_output);
}

int64_t cost_at_worst(const struct demand *demand, int64_t limit)
{
	int64_t input = scaled(demand->input, cost_worst_input_rate(demand), MILLION);
	int64_t output =
		scaled(demand_output(demand, limit), worst_rate(demand, TOKENS_OUTPUT), MILLION);

	return cost_with_surcharges(&demand->price, cost_sum(input, output), demand->priority,
				    demand->regional || demand->maybe_regional);
}
