/* An unlocked store in a directory of its own, which goes with it. */
#pragma once

#include "tests/unit/unit.h"

#include "base/io.h"
#include "keystore/store.h"

struct scratch_store {
	char directory[32];
	struct store *store;
};

static inline struct scratch_store scratch_store_new(void)
{
	struct scratch_store scratch = {"/tmp/vault-store-XXXXXX"};
	struct error err;

	assert_non_null(mkdtemp(scratch.directory));
	setenv("VAULT_DIR", scratch.directory, true);
	unsetenv("VAULT_URL");
	assert_ok(store_create(&scratch.store, &err));
	assert_ok(store_end(scratch.store, 0, &err));
	return scratch;
}

static inline void scratch_store_cleanup(struct scratch_store *scratch)
{
	struct error ignored;

	store_free(scratch->store);
	remove_tree(scratch->directory, &ignored);
}
