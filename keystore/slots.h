/*
 * Key slots: each holds the master key, wrapped so that one slot key opens it. Where a slot key
 * comes from (a file, a passphrase, a keyring) is the business of custody/.
 */
#pragma once

#include "keystore/store.h"

enum { SLOT_KEY_SIZE = 32, SLOT_ID_SIZE = 9 }; /* eight hexadecimal digits and a NUL byte */

struct slot {
	const char *id;
	const char *kind;
	const char *parameters; /* public text, for the slot's kind to read: a salt, a path */
	int64_t created;        /* the store fills it in */
};

/* Oldest first. While the store is locked nothing in the list is authenticated. */
int slot_list(struct store *store, struct arena *arena, struct slot **out, size_t *count,
	      struct error *err);

/* Unlocks the store. Fails with EKEYREJECTED if key is not that slot's. */
int slot_unlock(struct store *store, const char *id, const struct secret *key, struct error *err);

/* The caller makes the id, with random_hex(). The key is not needed again, not even to rekey. */
int slot_add(struct store *store, const struct slot *slot, const struct secret *key,
	     struct error *err);

/* Fails with ENOENT, or with EPERM for the last slot. Call it outside any transaction. */
int slot_remove(struct store *store, const char *id, struct error *err);
