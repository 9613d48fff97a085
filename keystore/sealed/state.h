/* The inside of a store, for the keystore alone. */
#pragma once

#include "keystore/sealed/tree.h"
#include "keystore/store.h"

/* Records that change together share a tree, so that a request rewrites only the smallest. */
enum tree {
	TREE_LIVE,     /* budgets, and what running tasks have spent and reserved */
	TREE_PUBLIC,   /* key slots and running tasks, which also have a readable row */
	TREE_AGENTS,   /* policies, agents' keys, revocations and approvals */
	TREE_DEFAULTS, /* the entries that a task gets without naming them */
	TREE_NAMED,    /* all other entries */
	TREE_VALUES,   /* secrets and notes, sealed again under their agent's key */
	TREE_HISTORY,  /* ended tasks */
	TREE_SPENDING, /* and what they spent */
	TREE_COUNT,
};

enum { STORE_ID_SIZE = 33, NESTING_MAX = 16 };

struct store {
	struct nodes nodes;
	char id[STORE_ID_SIZE];
	struct secret *master_key;
	struct secret *audit_key;
	struct arena arena;
	const char *directory;

	/* See presence.h. */
	int presence; /* -1 until it is needed */
	const char *place;
	struct strings claimed;

	/* The root: one sealed row that vouches for all others. */
	int64_t generation;
	struct audit_chain chain;
	struct link trees[TREE_COUNT];
	struct audit_head seen;      /* by this machine, before the store was unlocked */
	struct audit_head committed; /* by this connection */
	bool is_being_restored;      /* so its past is not the one that this machine saw */

	/* The open transaction. */
	size_t depth;
	enum sql_access access;
	int64_t changes;
	int64_t progress_at[NESTING_MAX]; /* changes and events so far, as each level began */
	bool must_sync;
	bool spoiled;
};

/* A locked connection with nothing read. With create, the database is made if it is missing. */
int store_new(bool create, struct store **out, struct error *err);
/* Forgets the keys, and all that was read with them. */
void store_lock(struct store *store);
/* Before the snapshot that unlocks: a head written after it would look like a lost change. */
void store_read_witness(struct store *store);
/* Takes the key. What is sealed from here on is sealed under it. */
void store_set_master_key(struct store *store, struct secret *key);
/* After a commit that removed a key or a value: makes its bytes leave the files. */
int store_scrub(struct store *store, struct error *err);

/* Begins the outermost transaction without reading the root, even while the store is locked. */
int transaction_begin(struct store *store, enum sql_access access, struct error *err);

/* Reads the store's row while it is locked: its format and its id. */
int root_identify(struct store *store, struct error *err);
/* Reads and authenticates the root. Trees that have not changed stay loaded. */
int root_load(struct store *store, struct error *err);
/* Writes the changed nodes, and a root that vouches for them. */
int root_save(struct store *store, struct error *err);
/* Writes what changes only with the master key: the format, the id and the sealed audit key. */
int root_save_keys(struct store *store, struct error *err);
void root_unload(struct store *store);
/* Authenticates or seals again every node. Fails if a row belongs to no tree. */
int root_sweep(struct store *store, struct tree_sweep *sweep, struct error *err);
