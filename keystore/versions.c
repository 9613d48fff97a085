/* An entry's two values, and which of its values were revoked. */
#include "keystore/entries.h"

#include <sodium.h>

#include "keystore/sealed/holdings.h"
#include "keystore/sealed/owners.h"

/* The previous value and the current one change places. */
static int swap_values(struct store *store, const char *kind, const char *agent,
		       const struct holding *before, struct error *err)
{
	struct holding after = *before;

	after.entry.version++;
	after.entry.rotated = sql_now(store_db(store));
	after.entry.first_version = before->previous_version;
	after.entry.delivered_raw = before->previous_delivered_raw;
	after.entry.withheld = before->previous_withheld;
	after.previous_version = before->entry.first_version;
	after.previous_delivered_raw = before->entry.delivered_raw;
	after.previous_withheld = before->entry.withheld;
	TRY(holding_save_for_all(store, &after, err));
	return holding_record(store, kind, agent, &after, NULL, err);
}

/* A task that saw the previous value may have been revoked after that was replaced. */
static int bring_back(struct store *store, const char *kind, const char *agent,
		      struct holding *holding, struct error *err)
{
	int64_t revoked = 0;

	TRY(entry_mark_newest(store, holding->entry.id, &revoked, err));
	holding->previous_withheld |=
		holding->previous_delivered_raw && holding->previous_version <= revoked;
	return swap_values(store, kind, agent, holding, err);
}

/* Returns 1 or 0. */
static int is_previous(struct store *store, const char *agent, const struct holding *holding,
		       struct span value, struct error *err)
{
	AUTO(secret) *previous = NULL;

	if (!holding->previous_version)
		return 0;
	TRY(holding_value(store, agent, holding, holding->previous_version, &previous, err));
	return previous->len == value.len &&
	       sodium_memcmp(previous->bytes, value.bytes, value.len) == 0;
}

static int rotate(struct store *store, const char *agent, const char *name, struct span value,
		  struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;

	TRY(holding_load(store, agent, name, &arena, &holding, err));
	int known = is_previous(store, agent, &holding, value, err);
	if (known)
		return known < 0 ? known : bring_back(store, "secret.rotate", agent, &holding, err);

	const char *oldest = holding_label(&arena, &holding, holding.previous_version);
	holding.previous_version = holding.entry.version + 1;
	holding.previous_delivered_raw = holding.previous_withheld = false;
	const char *newest = holding_label(&arena, &holding, holding.previous_version);
	FOR_EACH_STRING (holder, &holding.entry.holders) {
		TRY(value_put(store, holder, oldest, NULL, err));
		TRY(value_put(store, holder, newest, &value, err));
	}
	return swap_values(store, "secret.rotate", agent, &holding, err);
}

int entry_rotate(struct store *store, const char *agent, const char *name,
		 const struct secret *value, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED,
			      rotate(store, agent, name, secret_span(value), err));
}

static int roll_back(struct store *store, const char *agent, const char *name, struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;

	TRY(holding_load(store, agent, name, &arena, &holding, err));
	if (!holding.previous_version)
		return fail(err, ENOENT, "%s was never rotated, so there is no value to go back to",
			    name);
	return bring_back(store, "secret.rollback", agent, &holding, err);
}

int entry_roll_back(struct store *store, const char *agent, const char *name, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, roll_back(store, agent, name, err));
}

static int withhold(struct store *store, const char *agent, const char *name, bool withheld,
		    struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;

	TRY(holding_load(store, agent, name, &arena, &holding, err));
	holding.entry.withheld = withheld;
	TRY(holding_save_for_all(store, &holding, err));
	TRY(entry_mark_put(store, holding.entry.id, holding.entry.first_version, withheld, err));
	return holding_record(store, withheld ? "secret.withhold" : "secret.clear", agent, &holding,
			      NULL, err);
}

int entry_withhold(struct store *store, const char *agent, const char *name, bool withheld,
		   struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, withhold(store, agent, name, withheld, err));
}

int entry_mark_exposed(struct store *store, const char *id, int64_t version, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, entry_mark_put(store, id, version, true, err));
}
