/* Tokens into money. Every result is rounded up, and none exceeds AMOUNT_MAX. */
#pragma once

#include "injector/meter/demand.h"

/* Tokens by kind; no token is counted twice. */
struct tokens {
	int64_t of[TOKEN_KINDS];
};

int64_t tokens_input(const struct tokens *tokens);

/* An amount from a number of dollars that a provider or a price list gives. */
int64_t cost_from_dollars(double dollars);

/* Per million, in a call with this much input. A missing rate is that of plain input. */
int64_t cost_rate(const struct price *price, enum token_kind kind, int64_t input);

int64_t cost_of_tokens(const struct price *price, const struct tokens *tokens);
int64_t cost_of_searches(const struct price *price, int64_t searches);
int64_t cost_with_surcharges(const struct price *price, int64_t cost, bool priority, bool regional);
int64_t cost_sum(int64_t a, int64_t b);

/* The most output tokens of the demand, if each generation stops at limit. */
int64_t demand_output(const struct demand *demand, int64_t limit);

/* The most that the demand can cost then. */
int64_t cost_at_worst(const struct demand *demand, int64_t limit);
