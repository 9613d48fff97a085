#include "keystore/sealed/record.h"

#include "keystore/sealed/schema.h"

static const char *key_of(struct buffer *key, const struct record_type *type, const char *name)
{
	buffer_append_text(key, type->prefix);
	buffer_append_text(key, name);
	return buffer_text(key);
}

static int check_readable(const struct store *store, const struct record_type *type,
			  struct error *err)
{
	if (!store->master_key && type->tree != TREE_PUBLIC)
		return fail(err, ENOKEY, "the store is locked; run `vault unlock`");
	return 0;
}

static int read_public_row(struct store *store, const char *key, struct sql_rows **rows,
			   struct span *out, struct error *err)
{
	TRY(sql_query(store->nodes.db, "SELECT body FROM public_records WHERE name = $1",
		      SQL_VALUES(SQL_TEXT(key)), rows, err));
	int found = sql_next(*rows, err);
	if (found > 0)
		*out = column_span(*rows, 0);
	return found;
}

static int write_public_row(struct store *store, const char *key, const struct span *body,
			    struct error *err)
{
	if (!body)
		return sql_send(store->nodes.db, "DELETE FROM public_records WHERE name = $1",
				SQL_VALUES(SQL_TEXT(key)), err);
	return sql_send(store->nodes.db,
			"INSERT INTO public_records (name, body) VALUES ($1, $2) "
			"ON CONFLICT (name) DO UPDATE SET body = excluded.body",
			SQL_VALUES(SQL_TEXT(key), SQL_SPAN(*body)), err);
}

static int list_public_rows(struct store *store, const char *prefix, struct arena *arena,
			    struct strings *out, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;
	int more = 0;

	TRY(sql_query(store->nodes.db, "SELECT name FROM public_records ORDER BY name", NULL, &rows,
		      err));
	while ((more = sql_next(rows, err)) > 0) {
		const char *name = sql_text(rows, 0) ? sql_text(rows, 0) : "";
		if (starts_with(name, prefix))
			strings_add(arena, out, name);
	}
	return more;
}

int record_get(struct store *store, const struct record_type *type, const char *name,
	       struct arena *arena, void *fields, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;
	AUTO(buffer) text = {0};
	const char *key = key_of(&text, type, name);
	struct span body = {0};

	TRY(check_readable(store, type, err));
	int found = store->master_key
			    ? tree_get(&store->nodes, &store->trees[type->tree], key, &body, err)
			    : read_public_row(store, key, &rows, &body, err);
	if (found <= 0)
		return found;
	body.bytes = arena_copy(arena, body.bytes, body.len);
	if (!codec_read(type->layout, body, arena, fields))
		return fail_damaged(err, "a record is malformed");
	return 1;
}

int record_require(struct store *store, const struct record_type *type, const char *name,
		   struct arena *arena, void *fields, struct error *err)
{
	int found = record_get(store, type, name, arena, fields, err);

	return found == 0 ? fail_damaged(err, "a record is missing") : found;
}

static int replace(struct store *store, const struct record_type *type, const char *name,
		   const struct span *body, struct error *err)
{
	AUTO(buffer) text = {0};
	const char *key = key_of(&text, type, name);

	store->changes++;
	TRY(tree_put(&store->nodes, &store->trees[type->tree], key, body, err));
	if (type->tree == TREE_PUBLIC)
		TRY(write_public_row(store, key, body, err));
	return 0;
}

int record_put(struct store *store, const struct record_type *type, const char *name,
	       const void *fields, struct error *err)
{
	AUTO(buffer) body = {0};

	codec_write(type->layout, fields, &body);
	return replace(store, type, name, &(struct span){body.bytes, body.len}, err);
}

int record_remove(struct store *store, const struct record_type *type, const char *name,
		  struct error *err)
{
	return replace(store, type, name, NULL, err);
}

int record_names(struct store *store, const struct record_type *type, const char *prefix,
		 struct arena *arena, struct strings *out, struct error *err)
{
	AUTO(buffer) text = {0};
	const char *start = key_of(&text, type, prefix);
	size_t first = out->count;

	TRY(check_readable(store, type, err));
	TRY(store->master_key
		    ? tree_keys(&store->nodes, &store->trees[type->tree], start, arena, out, err)
		    : list_public_rows(store, start, arena, out, err));
	for (size_t i = first; i < out->count; i++)
		out->items[i] += strlen(type->prefix);
	return 0;
}

int records_remove(struct store *store, const struct record_type *type, const char *prefix,
		   struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings names = {0};

	TRY(record_names(store, type, prefix, &arena, &names, err));
	FOR_EACH_STRING (name, &names)
		TRY(record_remove(store, type, name, err));
	return 0;
}

static int verify_public_row(struct store *store, const char *key, struct error *err)
{
	AUTO(sql_rows) *rows = NULL;
	struct span sealed = {"", 0}, readable = {"", 0};

	TRY(tree_get(&store->nodes, &store->trees[TREE_PUBLIC], key, &sealed, err));
	TRY(read_public_row(store, key, &rows, &readable, err));
	if (readable.len != sealed.len || memcmp(readable.bytes, sealed.bytes, sealed.len) != 0)
		return fail_damaged(err, "a key slot's or a task's row was changed or dropped");
	return 0;
}

int records_verify_public(struct store *store, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings keys = {0};
	int64_t rows = 0;

	TRY(tree_keys(&store->nodes, &store->trees[TREE_PUBLIC], "", &arena, &keys, err));
	FOR_EACH_STRING (key, &keys)
		TRY(verify_public_row(store, key, err));
	TRY(query_number(store->nodes.db, "SELECT count(*) FROM public_records", &rows, err));
	return rows == (int64_t)keys.count ? 0 : fail_damaged(err, "a row was added");
}
