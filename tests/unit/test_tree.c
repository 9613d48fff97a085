/* The sealed tree against a plain array, and against rows that were tampered with. */
#include "tests/unit/scratch_store.h"

#include <stdio.h>

#include "keystore/sealed/schema.h"
#include "keystore/sealed/tree.h"

enum { KEYS = 1500, LARGEST = 9000 };

struct fixture {
	struct nodes nodes;
	struct link root;
	size_t lengths[KEYS]; /* 0 where the key is absent */
};

/* Long, so that few fit in a branch and the tree grows deep. */
static const char *key_of(size_t number)
{
	static char key[256];

	snprintf(key, sizeof key, "%02zu/%0200zu", number / 100, number);
	return key;
}

static struct span value_of(size_t number, size_t len)
{
	static char value[LARGEST];

	memset(value, (int)(number + len), len);
	return (struct span){value, len};
}

static void put(struct fixture *tree, size_t number, size_t len)
{
	const struct span value = value_of(number, len);
	struct error err;

	assert_ok(tree_put(&tree->nodes, &tree->root, key_of(number), len ? &value : NULL, &err));
	tree->lengths[number] = len;
}

/* Also fails if a row is left that no link leads to. */
static void write_and_forget(struct fixture *tree)
{
	struct tree_sweep sweep = {0};
	struct error err;
	int64_t rows = 0;

	assert_ok(tree_flush(&tree->nodes, &tree->root, &err));
	assert_ok(tree_sweep(&tree->nodes, &tree->root, &sweep, &err));
	assert_ok(query_number(tree->nodes.db, "SELECT count(*) FROM nodes", &rows, &err));
	assert_int_equal(rows, sweep.done);
}

static void assert_hundred_matches(struct fixture *tree, size_t first)
{
	AUTO(arena) arena = {0};
	struct strings keys = {0};
	struct error err;
	size_t listed = 0;

	assert_ok(tree_keys(&tree->nodes, &tree->root, arena_printf(&arena, "%02zu/", first / 100),
			    &arena, &keys, &err));
	for (size_t number = first; number < first + 100; number++) {
		size_t len = tree->lengths[number];
		struct span value = {0};

		assert_int_equal(tree_get(&tree->nodes, &tree->root, key_of(number), &value, &err),
				 len > 0);
		if (!len)
			continue;
		assert_int_equal(value.len, len);
		assert_memory_equal(value.bytes, value_of(number, len).bytes, len);
		assert_true(listed < keys.count);
		assert_string_equal(keys.items[listed++], key_of(number));
	}
	assert_int_equal(listed, keys.count);
}

/* The tree has the nodes' table to itself, in a transaction that is never committed. */
static struct fixture tree_in(struct store *store)
{
	struct error err;

	assert_ok(store_begin(store, SQL_WRITE, &err));
	assert_ok(sql_run(store_db(store), "DELETE FROM nodes", NULL, &err));
	return (struct fixture){.nodes = {store_db(store), store_master_key(store)}};
}

TEST(it_agrees_with_an_array_as_it_grows_and_empties)
{
	AUTO(scratch_store) scratch = scratch_store_new();
	struct fixture tree = tree_in(scratch.store);
	uint64_t seed = 1;

	for (size_t removals_in_ten = 0; removals_in_ten <= 10; removals_in_ten++) {
		for (int step = 0; step < KEYS; step++) {
			size_t len = 1 + random_below(&seed, step % 50 ? 200 : LARGEST);
			bool removes = random_below(&seed, 10) < removals_in_ten;
			put(&tree, random_below(&seed, KEYS), removes ? 0 : len);
		}
		write_and_forget(&tree);
		for (size_t first = 0; first < KEYS; first += 100)
			assert_hundred_matches(&tree, first);
	}
	for (size_t number = 0; number < KEYS; number++)
		put(&tree, number, 0);
	write_and_forget(&tree);
	assert_int_equal(tree.root.id, 0);
}

TEST(no_node_can_be_put_back_swapped_cut_or_dropped)
{
	static const char *const forgeries[] = {
		"UPDATE nodes SET sealed = (SELECT sealed FROM older WHERE id = $1) WHERE id = $1",
		"UPDATE nodes SET sealed = (SELECT sealed FROM nodes WHERE id <> $1) WHERE id = $1",
		"UPDATE nodes SET sealed = substr(sealed, 1, length(sealed) - 1) WHERE id = $1",
		"DELETE FROM nodes WHERE id = $1",
	};
	AUTO(scratch_store) scratch = scratch_store_new();
	struct fixture tree = tree_in(scratch.store);
	struct sql *db = tree.nodes.db;
	struct error err;

	for (size_t len = 10; len <= 11; len++) {
		assert_ok(sql_define(db,
				     "DROP TABLE IF EXISTS older;"
				     "CREATE TABLE older AS SELECT * FROM nodes",
				     &err));
		for (size_t number = 0; number < 200; number++)
			put(&tree, number, len);
		write_and_forget(&tree);
	}
	for (int64_t id = 1; id <= tree.nodes.last_id; id++)
		for (size_t i = 0; i < COUNT_OF(forgeries); i++) {
			assert_ok(sql_define(db, "SAVEPOINT sound", &err));
			assert_int_equal(
				sql_run(db, forgeries[i], SQL_VALUES(SQL_NUMBER(id)), &err), 1);
			assert_fails(
				tree_sweep(&tree.nodes, &tree.root, &(struct tree_sweep){0}, &err),
				"tampered");
			assert_ok(sql_define(db, "ROLLBACK TO sound; RELEASE sound", &err));
		}
	write_and_forget(&tree);
}

RUN_TESTS(cmocka_unit_test(it_agrees_with_an_array_as_it_grows_and_empties),
	  cmocka_unit_test(no_node_can_be_put_back_swapped_cut_or_dropped))
