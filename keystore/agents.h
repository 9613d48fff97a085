/* Agents: each has its own key, policy and budget. An unknown name fails with ENOENT. */
#pragma once

#include "keystore/store.h"
#include "keystore/terms/policy.h"

#define DEFAULT_AGENT "default"

struct agent {
	const char *name;
	struct policy policy;
	bool revoked;
	int64_t created;
	int64_t spent_today; /* in this UTC day */
	int64_t reserved;
};

int agent_add(struct store *store, const char *name, const struct policy *policy,
	      struct error *err);
int agent_get(struct store *store, const char *name, struct arena *arena, struct agent *out,
	      struct error *err);
/* In order of name. */
int agent_list(struct store *store, struct arena *arena, struct agent **out, size_t *count,
	       struct error *err);
int agent_set_policy(struct store *store, const char *name, const struct policy *policy,
		     struct error *err);

/* A revoked agent keeps all that it has, but starts no task and sends no request. */
int agent_revoke(struct store *store, const char *name, struct error *err);
int agent_resume(struct store *store, const char *name, struct error *err);

/* The directory that holds the homes kept for its tasks. It may not exist. */
int agent_homes(const char *name, struct arena *arena, const char **out, struct error *err);

/* Destroys its key, homes and the secrets that it alone holds. EBUSY while it has tasks. */
int agent_remove(struct store *store, const char *name, struct error *err);
