/*
 * Which supervisors are alive. Each holds a lock on one byte of the store's directory, which the
 * kernel drops when it dies, whatever became of its pid. A lock file could be tidied away.
 */
#pragma once

#include "keystore/sealed/state.h"

/* Lasts until the store is freed. */
int presence_claim(struct store *store, const char *task, struct error *err);
/* Returns 1 if a live process has claimed the task. */
int presence_is_claimed(struct store *store, const char *task, struct error *err);

/* Equal only for processes that see the same pids and the same locks. */
int presence_place(struct store *store, const char **out, struct error *err);
