/* Values that exist for one task: fetched by --from-command, or minted by a provider. */
#pragma once

#include "keystore/store.h"
#include "keystore/terms/binding.h"

struct lease {
	const char *agent;
	const char *task;
	const char *name;
	const struct binding *binding;  /* binding_is_dynamic() holds for it */
	const struct strings *writable; /* the task's paths: no program is looked up in them */
	int64_t cap;
	int64_t renew_at; /* set by lease_obtain(), by clock_now(); 0 for never */
};

/*
 * Gets the task's value, or at renew_at its next one; the one before works on until it expires.
 * A failure moves renew_at to the time for another try. Call it after task_begin() is committed,
 * outside any transaction. It may take a minute.
 */
int lease_obtain(struct store *store, struct lease *lease, struct secret **out, struct error *err);

/*
 * Revokes what was minted for tasks that have ended. What it cannot revoke it reports, and keeps
 * for a later call. Outside any transaction; it is one lookup if there is nothing to do.
 */
void leases_release(struct store *store);
