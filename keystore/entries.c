#include "keystore/entries.h"

#include <ctype.h>

#include "keystore/sealed/holdings.h"
#include "keystore/sealed/owners.h"

enum { ENTRY_NAME_MAX = 128, ENTRY_ID_SIZE = 17 };

int entry_check_name(const char *name, struct error *err)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

	if (!*name || isdigit((unsigned char)*name) || name[strspn(name, allowed)] ||
	    strlen(name) > ENTRY_NAME_MAX)
		return fail(
			err, EINVAL,
			"a name has up to %d letters, digits and underscores, and starts with no "
			"digit, as in API_KEY",
			ENTRY_NAME_MAX);
	return 0;
}

static int check_free(struct store *store, const char *agent, const char *name, struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_agent owner;
	struct holding holding;

	TRY(agent_load(store, agent, &arena, &owner, err));
	int taken = holding_find(store, agent, name, &arena, &holding, err);
	if (taken > 0)
		return fail(err, EEXIST, "agent %s already has %s; `vault rotate` replaces a value",
			    agent, name);
	return taken;
}

static json_t *describe_binding(const struct binding *binding)
{
	return json_pack("{ss so}", "type", binding_kind_name(binding), "hosts",
			 json_strings(&binding->hosts));
}

static int add(struct store *store, const char *agent, const char *name,
	       const struct binding *binding, struct span value, struct error *err)
{
	AUTO(arena) arena = {0};
	enum entry_kind kind = binding_kind(binding);
	int64_t now = sql_now(store_db(store));
	char id[ENTRY_ID_SIZE];
	struct holding holding = {
		.entry = {name, id, .version = 1, .first_version = 1, .created = now,
			  .rotated = now},
		.binding = options_encode(binding_options, binding, &arena),
		.is_default = kind == ENTRY_BROKERED || kind == ENTRY_PLAIN,
		.since = store->chain.head.sequence,
	};

	TRY(check_free(store, agent, name, err));
	random_hex(id, sizeof id);
	strings_add(&arena, &holding.entry.holders, agent);
	TRY(holding_save(store, agent, &holding, err));
	TRY(value_put(store, agent, holding_label(&arena, &holding, 1), &value, err));
	return holding_record(store, "secret.set", agent, &holding, describe_binding(binding), err);
}

int entry_add(struct store *store, const char *agent, const char *name,
	      const struct binding *binding, const struct secret *value, struct error *err)
{
	TRY(entry_check_name(name, err));
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED,
			      add(store, agent, name, binding, secret_span(value), err));
}

static int get(struct store *store, const char *agent, const char *name, struct arena *arena,
	       struct entry *out, struct error *err)
{
	struct holding holding;

	TRY(holding_load(store, agent, name, arena, &holding, err));
	*out = holding.entry;
	return options_decode(binding_options, holding.binding, arena, &out->binding, err);
}

int entry_get(struct store *store, const char *agent, const char *name, struct arena *arena,
	      struct entry *out, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, get(store, agent, name, arena, out, err));
}

static int list(struct store *store, const char *agent, bool defaults_only, struct arena *arena,
		struct entry **out, size_t *count, struct error *err)
{
	struct stored_agent owner;
	struct strings names = {0};

	TRY(agent_load(store, agent, arena, &owner, err));
	TRY(holding_names(store, agent, defaults_only, arena, &names, err));
	*out = arena_alloc(arena, names.count, sizeof **out);
	for (*count = 0; *count < names.count; ++*count)
		TRY(get(store, agent, names.items[*count], arena, &(*out)[*count], err));
	return 0;
}

int entry_list(struct store *store, const char *agent, struct arena *arena, struct entry **out,
	       size_t *count, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, list(store, agent, false, arena, out, count, err));
}

int entry_list_defaults(struct store *store, const char *agent, struct arena *arena,
			struct entry **out, size_t *count, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, list(store, agent, true, arena, out, count, err));
}

static int read_value(struct store *store, const char *agent, const char *name, struct secret **out,
		      int64_t *version, struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;

	TRY(holding_load(store, agent, name, &arena, &holding, err));
	*version = holding.entry.version;
	return holding_value(store, agent, &holding, holding.entry.first_version, out, err);
}

int entry_value(struct store *store, const char *agent, const char *name, struct secret **out,
		int64_t *version, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, read_value(store, agent, name, out, version, err));
}

static int rebind(struct store *store, const char *agent, const char *name,
		  const struct binding *binding, struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;

	TRY(holding_load(store, agent, name, &arena, &holding, err));
	holding.binding = options_encode(binding_options, binding, &arena);
	TRY(holding_save_for_all(store, &holding, err));
	return holding_record(store, "secret.rebind", agent, &holding, describe_binding(binding),
			      err);
}

int entry_rebind(struct store *store, const char *agent, const char *name,
		 const struct binding *binding, struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, rebind(store, agent, name, binding, err));
}

static int copy_version(struct store *store, const char *from, const char *to,
			const struct holding *holding, int64_t version, struct error *err)
{
	AUTO(secret) *value = NULL;
	AUTO(arena) arena = {0};

	TRY(holding_value(store, from, holding, version, &value, err));
	const struct span bytes = secret_span(value);
	return value_put(store, to, holding_label(&arena, holding, version), &bytes, err);
}

static int share(struct store *store, const char *agent, const char *name, const char *with,
		 struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;

	TRY(holding_load(store, agent, name, &arena, &holding, err));
	TRY(check_free(store, with, name, err));
	TRY(copy_version(store, agent, with, &holding, holding.entry.first_version, err));
	if (holding.previous_version)
		TRY(copy_version(store, agent, with, &holding, holding.previous_version, err));
	strings_add(&arena, &holding.entry.holders, with);
	holding.since = store->chain.head.sequence;
	TRY(holding_save(store, with, &holding, err));
	TRY(holding_save_for_all(store, &holding, err));
	return holding_record(store, "secret.share", agent, &holding,
			      json_pack("{ss}", "with", with), err);
}

int entry_share(struct store *store, const char *agent, const char *name, const char *with,
		struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, share(store, agent, name, with, err));
}

int entry_remove(struct store *store, const char *agent, const char *name, struct error *err)
{
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store, holding_remove(store, agent, name, err), err));
	return store_scrub(store, err);
}
