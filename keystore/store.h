/* A connection to the store, and its transactions. */
#pragma once

#include "audit/chain.h"

enum { MASTER_KEY_SIZE = 32 };

struct store;

/* $VAULT_DIR, or vault under the user's data directory. Absolute; it may not exist yet. */
int store_directory(struct arena *arena, const char **out, struct error *err);

/* Connects to the store, which stays locked. See store_open() in custody/unlock.h for the usual
 * way. */
int store_connect(struct store **out, struct error *err);

/*
 * Makes an unlocked store with a fresh master key and the agent "default", in an open
 * transaction: the caller adds a slot and calls store_end(). Until then no store exists.
 * Fails with EEXIST if there is one.
 */
int store_create(struct store **out, struct error *err);

/* Copies the key. Fails with EKEYREJECTED if it is not this store's. */
int store_unlock(struct store *store, const struct secret *master_key, struct error *err);

/* NULL while the store is locked. */
const struct secret *store_master_key(const struct store *store);
/* Random and public; the same for the store's whole life. */
const char *store_id(const struct store *store);
struct sql *store_db(struct store *store);

void store_free(struct store *store);
DEFINE_CLEANUP(store)

/*
 * Transactions nest, and every keystore function makes its own, so a caller needs these only to
 * join several steps. The outermost one must ask for all the access that the inner ones need.
 * store_end() commits if result is 0 or more, else rolls all of it back; it returns result, or
 * its own failure:
 *
 *	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
 *	return store_end(store, do_the_steps(store, err), err);
 *
 * Beginning fails with EKEYEXPIRED once another process has changed the master key: unlock again
 * and repeat. Whatever finds a row changed, missing or out of date fails with EBADMSG.
 */
int store_begin(struct store *store, enum sql_access access, struct error *err);
int store_end(struct store *store, int result, struct error *err);

/* Within a transaction: the audit chain, with its authenticated head. */
struct audit_chain *store_chain(struct store *store);

/* Commits an event that goes with no other change. Keystore functions record their own. */
int store_record(struct store *store, const struct audit_event *event, struct error *err);

/* Checks every row outside the audit log, which the caller checks against store_chain(). */
int store_verify(struct store *store, struct error *err);
