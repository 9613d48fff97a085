/* What must outlast a crash while a provider is called: JSON objects in sealed notes. */
#pragma once

#include "keystore/entries.h"

/* The label of a note that goes when the entry does. */
const char *journal_label(struct arena *arena, const struct entry *entry, const char *subject);

/* *out is NULL if there is none. */
int journal_get(struct store *store, const char *label, json_t **out, struct error *err);
/* NULL removes it. */
int journal_put(struct store *store, const char *label, const json_t *record, struct error *err);

/* One process at a time, on any machine, has an entry's turn. Starts as {0}. */
struct turn {
	struct store *store;
	const char *label;
};

/* Fails with EBUSY after patience. A turn ends with its process, or at the latest after length. */
int turn_take(struct store *store, const struct entry *entry, int64_t patience, int64_t length,
	      struct arena *arena, struct turn *out, struct error *err);
void turn_cleanup(struct turn *turn);
