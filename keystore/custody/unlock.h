/* Opening the store with whichever key slot is at hand. */
#pragma once

#include "keystore/store.h"

/* Connects and unlocks. It may ask for the passphrase on the terminal. */
int store_open(struct store **out, struct error *err);

/* Unlocks a connected store. With may_prompt false it fails where it would have to ask. */
int unlock_by_slot(struct store *store, bool may_prompt, struct error *err);

/* Adds the paths that no task may see: the store's directory and every known key file. */
int unlock_private_paths(struct store *store, struct arena *arena, struct strings *paths,
			 struct error *err);
