/* Opening the store with whichever key slot is at hand. */
#pragma once

#include "keystore/store.h"

/* Fails, saying why, inside a task: no store can be seen from there. */
int require_outside_task(struct error *err);

/* Connects and unlocks. It may ask for the passphrase on the terminal. */
int store_open(struct store **out, struct error *err);

/*
 * Unlocks a connected store with the first of these that it has: a key file, the key that
 * `vault unlock` left, the keyring, a typed passphrase or recovery key. With may_prompt false it
 * fails where it would have to ask.
 */
int unlock_by_slot(struct store *store, bool may_prompt, struct error *err);

/* The same, but the keyring may show its dialog, and a passphrase may be piped in. */
int unlock_on_request(struct store *store, struct error *err);

/* Adds the paths that no task may see: the store's directory and every known key file. */
int unlock_private_paths(struct store *store, struct arena *arena, struct strings *paths,
			 struct error *err);
