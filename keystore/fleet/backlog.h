/* A task's settlements that the store could not take, kept so that no budget stays reserved. */
#pragma once

#include "keystore/ledger.h"

/* Starts as {0}. */
struct backlog {
	struct settlement *settlements;
	size_t count;
};

/* Past a few thousand it drops them, and they are charged in full when the task ends. */
void backlog_add(struct backlog *backlog, const struct settlement *settlement);

/*
 * Settles those that are open. Call it first in each write transaction, since an admission may
 * reuse the number of a reservation that was never committed, and clean up after the commit.
 */
int backlog_settle(const struct backlog *backlog, struct store *store, const char *task,
		   struct error *err);

/* Leaves it empty. */
void backlog_cleanup(struct backlog *backlog);
