/*
 * A sorted map that its root link authenticates: a B-tree of sealed nodes. What it returns is the
 * newest version, and what it does not find does not exist. Nodes stay loaded, and changes stay
 * in memory until tree_flush().
 */
#pragma once

#include "keystore/sealed/node.h"

/* Returns 1 if the key is there. The value holds until the tree changes. */
int tree_get(struct nodes *nodes, struct link *root, const char *key, struct span *out,
	     struct error *err);
/* A NULL value removes the key. */
int tree_put(struct nodes *nodes, struct link *root, const char *key, const struct span *value,
	     struct error *err);
/* Adds, in order, the keys that start with prefix. */
int tree_keys(struct nodes *nodes, struct link *root, const char *prefix, struct arena *arena,
	      struct strings *out, struct error *err);

/* Writes each changed node once. */
int tree_flush(struct nodes *nodes, struct link *root, struct error *err);

struct tree_sweep {
	const struct secret *new_key;                  /* if set, each node is sealed under it */
	void (*progress)(int64_t done, int64_t total); /* optional */
	int64_t total;
	int64_t done;
};

/* Reads every node of a flushed tree from its row, holding few of them in memory. */
int tree_sweep(struct nodes *nodes, struct link *root, struct tree_sweep *sweep, struct error *err);
