#include "keystore/sealed/tree.h"

/* A full node fits in one page of the database. */
enum { NODE_SIZE = 1900, LEAF_ITEM_OVERHEAD = 17, BRANCH_ITEM_OVERHEAD = 49 };

/* The first item, from `low` on, whose key is not below this one. */
static size_t lower_bound(const struct node *node, size_t low, const char *key)
{
	for (size_t high = node->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(node->items[middle].key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool holds_at(const struct node *node, size_t at, const char *key)
{
	return at < node->count && equal(node->items[at].key, key);
}

/* The child that leads to the key, or its place in a leaf. A first child has no lower limit. */
static size_t position(const struct node *node, const char *key)
{
	size_t at = lower_bound(node, node->is_branch, key);

	return node->is_branch && !holds_at(node, at, key) ? at - 1 : at;
}

int tree_get(struct nodes *nodes, struct link *root, const char *key, struct span *out,
	     struct error *err)
{
	if (!root->id)
		return 0;
	TRY(node_load(nodes, root, err));
	struct node *node = root->node;
	size_t at = position(node, key);

	if (node->is_branch)
		return tree_get(nodes, &node->items[at].child, key, out, err);
	if (!holds_at(node, at, key))
		return 0;
	*out = node->items[at].value;
	return 1;
}

static size_t item_size(const struct node *node, size_t at)
{
	return strlen(node->items[at].key) + node->items[at].value.len +
	       (node->is_branch ? BRANCH_ITEM_OVERHEAD : LEAF_ITEM_OVERHEAD);
}

/* How many items stay if the node must be split, else 0. */
static size_t split_point(const struct node *node)
{
	size_t fewest = node->is_branch ? 2 : 1, total = 0, staying = 0;

	for (size_t i = 0; i < node->count; i++)
		total += item_size(node, i);
	if (total <= NODE_SIZE || node->count < 2 * fewest)
		return 0;
	for (size_t size = 0; staying < node->count - fewest; staying++) {
		size += item_size(node, staying);
		if (staying >= fewest && size > total / 2)
			break;
	}
	return staying;
}

static void adopt(struct node *branch, size_t at, struct link child)
{
	node_insert(branch, at, item_new(child.node->items[0].key, (struct span){0}));
	branch->items[at].child = child;
}

static void split_child_if_full(struct nodes *nodes, struct node *branch, size_t at)
{
	struct node *left = branch->items[at].child.node;
	size_t staying = split_point(left);

	if (!staying)
		return;
	struct link right = node_new(nodes, left->is_branch);
	for (size_t i = staying; i < left->count; i++)
		node_insert(right.node, i - staying, left->items[i]);
	left->count = staying;
	adopt(branch, at + 1, right);
	/* A very large item ends up alone, where reading its neighbours does not read it. */
	split_child_if_full(nodes, branch, at + 1);
	split_child_if_full(nodes, branch, at);
}

static void put_in_leaf(struct node *leaf, size_t at, const char *key, const struct span *value)
{
	bool replaces = holds_at(leaf, at, key);

	if (value)
		node_insert(leaf, at++, item_new(key, *value));
	if (replaces)
		node_remove(leaf, at);
}

/* Nodes are dropped when empty and never merged: the tree is as deep as it once had to be. */
static int put_under(struct nodes *nodes, struct link *link, const char *key,
		     const struct span *value, struct error *err)
{
	TRY(node_load(nodes, link, err));
	struct node *node = link->node;
	size_t at = position(node, key);

	node->changed = true;
	if (node->is_branch) {
		TRY(put_under(nodes, &node->items[at].child, key, value, err));
		if (node->items[at].child.id)
			split_child_if_full(nodes, node, at);
		else
			node_remove(node, at);
	} else {
		put_in_leaf(node, at, key, value);
	}
	return node->count ? 0 : node_delete(nodes, link, err);
}

static int balance_root(struct nodes *nodes, struct link *root, struct error *err)
{
	struct node *node = root->node;

	if (node->is_branch && node->count == 1) {
		struct link only = TAKE_LEAVING(node->items[0].child, (struct link){0});
		int result = node_delete(nodes, root, err);
		link_unload(root);
		*root = only;
		return result;
	}
	if (split_point(node)) {
		struct link old = TAKE_LEAVING(*root, node_new(nodes, true));
		adopt(root->node, 0, old);
		split_child_if_full(nodes, root->node, 0);
	}
	return 0;
}

int tree_put(struct nodes *nodes, struct link *root, const char *key, const struct span *value,
	     struct error *err)
{
	if (!root->id)
		*root = node_new(nodes, false);
	TRY(put_under(nodes, root, key, value, err));
	return root->node ? balance_root(nodes, root, err) : 0;
}

int tree_keys(struct nodes *nodes, struct link *root, const char *prefix, struct arena *arena,
	      struct strings *out, struct error *err)
{
	if (!root->id)
		return 0;
	TRY(node_load(nodes, root, err));
	struct node *node = root->node;
	size_t at = position(node, prefix);

	if (node->is_branch)
		TRY(tree_keys(nodes, &node->items[at++].child, prefix, arena, out, err));
	for (; at < node->count && starts_with(node->items[at].key, prefix); at++) {
		if (node->is_branch)
			TRY(tree_keys(nodes, &node->items[at].child, prefix, arena, out, err));
		else
			strings_add(arena, out, node->items[at].key);
	}
	return 0;
}

int tree_flush(struct nodes *nodes, struct link *root, struct error *err)
{
	struct node *node = root->node;

	if (!node || !node->changed)
		return 0;
	for (size_t i = 0; node->is_branch && i < node->count; i++)
		TRY(tree_flush(nodes, &node->items[i].child, err));
	return node_save(nodes, nodes->key, root, err);
}

int tree_sweep(struct nodes *nodes, struct link *root, struct tree_sweep *sweep, struct error *err)
{
	if (!root->id)
		return 0;
	link_unload(root);
	TRY(node_load(nodes, root, err));
	for (size_t i = 0; root->node->is_branch && i < root->node->count; i++)
		TRY(tree_sweep(nodes, &root->node->items[i].child, sweep, err));
	if (sweep->new_key)
		TRY(node_save(nodes, sweep->new_key, root, err));
	link_unload(root);
	sweep->done++;
	if (sweep->progress)
		sweep->progress(sweep->done, sweep->total);
	return 0;
}
