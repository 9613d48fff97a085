#include <stdio.h>

#include "base/units.h"
#include "keystore/custody/unlock.h"
#include "vault/command.h"
#include "vault/support/owner_prices.h"

struct options {
	struct price figures;
	bool reset;
};

static const struct option_spec reset_option[] = {
	{"reset", OPTION_FLAG, offsetof(struct options, reset), NULL,
	 "Forget the price that was set or imported"},
	{0},
};

static size_t copy_figures(struct price *to, const struct price *from)
{
	size_t copied = 0;

	for (const struct option_spec *figure = price_options; figure->name; figure++) {
		if (option_is_set(figure, from)) {
			option_copy(figure, to, from);
			copied++;
		}
	}
	return copied;
}

static int check_price(const struct price *price, struct error *err)
{
	bool has_long_rates = false;

	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		has_long_rates |= price->long_rates[kind].set;
	if (!price->rates[TOKENS_INPUT].set || !price->rates[TOKENS_OUTPUT].set)
		return fail(err, EINVAL,
			    "%s has no price yet; give both --input and --output, in dollars per "
			    "million tokens",
			    price->model);
	if (has_long_rates != price->long_threshold.set)
		return fail(err, EINVAL, "give --long-threshold and the --long-* prices together");
	if (amount_or(price->priority, DOLLAR) < DOLLAR)
		return fail(err, EINVAL, "--priority is a multiplier of 1 or more, such as 2");
	if (amount_or(price->window, 1) == 0)
		return fail(err, EINVAL, "--window is a number of tokens above 0, such as 128000");
	return 0;
}

static int set(struct store *store, const struct invocation *call, struct price *price,
	       struct error *err)
{
	const struct options *options = call->options;
	AUTO(prices) *prices = NULL;

	TRY(owner_prices_load(store, &prices, err));
	prices_find(prices, price->model, call->arena, price);
	if ((copy_figures(price, &options->figures) > 0) == options->reset)
		return fail(err, EINVAL,
			    "give figures, as in --input 3 --output 15, or else --reset");
	if (options->reset)
		*price = (struct price){.model = price->model};
	else
		TRY(check_price(price, err));
	price->source = options->reset ? NULL : PRICE_SET;
	price->date = price_date_today(call->arena);

	const struct audit_event event = {
		options->reset ? "price.reset" : "price.set",
		.detail = options_to_json(price_options, &options->figures),
	};
	json_object_set_new(event.detail, "model", json_text(price->model));
	return owner_prices_change(store, &(struct price_list){price, 1}, &event, err);
}

static int run(const struct invocation *call, struct error *err)
{
	struct price price = {.model = call->operands.items[0]};
	AUTO(store) *store = NULL;

	TRY(model_name_check(price.model, err));
	TRY(store_open(&store, err));
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store, set(store, call, &price, err), err));
	if (price.source)
		printf("For new tasks, %s costs %s in and %s out per million tokens.\n",
		       price.model, format_money(price.rates[TOKENS_INPUT].value).text,
		       format_money(price.rates[TOKENS_OUTPUT].value).text);
	else
		printf("For new tasks, %s has its built-in price, or none.\n", price.model);
	return 0;
}

const struct command command_price_set = {
	.name = "price set",
	.operands = "MODEL",
	.summary = "Set a model's price",
	.details = "Figures that you leave out stay as they are.",
	.example = "vault price set llama-3.3-70b --input 0.59 --output 0.79 --max-output 32768",
	.min_operands = 1,
	.max_operands = 1,
	.groups = {{price_options, offsetof(struct options, figures)}, {reset_option, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
