/*
 * A store's rows as one file that fits either database. Sealed rows and key slots come first, as
 * they are, so that a slot can open the rest: the other rows, encrypted under the master key.
 * All of it happens within a transaction.
 */
#pragma once

#include <stdio.h>

#include "keystore/rekey.h"
#include "keystore/sealed/state.h"

int archive_write(struct store *store, FILE *file, store_progress *progress, struct error *err);

/* Empties every table. */
int archive_clear(struct store *store, struct error *err);
/* Reads up to where the store must be unlocked. Nothing is authenticated yet. */
int archive_read_sealed(struct store *store, FILE *file, struct error *err);
int archive_read_rest(struct store *store, FILE *file, struct error *err);
