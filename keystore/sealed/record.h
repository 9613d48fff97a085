/* Structs kept by name in the store's trees. All of it happens within a transaction. */
#pragma once

#include "keystore/sealed/state.h"

/* Records in TREE_PUBLIC can also be read, unauthenticated, while the store is locked. */
struct record_type {
	enum tree tree;
	const char *prefix; /* sets it apart from the other types in its tree */
	codec_layout *layout;
};

/* Returns 1 if it exists, and then fills the layout's fields. */
int record_get(struct store *store, const struct record_type *type, const char *name,
	       struct arena *arena, void *fields, struct error *err);
int record_put(struct store *store, const struct record_type *type, const char *name,
	       const void *fields, struct error *err);
int record_remove(struct store *store, const struct record_type *type, const char *name,
		  struct error *err);

/* For a record that another one refers to: its absence is damage. */
int record_require(struct store *store, const struct record_type *type, const char *name,
		   struct arena *arena, void *fields, struct error *err);

/* Adds, in order, the names that start with prefix. */
int record_names(struct store *store, const struct record_type *type, const char *prefix,
		 struct arena *arena, struct strings *out, struct error *err);
/* Removes the records whose names start with prefix. */
int records_remove(struct store *store, const struct record_type *type, const char *prefix,
		   struct error *err);

/* Checks that the readable rows are just what TREE_PUBLIC holds. */
int records_verify_public(struct store *store, struct error *err);

/* Returns what the call returns, with a transaction around it. Expects `store` and `err`. */
#define RETURN_IN_TRANSACTION(access, call)           \
	do {                                          \
		TRY(store_begin(store, access, err)); \
		return store_end(store, call, err);   \
	} while (0)
