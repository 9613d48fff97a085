/* A table is lines of tab-separated text, sorted by model, so it is searched without loading. */
#include "injector/meter/prices.h"

#include <ctype.h>

#include "base/units.h"

#define NEWLINE "\n"

static const char built_in[] =
#include "prices.inc"
	;

struct prices {
	struct buffer owners;
};

#define FIGURE(name, type, field, placeholder, help)                         \
	{                                                                    \
		name, type, offsetof(struct price, field), placeholder, help \
	}
#define RATE(name, field, help) FIGURE(name, OPTION_MONEY, field, "USD", help)
#define TOKENS(name, field, help) FIGURE(name, OPTION_COUNT, field, "TOKENS", help)

const struct option_spec price_options[] = {
	RATE("input", rates[TOKENS_INPUT], "Per million input tokens"),
	RATE("output", rates[TOKENS_OUTPUT], "Per million output tokens"),
	RATE("cache-read", rates[TOKENS_CACHE_READ], "Per million read from the cache"),
	RATE("cache-write", rates[TOKENS_CACHE_WRITE], "Per million written to the cache"),
	RATE("cache-write-1h", rates[TOKENS_CACHE_WRITE_HOUR], "The same, kept for an hour"),
	RATE("audio-input", rates[TOKENS_AUDIO], "Per million audio tokens"),
	TOKENS("long-threshold", long_threshold, "More input than this pays the --long-* prices"),
	RATE("long-input", long_rates[TOKENS_INPUT], "--input, past the threshold"),
	RATE("long-output", long_rates[TOKENS_OUTPUT], "--output, past the threshold"),
	RATE("long-cache-read", long_rates[TOKENS_CACHE_READ], "--cache-read, past the threshold"),
	RATE("long-cache-write", long_rates[TOKENS_CACHE_WRITE],
	     "--cache-write, past the threshold"),
	RATE("long-cache-write-1h", long_rates[TOKENS_CACHE_WRITE_HOUR],
	     "--cache-write-1h, past the threshold"),
	TOKENS("window", window, "The most input that the model takes"),
	TOKENS("max-output", max_output, "The most output that it gives"),
	FIGURE("priority", OPTION_MONEY, priority, "FACTOR", "Multiplier for the faster tier"),
	RATE("web-search", web_search, "Per thousand searches that the provider runs"),
	{0},
};

int model_name_check(const char *name, struct error *err)
{
	size_t len = 0;

	while (isgraph((unsigned char)name[len]))
		len++;
	if (len == 0 || len > MODEL_NAME_MAX || name[len])
		return fail(err, EINVAL,
			    "a model's name is 1 to %d ASCII characters without spaces",
			    MODEL_NAME_MAX);
	return 0;
}

int prices_load(const void *stored, size_t len, struct prices **out, struct error *err)
{
	if (len > 0 && (((const char *)stored)[len - 1] != '\n' || memchr(stored, '\0', len)))
		return fail(err, EBADMSG, "the stored prices are damaged; restore a backup");
	*out = xzalloc(sizeof **out);
	buffer_append(&(*out)->owners, stored, len);
	return 0;
}

void prices_free(struct prices *prices)
{
	if (prices)
		buffer_cleanup(&prices->owners);
	free(prices);
}

static const char *next_row(const char *row)
{
	return strchr(row, '\n') + 1;
}

static bool row_parse(const char *row, struct arena *arena, struct price *out)
{
	char *cells = arena_copy(arena, row, strcspn(row, "\n"));
	struct error ignored;

	*out = (struct price){.model = strsep(&cells, "\t")};
	out->source = strsep(&cells, "\t");
	out->date = strsep(&cells, "\t");
	for (const struct option_spec *figure = price_options; figure->name; figure++) {
		const char *cell = strsep(&cells, "\t");
		if (cell && !equal(cell, "-") && option_set(figure, out, cell, arena, &ignored) < 0)
			return false;
	}
	return out->rates[TOKENS_INPUT].set && out->rates[TOKENS_OUTPUT].set;
}

static void row_append(struct buffer *table, const struct price *price)
{
	buffer_printf(table, "%s\t%s\t%s", price->model, price->source, price->date);
	for (const struct option_spec *figure = price_options; figure->name; figure++) {
		const struct amount *amount = option_field(figure, price);
		if (!amount->set)
			buffer_append_text(table, "\t-");
		else if (figure->type == OPTION_MONEY)
			buffer_printf(table, "\t%s", format_money(amount->value).text);
		else
			buffer_printf(table, "\t%jd", (intmax_t)amount->value);
	}
	buffer_append_text(table, "\n");
}

static const char *row_search(const char *table, size_t len, const char *model)
{
	size_t model_len = strlen(model);

	for (const char *low = table, *high = table + len; low < high;) {
		const char *before = memrchr(low, '\n', (size_t)(high - low) / 2);
		const char *row = before ? before + 1 : low;
		int order = strncmp(row, model, model_len);

		if (order == 0 && row[model_len] == '\t')
			return row;
		if (order < 0)
			low = next_row(row);
		else
			high = row;
	}
	return NULL;
}

bool prices_find(const struct prices *prices, const char *model, struct arena *arena,
		 struct price *out)
{
	const char *row = row_search(buffer_text(&prices->owners), prices->owners.len, model);
	struct price price;

	if (!row)
		row = row_search(built_in, sizeof built_in - 1, model);
	if (!row || !row_parse(row, arena, &price))
		return false;
	*out = price;
	return true;
}

static struct price_list table_parse(const char *table, struct arena *arena)
{
	struct price_list list = {0};
	struct price price;

	for (const char *row = table; *row; row = next_row(row))
		if (row_parse(row, arena, &price))
			*ARENA_PUSH(arena, list.items, list.count) = price;
	return list;
}

static int by_model(const void *a, const void *b)
{
	return strcmp(((const struct price *)a)->model, ((const struct price *)b)->model);
}

static bool gives_way(const struct price *newer, const struct price *older)
{
	return newer->source && equal(newer->source, PRICE_IMPORTED) &&
	       equal(older->source, PRICE_SET);
}

/* Both lists are sorted. */
static struct price_list overlay(struct price_list under, struct price_list over,
				 struct arena *arena)
{
	struct price_list merged = {0};

	for (size_t u = 0, o = 0; u < under.count || o < over.count;) {
		int order = u == under.count ? 1 : -1;
		if (u < under.count && o < over.count)
			order = by_model(&under.items[u], &over.items[o]);

		bool keep = order < 0 || (order == 0 && gives_way(&over.items[o], &under.items[u]));
		const struct price *winner = keep ? &under.items[u] : &over.items[o];
		if (winner->source)
			*ARENA_PUSH(arena, merged.items, merged.count) = *winner;
		u += order <= 0;
		o += order >= 0;
	}
	return merged;
}

struct price_list prices_list(const struct prices *prices, struct arena *arena)
{
	return overlay(table_parse(built_in, arena),
		       table_parse(buffer_text(&prices->owners), arena), arena);
}

void prices_amend(const struct prices *prices, const struct price_list *changes,
		  struct buffer *stored)
{
	AUTO(arena) arena = {0};
	struct price_list sorted = {
		arena_copy(&arena, changes->items, changes->count * sizeof *changes->items),
		changes->count,
	};

	qsort(sorted.items, sorted.count, sizeof *sorted.items, by_model);
	struct price_list amended =
		overlay(table_parse(buffer_text(&prices->owners), &arena), sorted, &arena);
	for (size_t i = 0; i < amended.count; i++)
		row_append(stored, &amended.items[i]);
}
