#include "keystore/sealed/state.h"

/* Grows with every write, so that a level can tell whether it made any. */
static int64_t progress(const struct store *store)
{
	return store->changes + store->chain.head.sequence;
}

int transaction_begin(struct store *store, enum sql_access access, struct error *err)
{
	TRY(sql_begin(store->nodes.db, access, err));
	store->access = access;
	store->must_sync = store->spoiled = false;
	store->progress_at[store->depth++] = progress(store);
	return 0;
}

static int begin_nested(struct store *store, enum sql_access access, struct error *err)
{
	if (store->depth == NESTING_MAX || (store->access == SQL_READ && access != SQL_READ))
		return fail(err, EDEADLK, "cannot nest this transaction; this is a bug in vault");
	store->must_sync |= access == SQL_WRITE_SYNCED && store->access != SQL_WRITE_SYNCED;
	store->progress_at[store->depth++] = progress(store);
	return 0;
}

int store_begin(struct store *store, enum sql_access access, struct error *err)
{
	if (!store->master_key && access != SQL_READ)
		return fail(err, ENOKEY, "the store is locked; run `vault unlock`");
	if (store->depth)
		return begin_nested(store, access, err);
	TRY(transaction_begin(store, access, err));
	int result = store->master_key ? root_load(store, err) : 0;
	if (result < 0)
		return store_end(store, result, err);
	store->progress_at[0] = progress(store);
	return 0;
}

static int commit(struct store *store, bool wrote, struct error *err)
{
	if (store->spoiled)
		return fail(err, ECANCELED, "a change to the store failed midway and was undone");
	if (wrote)
		TRY(root_save(store, err));
	TRY(sql_commit(store->nodes.db, err));
	store->generation += wrote;
	if (wrote)
		store->committed = store->chain.head;
	return store->must_sync ? sql_sync(store->nodes.db, err) : 0;
}

int store_end(struct store *store, int result, struct error *err)
{
	store->depth--;
	bool moved =
		progress(store) != store->progress_at[store->depth] || store->is_being_restored;
	bool wrote = store->access != SQL_READ && moved;

	if (store->depth) {
		/* There is no undoing a part, so half a change must never be committed. */
		store->spoiled |= result < 0 && wrote && !store->is_being_restored;
		return result;
	}
	int outcome = result < 0 ? result : commit(store, wrote, err);
	if (outcome >= 0)
		return result;
	sql_rollback(store->nodes.db);
	root_unload(store);
	return outcome;
}

struct audit_chain *store_chain(struct store *store)
{
	return &store->chain;
}

int store_record(struct store *store, const struct audit_event *event, struct error *err)
{
	int result = store_begin(store, SQL_WRITE, err);

	if (result < 0) {
		json_decref(event->detail);
		return result;
	}
	return store_end(store, audit_append(&store->chain, event, err), err);
}
