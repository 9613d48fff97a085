#include "keystore/sealed/owners.h"

static void agent_layout(struct codec *codec, void *fields)
{
	struct stored_agent *agent = fields;

	codec_text(codec, &agent->policy);
	codec_number(codec, &agent->created);
	codec_flag(codec, &agent->revoked);
	codec_span(codec, &agent->key);
}

static void day_layout(struct codec *codec, void *fields)
{
	struct agent_day *day = fields;

	codec_number(codec, &day->day);
	codec_number(codec, &day->spent);
	codec_number(codec, &day->reserved);
	codec_number(codec, &day->tasks);
	codec_number(codec, &day->cap);
	codec_amount(codec, &day->most_tasks);
}

static void value_layout(struct codec *codec, void *sealed)
{
	codec_span(codec, sealed);
}

const struct record_type agent_type = {TREE_AGENTS, "agent/", agent_layout};
const struct record_type agent_day_type = {TREE_LIVE, "day/", day_layout};
const struct record_type agent_mark_type = {TREE_HISTORY, "revoked-agent/", number_layout};
static const struct record_type value_type = {TREE_VALUES, "", value_layout};

int agent_load(struct store *store, const char *name, struct arena *arena, struct stored_agent *out,
	       struct error *err)
{
	int found = record_get(store, &agent_type, name, arena, out, err);

	/* A longer name may be a secret in the wrong place. */
	if (found == 0)
		return fail(err, ENOENT, "there is no agent %s; see `vault agent list`",
			    strlen(name) <= 20 ? name : "of that name");
	return found < 0 ? found : 0;
}

int agent_day_load(struct store *store, const char *name, struct agent_day *out, struct error *err)
{
	int64_t today = sql_now(store_db(store)) / DAY * DAY;
	AUTO(arena) arena = {0};

	TRY(record_require(store, &agent_day_type, name, &arena, out, err));
	/* A clock set back over midnight frees nothing; one that was far ahead blocks nothing. */
	if (out->day < today || out->day > today + DAY) {
		out->day = today;
		out->spent = out->tasks = 0;
	}
	return 0;
}

static const char *key_context(struct arena *arena, const char *agent)
{
	return arena_printf(arena, "key of %s", agent);
}

struct span agent_key_seal(struct arena *arena, const struct secret *master_key, const char *agent,
			   const struct secret *key)
{
	return cipher_seal(arena, master_key, key_context(arena, agent), secret_span(key));
}

int owner_key(struct store *store, const char *agent, struct secret **out, struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_agent stored;

	if (!agent) {
		*out = secret_from(store->master_key->bytes, store->master_key->len);
		return 0;
	}
	TRY(agent_load(store, agent, &arena, &stored, err));
	*out = cipher_open_secret(store->master_key, key_context(&arena, agent), stored.key);
	return *out ? 0 : fail_damaged(err, "an agent's key does not open");
}

static const char *value_name(struct arena *arena, const char *agent, const char *label)
{
	return arena_printf(arena, "%s/%s", agent ? agent : "", label);
}

static int open_value(const struct secret *key, const char *name, struct span sealed,
		      struct secret **out, struct error *err)
{
	*out = cipher_open_secret(key, name, sealed);
	return *out ? 0 : fail_damaged(err, "a value does not open");
}

static int seal_value(struct store *store, const struct secret *key, const char *name,
		      struct span value, struct error *err)
{
	AUTO(arena) arena = {0};
	struct span sealed = cipher_seal(&arena, key, name, value);

	return record_put(store, &value_type, name, &sealed, err);
}

int value_get(struct store *store, const char *agent, const char *label, struct secret **out,
	      struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO(secret) *key = NULL;
	const char *name = value_name(&arena, agent, label);
	struct span sealed = {0};
	int found = record_get(store, &value_type, name, &arena, &sealed, err);

	*out = NULL;
	if (found <= 0)
		return found;
	TRY(owner_key(store, agent, &key, err));
	return open_value(key, name, sealed, out, err);
}

int value_put(struct store *store, const char *agent, const char *label, const struct span *value,
	      struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO(secret) *key = NULL;
	const char *name = value_name(&arena, agent, label);

	if (!value)
		return record_remove(store, &value_type, name, err);
	TRY(owner_key(store, agent, &key, err));
	return seal_value(store, key, name, *value, err);
}

int value_labels(struct store *store, const char *agent, const char *prefix, struct arena *arena,
		 struct strings *out, struct error *err)
{
	size_t first = out->count;

	TRY(record_names(store, &value_type, value_name(arena, agent, prefix), arena, out, err));
	for (size_t i = first; i < out->count; i++)
		out->items[i] = strchr(out->items[i], '/') + 1;
	return 0;
}

int values_remove(struct store *store, const char *agent, const char *prefix, struct error *err)
{
	AUTO(arena) arena = {0};
	return records_remove(store, &value_type, value_name(&arena, agent, prefix), err);
}

int values_reseal(struct store *store, const char *agent, const struct secret *old_key,
		  const struct secret *new_key, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings names = {0};

	TRY(record_names(store, &value_type, value_name(&arena, agent, ""), &arena, &names, err));
	FOR_EACH_STRING (name, &names) {
		AUTO(arena) scratch = {0};
		AUTO(secret) *value = NULL;
		struct span sealed = {0};

		TRY(record_require(store, &value_type, name, &scratch, &sealed, err));
		TRY(open_value(old_key, name, sealed, &value, err));
		TRY(seal_value(store, new_key, name, secret_span(value), err));
	}
	return 0;
}
