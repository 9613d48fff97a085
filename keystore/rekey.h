/* Replacing every key that seals something. */
#pragma once

#include "keystore/store.h"

typedef void store_progress(int64_t done, int64_t total);

/*
 * Gives the store a new master key, and each agent a new key, all or not at all. Slots keep
 * working, and the audit key stays. progress may be NULL. Call it outside any transaction.
 */
int store_rekey(struct store *store, store_progress *progress, struct error *err);
