#include "keystore/rekey.h"

#include "keystore/sealed/owners.h"
#include "keystore/sealed/wrapping.h"

static int rekey_agent(struct store *store, const char *name, const struct secret *master_key,
		       struct error *err)
{
	AUTO(secret) *old_key = NULL;
	AUTO(secret) *new_key = secret_random(CIPHER_KEY_SIZE);
	AUTO(arena) arena = {0};
	struct stored_agent agent;

	TRY(owner_key(store, name, &old_key, err));
	TRY(values_reseal(store, name, old_key, new_key, err));
	TRY(agent_load(store, name, &arena, &agent, err));
	agent.key = agent_key_seal(&arena, master_key, name, new_key);
	return record_put(store, &agent_type, name, &agent, err);
}

int rekey_for_slots(struct store *store, const struct slot_set *slots, store_progress *progress,
		    struct error *err)
{
	AUTO(secret) *key = secret_random(MASTER_KEY_SIZE);
	AUTO(arena) arena = {0};
	struct strings agents = {0};

	TRY(record_names(store, &agent_type, "", &arena, &agents, err));
	FOR_EACH_STRING (agent, &agents)
		TRY(rekey_agent(store, agent, key, err));
	TRY(values_reseal(store, NULL, store->master_key, key, err));
	TRY(root_sweep(store, &(struct tree_sweep){key, progress}, err));
	store_set_master_key(store, TAKE(key));
	TRY(slots_replace(store, slots, err));
	TRY(root_save_keys(store, err));
	return store_record(store, &(struct audit_event){.kind = "store.rekey"}, err);
}

static int rekey(struct store *store, store_progress *progress, struct error *err)
{
	AUTO(arena) arena = {0};
	struct slot_set slots;

	TRY(slots_collect(store, &arena, &slots, err));
	return rekey_for_slots(store, &slots, progress, err);
}

int store_rekey(struct store *store, store_progress *progress, struct error *err)
{
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store, rekey(store, progress, err), err));
	return store_scrub(store, err);
}
