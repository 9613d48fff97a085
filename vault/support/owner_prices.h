/* The prices that the owner keeps in the store. */
#pragma once

#include "injector/meter/prices.h"
#include "keystore/store.h"

int owner_prices_load(struct store *store, struct prices **out, struct error *err);

/* Stores the changes, as prices_amend() takes them, together with the event. */
int owner_prices_change(struct store *store, const struct price_list *changes,
			const struct audit_event *event, struct error *err);

/* In UTC, as a price's date. */
const char *price_date_today(struct arena *arena);

/* The figures under their options' names, with underscores; null where one is unknown. */
json_t *price_to_json(const struct price *price);
