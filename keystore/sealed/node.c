#include "keystore/sealed/node.h"

static const char context[] = "node";

void link_layout(struct codec *codec, struct link *link)
{
	codec_number(codec, &link->id);
	codec_array(codec, link->nonce, sizeof link->nonce);
}

void link_unload(struct link *link)
{
	struct node *node = TAKE(link->node);

	if (!node)
		return;
	while (node->count)
		node_remove(node, node->count - 1);
	free(node->items);
	free(node);
}

struct item item_new(const char *key, struct span value)
{
	size_t key_size = strlen(key) + 1;
	char *both = xreallocarray(NULL, key_size + value.len, 1);

	memcpy(both, key, key_size);
	if (value.len)
		memcpy(both + key_size, value.bytes, value.len);
	return (struct item){.key = both, .value = {both + key_size, value.len}};
}

void node_insert(struct node *node, size_t at, struct item item)
{
	if (node->count == node->capacity) {
		node->capacity = 2 * node->capacity + 8;
		node->items = xreallocarray(node->items, node->capacity, sizeof item);
	}
	memmove(node->items + at + 1, node->items + at, (node->count++ - at) * sizeof item);
	node->items[at] = item;
}

void node_remove(struct node *node, size_t at)
{
	struct item *item = &node->items[at];

	link_unload(&item->child);
	wipe_and_free(item->key);
	memmove(item, item + 1, (--node->count - at) * sizeof *item);
}

static void node_layout(struct codec *codec, void *fields)
{
	struct node *node = fields;
	size_t count = node->count;

	codec_flag(codec, &node->is_branch);
	codec_count(codec, &count);
	for (size_t i = 0; i < count; i++) {
		struct item item = codec->out ? node->items[i] : (struct item){0};
		const char *key = item.key;

		codec_text(codec, &key);
		if (!node->is_branch)
			codec_span(codec, &item.value);
		if (!codec->out)
			node_insert(node, i, item_new(key, item.value));
		if (node->is_branch)
			link_layout(codec, &node->items[i].child);
	}
}

struct link node_new(struct nodes *nodes, bool is_branch)
{
	struct node *node = xzalloc(sizeof *node);

	*node = (struct node){.is_branch = is_branch, .changed = true};
	return (struct link){.id = ++nodes->last_id, .node = node};
}

int node_load(struct nodes *nodes, struct link *link, struct error *err)
{
	if (link->node)
		return 0;
	AUTO(sql_rows) *rows = NULL;
	AUTO(arena) arena = {0};
	struct span sealed = {0}, plain = {0};

	TRY(sql_query(nodes->db, "SELECT sealed FROM nodes WHERE id = $1",
		      SQL_VALUES(SQL_NUMBER(link->id)), &rows, err));
	int found = sql_next(rows, err);
	if (found <= 0)
		return found < 0 ? found : fail_damaged(err, "a row is missing");
	sealed.bytes = sql_bytes(rows, 0, &sealed.len);
	if (!cipher_open(&arena, nodes->key, context, sealed, &plain))
		return fail_damaged(err, "a row was changed");
	if (memcmp(sealed.bytes, link->nonce, sizeof link->nonce) != 0)
		return fail_damaged(err, "a row was replaced by another or an older one");
	link->node = xzalloc(sizeof *link->node);
	if (codec_read(node_layout, plain, &arena, link->node))
		return 0;
	link_unload(link);
	return fail_damaged(err, "a row is malformed");
}

int node_save(struct nodes *nodes, const struct secret *key, struct link *link, struct error *err)
{
	AUTO(buffer) plain = {0};
	AUTO(arena) arena = {0};

	codec_write(node_layout, link->node, &plain);
	struct span sealed = cipher_seal(&arena, key, context, buffer_span(&plain));
	memcpy(link->nonce, sealed.bytes, sizeof link->nonce);
	link->node->changed = false;
	return sql_send(nodes->db,
			"INSERT INTO nodes (id, sealed) VALUES ($1, $2) "
			"ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed",
			SQL_VALUES(SQL_NUMBER(link->id), SQL_BYTES(sealed.bytes, sealed.len)), err);
}

int node_delete(struct nodes *nodes, struct link *link, struct error *err)
{
	TRY(sql_send(nodes->db, "DELETE FROM nodes WHERE id = $1", SQL_VALUES(SQL_NUMBER(link->id)),
		     err));
	link_unload(link);
	*link = (struct link){0};
	return 0;
}
