/* What models cost: a built-in table, under the owner's own. */
#pragma once

#include "base/options.h"

/* The label of the store's note that holds the owner's prices. */
#define PRICES_NOTE "prices"

/* Where a price came from. */
#define PRICE_SET "set"
#define PRICE_IMPORTED "imported"

enum { MODEL_NAME_MAX = 128 };

enum token_kind {
	TOKENS_INPUT,
	TOKENS_OUTPUT,
	TOKENS_CACHE_READ,
	TOKENS_CACHE_WRITE,
	TOKENS_CACHE_WRITE_HOUR,
	TOKENS_AUDIO,
	TOKEN_KINDS,
};

/* A figure that is unset is unknown, never free. Input and output rates are always set. */
struct price {
	const char *model;
	const char *source;
	const char *date;
	struct amount rates[TOKEN_KINDS];      /* per million tokens */
	struct amount long_threshold;          /* more input than this reprices the whole call */
	struct amount long_rates[TOKEN_KINDS]; /* with these */
	struct amount window;                  /* the most input tokens */
	struct amount max_output;
	struct amount priority;   /* the faster tier's price for each dollar of the standard one */
	struct amount web_search; /* per thousand */
};

/* The figures of a price, in the order of a table's columns. */
extern const struct option_spec price_options[];

struct price_list {
	struct price *items;
	size_t count;
};

struct prices;

/* The built-in table, under the owner's stored prices if there are any. */
int prices_load(const void *stored, size_t len, struct prices **out, struct error *err);
void prices_free(struct prices *prices);
DEFINE_CLEANUP(prices)

/* Matches the name exactly. */
bool prices_find(const struct prices *prices, const char *model, struct arena *arena,
		 struct price *out);

/* All that are in force, by name. */
struct price_list prices_list(const struct prices *prices, struct arena *arena);

/*
 * Appends the owner's prices as they are to be stored after the changes. An imported price never
 * replaces one that was set, and a change without a source removes the owner's price.
 */
void prices_amend(const struct prices *prices, const struct price_list *changes,
		  struct buffer *stored);

int model_name_check(const char *name, struct error *err);

/* Reads LiteLLM's model_prices_and_context_window.json. Counts what it cannot use in *skipped. */
int prices_from_litellm(const struct buffer *file, const char *date, struct arena *arena,
			struct price_list *out, size_t *skipped, struct error *err);
