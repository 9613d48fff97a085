#include "keystore/backup.h"

#include <sys/param.h>

#include "keystore/agents.h"
#include "keystore/sealed/archive.h"
#include "keystore/sealed/holdings.h"
#include "keystore/sealed/owners.h"
#include "keystore/sealed/schema.h"
#include "keystore/sealed/wrapping.h"
#include "keystore/tasks.h"

static int back_up(struct store *store, FILE *file, store_progress *progress, struct error *err)
{
	TRY(store_verify(store, err));
	return archive_write(store, file, progress, err);
}

int store_back_up(struct store *store, FILE *file, store_progress *progress, struct error *err)
{
	TRY(store_record(store, &(struct audit_event){.kind = "store.backup"}, err));
	RETURN_IN_TRANSACTION(SQL_READ, back_up(store, file, progress, err));
}

/* A task that ran when the backup was made is not running in the store that it becomes. */
static int end_tasks(struct store *store, struct error *err)
{
	AUTO(arena) arena = {0};
	struct task *running = NULL;
	size_t count = 0;

	TRY(task_list(store, NULL, true, &arena, &running, &count, err));
	for (size_t i = 0; i < count; i++)
		TRY(task_end(store, running[i].id, "lost", TASK_STATUS_UNKNOWN, err));
	return 0;
}

/* Into empty tables. known_key is tried before any slot, and may be NULL. */
static int load(struct store *store, FILE *file, const struct secret *known_key,
		store_unlocker *unlock, struct error *err)
{
	store->is_being_restored = true;
	TRY(archive_read_sealed(store, file, err));
	if (root_identify(store, err) < 0 ||
	    ((!known_key || store_unlock(store, known_key, err) < 0) && unlock(store, err) < 0))
		return fail_within(err, "cannot open the backup");
	TRY(archive_read_rest(store, file, err));
	if (store_verify(store, err) < 0)
		return fail_within(err, "cannot use the backup");
	TRY(store_record(store, &(struct audit_event){.kind = "store.restore"}, err));
	return end_tasks(store, err);
}

static int restore(struct store *store, FILE *file, store_unlocker *unlock, struct error *err)
{
	int exists = sql_has_table(store_db(store), "store", err);

	TRY(exists);
	if (exists)
		return fail(err, EEXIST,
			    "there is already a store in %s; to put it back to this backup, add "
			    "--replace",
			    sql_name(store_db(store)));
	TRY(schema_create(store_db(store), err));
	return load(store, file, NULL, unlock, err);
}

int store_restore(FILE *file, store_unlocker *unlock, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(store_new(true, &store, err));
	TRY(transaction_begin(store, SQL_WRITE_SYNCED, err));
	return store_end(store, restore(store, file, unlock, err), err);
}

/* What a store must not forget by going back. Starts as {0}. */
struct present {
	struct arena arena;
	const char *id;
	int64_t generation;
	struct slot_set slots;
	struct agent *agents;
	size_t agent_count;
	json_t *agent_marks;
	json_t *entry_marks;
};

static void present_cleanup(struct present *present)
{
	json_decref(present->agent_marks);
	json_decref(present->entry_marks);
	arena_cleanup(&present->arena);
}

static int read_marks(struct store *store, const struct record_type *type, json_t **out,
		      struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings names = {0};

	*out = json_object();
	TRY(record_names(store, type, "", &arena, &names, err));
	FOR_EACH_STRING (name, &names) {
		int64_t number = 0;
		TRY(record_require(store, type, name, &arena, &number, err));
		json_object_set_new(*out, name, json_integer(number));
	}
	return 0;
}

static int write_marks(struct store *store, const struct record_type *type, json_t *marks,
		       struct error *err)
{
	const char *name = NULL;
	json_t *number = NULL;

	json_object_foreach (marks, name, number)
		TRY(record_put(store, type, name, &(int64_t){json_integer_value(number)}, err));
	return 0;
}

static int note_present(struct store *store, struct present *present, struct error *err)
{
	struct arena *arena = &present->arena;
	struct task *running = NULL;
	size_t count = 0;

	TRY(tasks_reap(store, err));
	TRY(task_list(store, NULL, true, arena, &running, &count, err));
	if (count > 0)
		return fail(err, EBUSY,
			    "tasks are running; end them first (`vault ps` lists them)");
	present->id = arena_strdup(arena, store->id);
	present->generation = store->generation;
	TRY(slots_collect(store, arena, &present->slots, err));
	TRY(agent_list(store, arena, &present->agents, &present->agent_count, err));
	TRY(read_marks(store, &agent_mark_type, &present->agent_marks, err));
	return read_marks(store, &entry_mark_type, &present->entry_marks, err);
}

/* A value from before a revoked one is withheld too: it was replaced for a reason. */
static int withhold_again(struct store *store, const char *agent, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings names = {0};

	TRY(holding_names(store, agent, false, &arena, &names, err));
	FOR_EACH_STRING (name, &names) {
		struct holding holding;
		int64_t revoked = 0;
		TRY(holding_load(store, agent, name, &arena, &holding, err));
		TRY(entry_mark_newest(store, holding.entry.id, &revoked, err));
		if (!revoked)
			continue;
		holding.previous_withheld = true;
		TRY(holding_save(store, agent, &holding, err));
		if (holding.entry.first_version <= revoked && !holding.entry.withheld)
			TRY(entry_withhold(store, agent, name, true, err));
	}
	return 0;
}

static int carry_over_agent(struct store *store, const struct present *present, const char *name,
			    struct error *err)
{
	struct agent_day day;

	if (json_object_get(present->agent_marks, name))
		TRY(agent_revoke(store, name, err));
	TRY(withhold_again(store, name, err));
	TRY(agent_day_load(store, name, &day, err));
	for (size_t i = 0; i < present->agent_count; i++)
		if (equal(present->agents[i].name, name))
			day.spent = MAX(day.spent, present->agents[i].spent_today);
	return record_put(store, &agent_day_type, name, &day, err);
}

static int revert(struct store *store, int64_t last_seen, FILE *file, store_unlocker *unlock,
		  struct error *err)
{
	AUTO(secret) *key = secret_from(store->master_key->bytes, store->master_key->len);
	AUTO(present) present = {0};
	struct strings agents = {0};

	TRY(note_present(store, &present, err));
	if (present.generation != last_seen)
		return fail(err, EAGAIN, "another vault has just changed the store; try again");
	store_lock(store);
	TRY(archive_clear(store, err));
	TRY(load(store, file, key, unlock, err));
	if (!equal(store->id, present.id))
		return fail(err, EINVAL,
			    "the backup is of another store; restore it into an empty $VAULT_DIR");
	store->generation = MAX(store->generation, present.generation);
	TRY(write_marks(store, &entry_mark_type, present.entry_marks, err));
	TRY(record_names(store, &agent_type, "", &present.arena, &agents, err));
	FOR_EACH_STRING (agent, &agents)
		TRY(carry_over_agent(store, &present, agent, err));
	TRY(write_marks(store, &agent_mark_type, present.agent_marks, err));
	/* A slot that has been removed since would know the backup's keys. */
	return rekey_for_slots(store, &present.slots, NULL, err);
}

int store_revert(struct store *store, FILE *file, store_unlocker *unlock, bool *replaced,
		 struct error *err)
{
	int64_t last_seen = store->generation;

	*replaced = false;
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	int result = revert(store, last_seen, file, unlock, err);
	*replaced = result >= 0;
	TRY(store_end(store, result, err));
	return store_scrub(store, err);
}
