/* One node of a tree: sorted items, sealed together in one row. */
#pragma once

#include "base/sql/sql.h"
#include "keystore/sealed/cipher.h"

/* Where nodes are kept. */
struct nodes {
	struct sql *db;
	const struct secret *key;
	int64_t last_id;
};

/* Each write draws a new nonce, so a link fits one version of one row and no older one. */
struct link {
	int64_t id; /* 0 for no node */
	unsigned char nonce[CIPHER_NONCE_SIZE];
	struct node *node; /* NULL until it is loaded */
};

struct item {
	char *key;         /* in a branch, the lowest that the child may hold */
	struct span value; /* in a leaf; it shares the key's allocation */
	struct link child; /* in a branch */
};

struct node {
	bool is_branch;
	bool changed;
	size_t count;
	size_t capacity;
	struct item *items;
};

/* The one message for whatever fails authentication. */
#define fail_damaged(err, what)                                                                    \
	fail(err, EBADMSG,                                                                         \
	     "the store is damaged or was tampered with: %s; move it aside and `vault restore` a " \
	     "backup",                                                                             \
	     what)

void link_layout(struct codec *codec, struct link *link);
/* Frees what is loaded under the link. */
void link_unload(struct link *link);

/* An empty node, which has no row until it is saved. */
struct link node_new(struct nodes *nodes, bool is_branch);
/* Reads and authenticates the node, unless that has been done. */
int node_load(struct nodes *nodes, struct link *link, struct error *err);
/* Seals the loaded node under key, and points the link at the new version. */
int node_save(struct nodes *nodes, const struct secret *key, struct link *link, struct error *err);
/* Deletes the row, and leaves the link empty. */
int node_delete(struct nodes *nodes, struct link *link, struct error *err);

/* Copies key and value. */
struct item item_new(const char *key, struct span value);
void node_insert(struct node *node, size_t at, struct item item);
void node_remove(struct node *node, size_t at);
