#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/listing.h"
#include "vault/support/owner_prices.h"

/* In full: a rate can be a fraction of a cent. */
static void format_rate(struct buffer *cell, const json_t *value,
			const json_t *row __attribute__((unused)))
{
	if (json_is_number(value))
		buffer_printf(cell, "$%.10g", json_number_value(value));
	else
		buffer_append_text(cell, "-");
}

static const struct column columns[] = {
	{"MODEL", "model"},
	{"INPUT/M", "input", format_rate},
	{"OUTPUT/M", "output", format_rate},
	{"CACHE READ", "cache_read", format_rate},
	{"CACHE WRITE", "cache_write", format_rate},
	{"SOURCE", "source"},
	{"AS OF", "date"},
	{0},
};

static int run(const struct invocation *call, struct error *err)
{
	AUTO(store) *store = NULL;
	AUTO(prices) *prices = NULL;
	json_auto_t *rows = json_array();

	TRY(store_open(&store, err));
	TRY(owner_prices_load(store, &prices, err));
	struct price_list list = prices_list(prices, call->arena);
	for (size_t i = 0; i < list.count; i++)
		if (call->operands.count == 0 ||
		    strings_match(&call->operands, list.items[i].model))
			json_array_append_new(rows, price_to_json(&list.items[i]));
	listing_print(rows, columns, call->json,
		      "No such model has a price. Add one with `vault price set`.");
	return 0;
}

const struct command command_price_list = {
	.name = "price list",
	.operands = "[GLOB...]",
	.summary = "List the models' prices, in dollars per million tokens",
	.details = "--json has every figure: long-context prices, limits and fees.",
	.example = "vault price list 'claude-*'",
	.max_operands = ANY_NUMBER,
	.takes_json = true,
	.run = run,
};
