/* Replacing and revoking a stored key at its provider. Call these outside any transaction. */
#pragma once

#include "keystore/entries.h"
#include "keystore/terms/providers.h"

/* Whose key this is, going by its hosts if it has any; or NULL. */
int rotation_provider(struct store *store, const char *agent, const struct entry *entry,
		      const struct provider **out, struct error *err);

/*
 * Creates a key, keeps it in the journal, checks it, switches to it, waits for grace, and revokes
 * the old one. After a failure or a crash the stored key works, and the next call goes on from
 * where this one stopped. The caller has the entry's turn.
 */
int rotation_run(struct store *store, const char *agent, const struct entry *entry, int64_t grace,
		 struct error *err);

/* Fails, without the network, if rotation_run() lacks a parameter or an administrative key. */
int rotation_check(struct store *store, const char *agent, const struct entry *entry,
		   struct error *err);

/* Returns 1 if rotation_run() has something to finish. */
int rotation_is_unfinished(struct store *store, const struct entry *entry, struct error *err);

/* Has the provider kill the current value. */
int rotation_revoke(struct store *store, const char *agent, const struct entry *entry,
		    struct error *err);

/* Fails if the current value is one that vault revoked at the provider. */
int rotation_require_alive(struct store *store, const char *agent, const struct entry *entry,
			   struct error *err);
