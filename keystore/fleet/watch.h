/* A supervisor's part in a fleet: hearing of revocations, and showing that it is still there. */
#pragma once

#include <event2/event.h>

#include "keystore/store.h"

struct fleet_watch;

/*
 * Asks for the task to be killed and then ended. The reason is "revoked", "unreachable" (the
 * database has been away too long) or "lost" (another machine has given the task up).
 */
typedef void fleet_stop(void *context, const char *reason);

/* After task_begin(). With a store that is not shared there is nothing to do, and *out is NULL. */
int fleet_watch_start(struct store *store, struct event_base *events, const char *task,
		      fleet_stop *stop, void *context, struct fleet_watch **out, struct error *err);

/* Before the store and the loop are freed. */
void fleet_watch_free(struct fleet_watch *watch);
