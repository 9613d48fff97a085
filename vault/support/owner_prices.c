#include "vault/support/owner_prices.h"

#include "base/units.h"
#include "keystore/notes.h"

int owner_prices_load(struct store *store, struct prices **out, struct error *err)
{
	AUTO(secret) *stored = NULL;

	TRY(note_get(store, NULL, PRICES_NOTE, &stored, err));
	return prices_load(stored ? stored->bytes : NULL, stored ? stored->len : 0, out, err);
}

static int amend(struct store *store, const struct price_list *changes,
		 const struct audit_event *event, struct error *err)
{
	AUTO(prices) *prices = NULL;
	AUTO(buffer) stored = {0};

	TRY(store_record(store, event, err));
	TRY(owner_prices_load(store, &prices, err));
	prices_amend(prices, changes, &stored);
	return note_put(store, NULL, PRICES_NOTE, stored.bytes, stored.len, err);
}

int owner_prices_change(struct store *store, const struct price_list *changes,
			const struct audit_event *event, struct error *err)
{
	if (store_begin(store, SQL_WRITE_SYNCED, err) < 0) {
		json_decref(event->detail);
		return negative(err->code);
	}
	return store_end(store, amend(store, changes, event, err), err);
}

const char *price_date_today(struct arena *arena)
{
	return arena_copy(arena, format_time(clock_now()).text, strlen("2027-01-02"));
}

json_t *price_to_json(const struct price *price)
{
	json_t *row = json_pack("{so}", "model", json_text(price->model));

	for (const struct option_spec *figure = price_options; figure->name; figure++) {
		const struct amount *amount = option_field(figure, price);
		AUTO_FREE char *key = xstrdup(figure->name);

		for (char *dash = key; (dash = strchr(dash, '-'));)
			*dash = '_';
		json_object_set_new(row, key,
				    !amount->set                   ? json_null()
				    : figure->type == OPTION_MONEY ? json_dollars(amount->value)
								   : json_integer(amount->value));
	}
	json_object_set_new(row, "source", json_text(price->source));
	json_object_set_new(row, "date", json_text(price->date));
	return row;
}
