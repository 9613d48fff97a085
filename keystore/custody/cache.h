/* The master key, held for a while in the user's kernel keyring. Tasks cannot reach that. */
#pragma once

#include "keystore/store.h"

/* The store is unlocked. */
int cache_put(const struct store *store, int64_t duration, struct error *err);
/* NULL if none is held. */
struct secret *cache_get(const struct store *store);
/* Returns whether one was held. */
bool cache_drop(const struct store *store);
