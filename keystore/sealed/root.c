/* The store's one row: its identity, its sealed audit key, and the root of all trees. */
#include "keystore/sealed/schema.h"
#include "keystore/sealed/state.h"

struct root {
	int64_t generation;
	int64_t last_node;
	struct audit_head head;
	struct link trees[TREE_COUNT];
};

static void root_layout(struct codec *codec, void *fields)
{
	struct root *root = fields;

	codec_number(codec, &root->generation);
	codec_number(codec, &root->last_node);
	codec_number(codec, &root->head.sequence);
	codec_array(codec, root->head.hash, sizeof root->head.hash);
	for (size_t i = 0; i < TREE_COUNT; i++)
		link_layout(codec, &root->trees[i]);
}

enum { FORMAT_COLUMN, ID_COLUMN, AUDIT_KEY_COLUMN, ROOT_COLUMN };

static int read_row(struct store *store, struct sql_rows **rows, struct error *err)
{
	TRY(sql_query(store->nodes.db, "SELECT format, id, audit_key, root FROM store", NULL, rows,
		      err));
	int found = sql_next(*rows, err);
	if (found <= 0)
		return found < 0 ? found : fail_damaged(err, "its root is missing");
	return schema_check_format(sql_number(*rows, FORMAT_COLUMN), err);
}

int root_identify(struct store *store, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;
	int exists = sql_has_table(store->nodes.db, "store", err);

	if (exists <= 0)
		return exists < 0 ? exists
				  : fail(err, ENOENT, "there is no store in %s; run `vault init`",
					 sql_name(store->nodes.db));
	TRY(read_row(store, &rows, err));
	const char *id = sql_text(rows, ID_COLUMN);
	if (!id || strlen(id) != STORE_ID_SIZE - 1 || id[strspn(id, "0123456789abcdef")])
		return fail_damaged(err, "its id was changed");
	memcpy(store->id, id, STORE_ID_SIZE);
	return 0;
}

static const char *audit_key_context(const char *id, int64_t format, struct arena *arena)
{
	return arena_printf(arena, "audit key of %s in format %lld", id, (long long)format);
}

/* Only this store's master key opens its audit key. */
static struct secret *open_audit_key(const struct store *store, struct sql_rows *rows,
				     struct arena *arena)
{
	const char *context = audit_key_context(store->id, sql_number(rows, FORMAT_COLUMN), arena);

	return cipher_open_secret(store->master_key, context, column_span(rows, AUDIT_KEY_COLUMN));
}

static void adopt_root(struct store *store, const struct root *root)
{
	store->generation = root->generation;
	store->nodes.last_id = root->last_node;
	store->chain.head = root->head;
	for (size_t i = 0; i < TREE_COUNT; i++) {
		struct link *known = &store->trees[i];
		if (memcmp(known->nonce, root->trees[i].nonce, sizeof known->nonce) == 0 &&
		    known->id == root->trees[i].id)
			continue;
		link_unload(known);
		*known = root->trees[i];
	}
}

static int key_does_not_fit(struct store *store, struct error *err)
{
	bool once_fitted = store->audit_key != NULL;

	store_lock(store);
	if (once_fitted)
		return fail(err, EKEYEXPIRED, "the master key has just been changed; try again");
	return fail(err, EKEYREJECTED, "that key does not open this store");
}

int root_load(struct store *store, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;
	AUTO(arena) arena = {0};
	struct span plain = {0};
	struct root root = {0};

	TRY(read_row(store, &rows, err));
	bool opened = cipher_open(&arena, store->master_key, "root", column_span(rows, ROOT_COLUMN),
				  &plain);
	if (!opened || !store->audit_key) {
		AUTO(secret) *audit_key = open_audit_key(store, rows, &arena);
		if (!opened && !audit_key)
			return key_does_not_fit(store, err);
		if (!opened || !audit_key)
			return fail_damaged(err, "its root was changed");
		store->chain.key = store->audit_key = TAKE(audit_key);
	}
	if (!codec_read(root_layout, plain, &arena, &root))
		return fail_damaged(err, "its root is malformed");
	if (root.generation < store->generation)
		return fail_damaged(err, "an older copy was put in its place");
	adopt_root(store, &root);
	int more = sql_next(rows, err);
	return more > 0 ? fail_damaged(err, "it has two roots") : more;
}

int root_save(struct store *store, struct error *err)
{
	struct root root = {store->generation + 1, store->nodes.last_id, store->chain.head};
	AUTO(buffer) plain = {0};
	AUTO(arena) arena = {0};

	for (size_t i = 0; i < TREE_COUNT; i++) {
		TRY(tree_flush(&store->nodes, &store->trees[i], err));
		root.trees[i] = store->trees[i];
	}
	codec_write(root_layout, &root, &plain);
	struct span sealed = cipher_seal(&arena, store->master_key, "root", buffer_span(&plain));
	return sql_send(store->nodes.db, "UPDATE store SET root = $1", SQL_VALUES(SQL_SPAN(sealed)),
			err);
}

int root_save_keys(struct store *store, struct error *err)
{
	AUTO(arena) arena = {0};
	struct span sealed = cipher_seal(&arena, store->master_key,
					 audit_key_context(store->id, STORE_FORMAT, &arena),
					 secret_span(store->audit_key));

	store->changes++;
	TRY(sql_send(store->nodes.db, "DELETE FROM store", NULL, err));
	return sql_send(
		store->nodes.db, "INSERT INTO store (format, id, audit_key) VALUES ($1, $2, $3)",
		SQL_VALUES(SQL_NUMBER(STORE_FORMAT), SQL_TEXT(store->id), SQL_SPAN(sealed)), err);
}

void root_unload(struct store *store)
{
	for (size_t i = 0; i < TREE_COUNT; i++)
		link_unload(&store->trees[i]);
}

int root_sweep(struct store *store, struct tree_sweep *sweep, struct error *err)
{
	for (size_t i = 0; i < TREE_COUNT; i++)
		TRY(tree_flush(&store->nodes, &store->trees[i], err));
	TRY(query_number(store->nodes.db, "SELECT count(*) FROM nodes", &sweep->total, err));
	for (size_t i = 0; i < TREE_COUNT; i++)
		TRY(tree_sweep(&store->nodes, &store->trees[i], sweep, err));
	return sweep->done == sweep->total ? 0 : fail_damaged(err, "a row was added");
}
