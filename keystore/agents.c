#include "keystore/agents.h"

#include "base/io.h"
#include "keystore/sealed/holdings.h"
#include "keystore/sealed/owners.h"
#include "keystore/tasks.h"

enum { AGENT_NAME_MAX = 64 };

static int check_name(const char *name, struct error *err)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

	if (!*name || strchr(".-", *name) || name[strspn(name, allowed)] ||
	    strlen(name) > AGENT_NAME_MAX)
		return fail(err, EINVAL,
			    "an agent's name has up to %d letters, digits, '_', '.' and '-', and "
			    "starts with neither of the last two",
			    AGENT_NAME_MAX);
	return 0;
}

/* Takes over the detail. */
static int record(struct store *store, const char *kind, const char *name, json_t *detail,
		  struct error *err)
{
	return store_record(store, &(struct audit_event){kind, name, .detail = detail}, err);
}

static int save_with_policy(struct store *store, const char *kind, const char *name,
			    struct stored_agent agent, struct agent_day day,
			    const struct policy *policy, struct error *err)
{
	AUTO(arena) arena = {0};

	agent.policy = options_encode(policy_options, policy, &arena);
	day.cap = amount_or(policy->daily_cap, DEFAULT_DAILY_CAP);
	day.most_tasks = policy->daily_tasks;
	TRY(record_put(store, &agent_type, name, &agent, err));
	TRY(record_put(store, &agent_day_type, name, &day, err));
	return record(store, kind, name,
		      json_pack("{so}", "policy", options_to_json(policy_options, policy)), err);
}

static int add(struct store *store, const char *name, const struct policy *policy,
	       struct error *err)
{
	AUTO(secret) *key = secret_random(CIPHER_KEY_SIZE);
	AUTO(arena) arena = {0};
	struct stored_agent agent;
	int exists = record_get(store, &agent_type, name, &arena, &agent, err);

	TRY(exists);
	if (exists)
		return fail(err, EEXIST, "agent %s exists; change it with `vault agent set %s`",
			    name, name);
	agent = (struct stored_agent){
		.created = sql_now(store_db(store)),
		.key = agent_key_seal(&arena, store->master_key, name, key),
	};
	return save_with_policy(store, "agent.add", name, agent, (struct agent_day){0}, policy,
				err);
}

int agent_add(struct store *store, const char *name, const struct policy *policy, struct error *err)
{
	TRY(check_name(name, err));
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, add(store, name, policy, err));
}

static int get(struct store *store, const char *name, struct arena *arena, struct agent *out,
	       struct error *err)
{
	struct stored_agent stored;
	struct agent_day day;

	TRY(agent_load(store, name, arena, &stored, err));
	TRY(agent_day_load(store, name, &day, err));
	*out = (struct agent){
		.name = arena_strdup(arena, name),
		.revoked = stored.revoked,
		.created = stored.created,
		.spent_today = day.spent,
		.reserved = day.reserved,
	};
	return options_decode(policy_options, stored.policy, arena, &out->policy, err);
}

int agent_get(struct store *store, const char *name, struct arena *arena, struct agent *out,
	      struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, get(store, name, arena, out, err));
}

static int list(struct store *store, struct arena *arena, struct agent **out, size_t *count,
		struct error *err)
{
	struct strings names = {0};

	TRY(record_names(store, &agent_type, "", arena, &names, err));
	*out = arena_alloc(arena, names.count, sizeof **out);
	for (*count = 0; *count < names.count; ++*count)
		TRY(get(store, names.items[*count], arena, &(*out)[*count], err));
	return 0;
}

int agent_list(struct store *store, struct arena *arena, struct agent **out, size_t *count,
	       struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, list(store, arena, out, count, err));
}

static int set_policy(struct store *store, const char *name, const struct policy *policy,
		      struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_agent agent;
	struct agent_day day;

	TRY(agent_load(store, name, &arena, &agent, err));
	TRY(agent_day_load(store, name, &day, err));
	return save_with_policy(store, "agent.set", name, agent, day, policy, err);
}

int agent_set_policy(struct store *store, const char *name, const struct policy *policy,
		     struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, set_policy(store, name, policy, err));
}

static int set_revoked(struct store *store, const char *name, bool revoked, struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_agent agent;
	int64_t now = sql_now(store_db(store));

	TRY(agent_load(store, name, &arena, &agent, err));
	agent.revoked = revoked;
	TRY(record_put(store, &agent_type, name, &agent, err));
	TRY(revoked ? record_put(store, &agent_mark_type, name, &now, err)
		    : record_remove(store, &agent_mark_type, name, err));
	return record(store, revoked ? "agent.revoke" : "agent.resume", name, NULL, err);
}

int agent_revoke(struct store *store, const char *name, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, set_revoked(store, name, true, err));
}

int agent_resume(struct store *store, const char *name, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, set_revoked(store, name, false, err));
}

int agent_homes(const char *name, struct arena *arena, const char **out, struct error *err)
{
	TRY(store_directory(arena, out, err));
	*out = arena_printf(arena, "%s/homes/%s", *out, name);
	return 0;
}

static int destroy(struct store *store, const char *name, struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_agent agent;
	struct strings entries = {0};
	struct task *running = NULL;
	size_t count = 0;

	TRY(agent_load(store, name, &arena, &agent, err));
	TRY(tasks_reap(store, err));
	TRY(task_list(store, name, true, &arena, &running, &count, err));
	if (count > 0)
		return fail(err, EBUSY,
			    "agent %s has running tasks; `vault revoke --agent %s` ends them", name,
			    name);
	TRY(holding_names(store, name, false, &arena, &entries, err));
	FOR_EACH_STRING (entry, &entries)
		TRY(holding_remove(store, name, entry, err));
	TRY(values_remove(store, name, "", err));
	TRY(record_remove(store, &agent_day_type, name, err));
	TRY(record_remove(store, &agent_type, name, err));
	return record(store, "agent.remove", name, NULL, err);
}

int agent_remove(struct store *store, const char *name, struct error *err)
{
	AUTO(arena) arena = {0};
	const char *homes = NULL;

	TRY(agent_homes(name, &arena, &homes, err));
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store, destroy(store, name, err), err));
	/* Neither step can be asked for again, so a failure of one does not skip the other. */
	int result = remove_tree(homes, err);
	TRY(store_scrub(store, err));
	return result;
}
