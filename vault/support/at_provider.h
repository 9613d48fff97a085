/* The second half of `vault revoke --at-provider`. */
#pragma once

#include "keystore/store.h"

struct held_secret {
	const char *agent;
	const char *name;
};

/*
 * Lists the secrets, asks unless confirmed is true, and has each provider kill its current value.
 * Each that is left is reported with its provider's console, and makes this fail at the end.
 * Call it outside any transaction, after the local revocation.
 */
int revoke_at_providers(struct store *store, const struct held_secret *secrets, size_t count,
			bool confirmed, struct error *err);
