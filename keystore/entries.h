/* An agent's secrets and plain settings. An unknown name fails with ENOENT. */
#pragma once

#include "keystore/store.h"
#include "keystore/terms/binding.h"

struct entry {
	const char *name;
	const char *id; /* random; the same for every agent that shares it */
	struct binding binding;
	struct strings holders; /* the agents that share it */
	int64_t version;        /* from 1; a rollback also counts up */
	int64_t first_version;  /* under which the current value was first stored */
	int64_t created;
	int64_t rotated;    /* when this version was stored */
	int64_t last_used;  /* 0 for never */
	bool delivered_raw; /* some task was given this value itself */
	bool withheld;      /* revoked, or exposed to a revoked task: no new task gets it */
};

/* A name must suit an environment variable. The message does not quote it. */
int entry_check_name(const char *name, struct error *err);

/* Fails with EEXIST if the agent has that name. */
int entry_add(struct store *store, const char *agent, const char *name,
	      const struct binding *binding, const struct secret *value, struct error *err);
int entry_get(struct store *store, const char *agent, const char *name, struct arena *arena,
	      struct entry *out, struct error *err);
/* In order of name. */
int entry_list(struct store *store, const char *agent, struct arena *arena, struct entry **out,
	       size_t *count, struct error *err);
/* The brokered and plain entries, at a cost that the number of raw ones does not change. */
int entry_list_defaults(struct store *store, const char *agent, struct arena *arena,
			struct entry **out, size_t *count, struct error *err);

/* The current value and its version. The caller records the release before it passes it on. */
int entry_value(struct store *store, const char *agent, const char *name, struct secret **out,
		int64_t *version, struct error *err);

/*
 * Stores a new version for every holder, keeps the one before, and ends any withholding. Given the
 * previous value, it is a rollback.
 */
int entry_rotate(struct store *store, const char *agent, const char *name,
		 const struct secret *value, struct error *err);
/* Makes the previous value current again, with the exposure that it had. */
int entry_roll_back(struct store *store, const char *agent, const char *name, struct error *err);

/* Replaces the binding for every holder. The new one is of the same kind. */
int entry_rebind(struct store *store, const char *agent, const char *name,
		 const struct binding *binding, struct error *err);

/* Links the entry into another agent's store. */
int entry_share(struct store *store, const char *agent, const char *name, const char *with,
		struct error *err);
/* While it is withheld, no holder's task gets it or sends a request with it. */
int entry_withhold(struct store *store, const char *agent, const char *name, bool withheld,
		   struct error *err);
/*
 * For a value that a revoked task saw and that has since been replaced or removed: if a rollback or
 * a restore brings it back, it is withheld.
 */
int entry_mark_exposed(struct store *store, const char *id, int64_t version, struct error *err);
/* With the last holder the bytes leave the store's files. Call it outside any transaction. */
int entry_remove(struct store *store, const char *agent, const char *name, struct error *err);
