#include "keystore/store.h"

#include "audit/witness.h"
#include "base/io.h"
#include "keystore/agents.h"
#include "keystore/sealed/record.h"
#include "keystore/sealed/schema.h"

int store_directory(struct arena *arena, const char **out, struct error *err)
{
	const char *chosen = getenv("VAULT_DIR"), *data = getenv("XDG_DATA_HOME");
	const char *home = getenv("HOME");

	if (chosen && *chosen == '/') {
		*out = arena_strdup(arena, chosen);
	} else if (chosen && *chosen) {
		AUTO_FREE char *here = getcwd(NULL, 0);
		if (!here)
			return fail(err, errno, "cannot resolve $VAULT_DIR: %m; make it absolute");
		*out = arena_printf(arena, "%s/%s", here, chosen);
	} else if (data && *data == '/') {
		*out = arena_printf(arena, "%s/vault", data);
	} else if (home && *home == '/') {
		*out = arena_printf(arena, "%s/.local/share/vault", home);
	} else {
		return fail(err, EINVAL, "cannot tell where the store is; set $HOME or $VAULT_DIR");
	}
	return 0;
}

static int open_database(struct store *store, bool create, struct error *err)
{
	const char *url = getenv("VAULT_URL");

	if (url && *url)
		return sql_connect(url, &store->nodes.db, err);
	if (create)
		TRY(make_directories(store->directory, 0700, err));
	int result = sql_open(arena_printf(&store->arena, "%s/vault.db", store->directory), create,
			      &store->nodes.db, err);
	if (result == -ENOENT && !create)
		return fail(err, ENOENT, "there is no store in %s; run `vault init`",
			    store->directory);
	return result;
}

int store_new(bool create, struct store **out, struct error *err)
{
	AUTO(store) *store = xzalloc(sizeof *store);

	store->presence = -1;
	TRY(store_directory(&store->arena, &store->directory, err));
	TRY(open_database(store, create, err));
	store->chain.db = store->nodes.db;
	*out = TAKE(store);
	return 0;
}

int store_connect(struct store **out, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(store_new(false, &store, err));
	TRY(store_begin(store, SQL_READ, err));
	TRY(store_end(store, root_identify(store, err), err));
	*out = TAKE(store);
	return 0;
}

int store_create(struct store **out, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(store_new(true, &store, err));
	TRY(transaction_begin(store, SQL_WRITE_SYNCED, err));
	int result = root_identify(store, err);
	if (result == 0)
		return fail(err, EEXIST, "there is already a store in %s; it was left as it is",
			    sql_name(store->nodes.db));
	if (result != -ENOENT)
		return result;
	random_hex(store->id, sizeof store->id);
	store_set_master_key(store, secret_random(MASTER_KEY_SIZE));
	store->chain.key = store->audit_key = secret_random(AUDIT_KEY_SIZE);
	TRY(schema_create(store->nodes.db, err));
	TRY(root_save_keys(store, err));
	TRY(store_record(store, &(struct audit_event){.kind = "store.init"}, err));
	TRY(agent_add(store, DEFAULT_AGENT, &(struct policy){0}, err));
	*out = TAKE(store);
	return 0;
}

void store_set_master_key(struct store *store, struct secret *key)
{
	secret_free(store->master_key);
	store->nodes.key = store->master_key = key;
}

void store_lock(struct store *store)
{
	root_unload(store);
	store_set_master_key(store, NULL);
	secret_free(store->audit_key);
	store->chain.key = store->audit_key = NULL;
	store->generation = 0;
}

/* NULL unless others can write the database, and so could roll it back. */
static const char *witness_path(struct store *store)
{
	if (!sql_is_shared(store->nodes.db))
		return NULL;
	return arena_printf(&store->arena, "%s/head-%s", store->directory, store->id);
}

void store_read_witness(struct store *store)
{
	const char *witness = store->depth ? NULL : witness_path(store);

	if (witness)
		store->seen = audit_witness_read(witness);
}

static int load_past(struct store *store, struct error *err)
{
	TRY(root_load(store, err));
	if (store->is_being_restored)
		return 0;
	return audit_witness_check(&store->chain, &store->seen, witness_path(store), err);
}

int store_unlock(struct store *store, const struct secret *master_key, struct error *err)
{
	if (master_key->len != MASTER_KEY_SIZE)
		return fail(err, EKEYREJECTED, "that key does not open this store");
	struct secret *copy = secret_from(master_key->bytes, master_key->len);

	store_read_witness(store);
	store_lock(store);
	int result = store_begin(store, SQL_READ, err);
	store_set_master_key(store, copy);
	if (result >= 0)
		result = store_end(store, load_past(store, err), err);
	if (result < 0)
		store_lock(store);
	return result;
}

const struct secret *store_master_key(const struct store *store)
{
	return store->master_key;
}

const char *store_id(const struct store *store)
{
	return store->id;
}

struct sql *store_db(struct store *store)
{
	return store->nodes.db;
}

static void keep_witness(struct store *store)
{
	const char *witness = store->committed.sequence ? witness_path(store) : NULL;
	struct error ignored;

	if (!witness || make_directories(store->directory, 0700, &ignored) < 0)
		return;
	if (store->is_being_restored)
		unlink(witness);
	audit_witness_keep(&store->committed, witness);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	keep_witness(store);
	store_lock(store);
	sql_free(store->nodes.db);
	fd_close(&store->presence);
	arena_cleanup(&store->arena);
	free(store);
}

int store_scrub(struct store *store, struct error *err)
{
	if (sql_scrub(store->nodes.db, err) < 0)
		return fail_within(err, "the change is made, but the old bytes are still on disk");
	return 0;
}

static int verify(struct store *store, struct error *err)
{
	TRY(root_sweep(store, &(struct tree_sweep){0}, err));
	return records_verify_public(store, err);
}

int store_verify(struct store *store, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, verify(store, err));
}
