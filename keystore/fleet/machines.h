/* Telling when another machine has vanished with its tasks. */
#pragma once

#include "keystore/store.h"

/* How long a task lives without its database: $VAULT_OFFLINE_LIMIT, or a minute. */
int fleet_offline_limit(int64_t *out, struct error *err);

/* Says that the task's supervisor will be heard from again within that duration, or is gone. */
int fleet_renew_lease(struct store *store, const char *task, int64_t duration, struct error *err);

/* tasks_reap(), and the same for other machines' tasks whose lease has run out. */
int fleet_reap(struct store *store, struct error *err);
/* The part for other machines, at the cost of one query unless some lease ran out a while ago. */
int fleet_reap_if_due(struct store *store, struct error *err);
