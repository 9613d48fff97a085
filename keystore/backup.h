/* A whole store as one encrypted file, which any of its key slots opens. */
#pragma once

#include <stdio.h>

#include "keystore/rekey.h"

/* From one snapshot, so tasks can go on. progress may be NULL. The caller checks and syncs file. */
int store_back_up(struct store *store, FILE *file, store_progress *progress, struct error *err);

/* Unlocks a store by whichever of its slots is at hand. */
typedef int store_unlocker(struct store *store, struct error *err);

/* Makes the store from a backup, whole or not at all. Fails with EEXIST if there is one. */
int store_restore(FILE *file, store_unlocker *unlock, struct error *err);

/*
 * Puts an unlocked store back to a backup of itself. It keeps its present key slots, its
 * revocations and today's spend. Call it outside any transaction, right after store_back_up(): it
 * fails with EAGAIN rather than drop a change that this connection has not seen. Unless *replaced
 * is set, a failure has changed nothing.
 */
int store_revert(struct store *store, FILE *file, store_unlocker *unlock, bool *replaced,
		 struct error *err);
