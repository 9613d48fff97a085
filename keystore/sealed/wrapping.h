/* Giving a new master key to the slots, without their keys. Within a transaction. */
#pragma once

#include <sodium.h>

#include "keystore/rekey.h"
#include "keystore/sealed/record.h"
#include "keystore/slots.h"

/* Enough to wrap a master key for a slot, and not to unwrap one. Only a tree holds it. */
struct slot_lock {
	unsigned char public_key[crypto_box_PUBLICKEYBYTES];
	unsigned char tagging_key[crypto_auth_KEYBYTES];
};

struct slot_set {
	struct slot *slots;
	struct slot_lock *locks;
	size_t count;
};

int slots_collect(struct store *store, struct arena *arena, struct slot_set *out,
		  struct error *err);
/* Makes these the only slots, each wrapping the present master key. */
int slots_replace(struct store *store, const struct slot_set *set, struct error *err);

/* store_rekey(), after which these are the only slots. */
int rekey_for_slots(struct store *store, const struct slot_set *slots, store_progress *progress,
		    struct error *err);
