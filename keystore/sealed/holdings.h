/*
 * Entries as they are stored. Each holder has a copy under its own key, and a change is made to
 * all copies in one transaction.
 */
#pragma once

#include "keystore/entries.h"
#include "keystore/sealed/record.h"

struct holding {
	struct entry entry;  /* without its binding, which an admit need not parse */
	const char *binding; /* JSON */
	bool is_default;     /* a task gets it without naming it */
	int64_t since;       /* the audit log's length when this agent got it */
	/* The value before, as first_version, delivered_raw and withheld; 0 if there is none. */
	int64_t previous_version;
	bool previous_delivered_raw;
	bool previous_withheld;
};

/* One for each version that was revoked. It outlasts the entry, for a restore to heed. */
extern const struct record_type entry_mark_type;
int entry_mark_put(struct store *store, const char *id, int64_t version, bool revoked,
		   struct error *err);
/* The entry's highest version with a mark, or 0. */
int entry_mark_newest(struct store *store, const char *id, int64_t *out, struct error *err);

/* Returns 1 if the agent holds that name. */
int holding_find(struct store *store, const char *agent, const char *name, struct arena *arena,
		 struct holding *out, struct error *err);
/* Fails with ENOENT and a message for the user. */
int holding_load(struct store *store, const char *agent, const char *name, struct arena *arena,
		 struct holding *out, struct error *err);
/* Adds them in order. */
int holding_names(struct store *store, const char *agent, bool defaults_only, struct arena *arena,
		  struct strings *out, struct error *err);

int holding_save(struct store *store, const char *agent, const struct holding *holding,
		 struct error *err);
int holding_save_for_all(struct store *store, const struct holding *holding, struct error *err);
/* Other holders keep theirs. */
int holding_remove(struct store *store, const char *agent, const char *name, struct error *err);

/* Where an owner keeps the value that was first stored as that version. */
const char *holding_label(struct arena *arena, const struct holding *holding, int64_t version);

int holding_value(struct store *store, const char *agent, const struct holding *holding,
		  int64_t version, struct secret **out, struct error *err);
/* Records an event about it, with its id and version. */
int holding_record(struct store *store, const char *kind, const char *agent,
		   const struct holding *holding, json_t *detail, struct error *err);
