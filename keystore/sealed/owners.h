/* Agents as they are stored, and the keys under which their values are sealed. */
#pragma once

#include "keystore/sealed/record.h"

struct stored_agent {
	const char *policy; /* JSON */
	int64_t created;
	bool revoked;
	struct span key; /* sealed under the master key */
};

/* What an agent's daily limits count. */
struct agent_day {
	int64_t day;
	int64_t spent;
	int64_t reserved;
	int64_t tasks;
	int64_t cap; /* these two are copies from the policy, which an admit need not parse */
	struct amount most_tasks;
};

extern const struct record_type agent_type, agent_day_type;
/* Kept for a revoked agent even when it is removed, so that no restore brings it back unrevoked. */
extern const struct record_type agent_mark_type;

/* Fails with ENOENT and a message for the user. */
int agent_load(struct store *store, const char *name, struct arena *arena, struct stored_agent *out,
	       struct error *err);
/* With spent and tasks at 0 if the UTC day has turned. */
int agent_day_load(struct store *store, const char *name, struct agent_day *out, struct error *err);

/* The agent's key or, with agent NULL, a copy of the master key. */
int owner_key(struct store *store, const char *agent, struct secret **out, struct error *err);
struct span agent_key_seal(struct arena *arena, const struct secret *master_key, const char *agent,
			   const struct secret *key);

/*
 * Values are secrets and notes. Each is sealed under its owner's key, and only opens under its
 * owner's name and its own label. *out is NULL if there is none; a NULL value removes one.
 */
int value_get(struct store *store, const char *agent, const char *label, struct secret **out,
	      struct error *err);
int value_put(struct store *store, const char *agent, const char *label, const struct span *value,
	      struct error *err);
int value_labels(struct store *store, const char *agent, const char *prefix, struct arena *arena,
		 struct strings *out, struct error *err);
int values_remove(struct store *store, const char *agent, const char *prefix, struct error *err);
int values_reseal(struct store *store, const char *agent, const struct secret *old_key,
		  const struct secret *new_key, struct error *err);
