/* The flags that choose a kind of key slot, for `init` and `slot add`. */
#pragma once

#include "base/options.h"
#include "keystore/custody/slot_keys.h"

struct slot_choice {
	bool keyring;
	bool passphrase;
	const char *key_file;
};

extern const struct option_spec slot_choice_options[];

int slot_choice_count(const struct slot_choice *choice);

/* Creates the key file, asks for the passphrase or writes to the keyring. */
int slot_choice_make(const struct slot_choice *choice, struct arena *arena, struct new_slot *out,
		     struct error *err);
