#include "keystore/sealed/holdings.h"

#include "keystore/notes.h"
#include "keystore/sealed/owners.h"

static void holding_layout(struct codec *codec, void *fields)
{
	struct holding *holding = fields;
	struct entry *entry = &holding->entry;

	codec_text(codec, &entry->name);
	codec_text(codec, &entry->id);
	codec_text(codec, &holding->binding);
	codec_flag(codec, &holding->is_default);
	codec_strings(codec, &entry->holders);
	codec_number(codec, &holding->since);
	codec_number(codec, &entry->version);
	codec_number(codec, &entry->created);
	codec_number(codec, &entry->rotated);
	codec_number(codec, &entry->last_used);
	codec_number(codec, &entry->first_version);
	codec_flag(codec, &entry->delivered_raw);
	codec_flag(codec, &entry->withheld);
	codec_number(codec, &holding->previous_version);
	codec_flag(codec, &holding->previous_delivered_raw);
	codec_flag(codec, &holding->previous_withheld);
}

static const struct record_type default_type = {TREE_DEFAULTS, "", holding_layout};
static const struct record_type named_type = {TREE_NAMED, "", holding_layout};
const struct record_type entry_mark_type = {TREE_HISTORY, "revoked-entry/", number_layout};

static const struct record_type *type_of(const struct holding *holding)
{
	return holding->is_default ? &default_type : &named_type;
}

static const char *key_of(struct arena *arena, const char *agent, const char *name)
{
	return arena_printf(arena, "%s/%s", agent, name);
}

int holding_find(struct store *store, const char *agent, const char *name, struct arena *arena,
		 struct holding *out, struct error *err)
{
	const char *key = key_of(arena, agent, name);

	*out = (struct holding){0};
	int found = record_get(store, &default_type, key, arena, out, err);
	return found ? found : record_get(store, &named_type, key, arena, out, err);
}

int holding_load(struct store *store, const char *agent, const char *name, struct arena *arena,
		 struct holding *out, struct error *err)
{
	int found = holding_find(store, agent, name, arena, out, err);
	struct stored_agent owner;

	if (found != 0)
		return found < 0 ? found : 0;
	TRY(agent_load(store, agent, arena, &owner, err));
	/* Names are in capitals by custom; a long one that is not may be a misplaced secret. */
	bool is_safe_to_show =
		strlen(name) < 16 || !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")];
	return fail(err, ENOENT, "agent %s has no secret %s; see `vault list --agent %s`", agent,
		    is_safe_to_show ? name : "of that name", agent);
}

int holding_names(struct store *store, const char *agent, bool defaults_only, struct arena *arena,
		  struct strings *out, struct error *err)
{
	const char *prefix = key_of(arena, agent, "");

	TRY(record_names(store, &default_type, prefix, arena, out, err));
	if (!defaults_only)
		TRY(record_names(store, &named_type, prefix, arena, out, err));
	for (size_t i = 0; i < out->count; i++)
		out->items[i] += strlen(prefix);
	strings_sort(out);
	return 0;
}

int holding_save(struct store *store, const char *agent, const struct holding *holding,
		 struct error *err)
{
	AUTO(arena) arena = {0};
	return record_put(store, type_of(holding), key_of(&arena, agent, holding->entry.name),
			  holding, err);
}

int holding_save_for_all(struct store *store, const struct holding *holding, struct error *err)
{
	FOR_EACH_STRING (holder, &holding->entry.holders) {
		AUTO(arena) arena = {0};
		struct holding old, copy = *holding;

		TRY(holding_load(store, holder, holding->entry.name, &arena, &old, err));
		copy.since = old.since;
		TRY(holding_save(store, holder, &copy, err));
	}
	return 0;
}

const char *holding_label(struct arena *arena, const struct holding *holding, int64_t version)
{
	return arena_printf(arena, "secret/%s/%s/%lld", holding->entry.name, holding->entry.id,
			    (long long)version);
}

int holding_value(struct store *store, const char *agent, const struct holding *holding,
		  int64_t version, struct secret **out, struct error *err)
{
	AUTO(arena) arena = {0};

	TRY(value_get(store, agent, holding_label(&arena, holding, version), out, err));
	return *out ? 0 : fail_damaged(err, "a value is missing");
}

int holding_remove(struct store *store, const char *agent, const char *name, struct error *err)
{
	AUTO(arena) arena = {0};
	struct holding holding;
	struct strings others = {0};

	TRY(holding_load(store, agent, name, &arena, &holding, err));
	FOR_EACH_STRING (holder, &holding.entry.holders)
		if (!equal(holder, agent))
			strings_add(&arena, &others, holder);
	holding.entry.holders = others;
	TRY(holding_save_for_all(store, &holding, err));
	TRY(record_remove(store, type_of(&holding), key_of(&arena, agent, name), err));
	TRY(values_remove(store, agent, arena_printf(&arena, "secret/%s/", name), err));
	if (others.count == 0)
		TRY(values_remove(store, NULL,
				  arena_printf(&arena, ENTRY_NOTES "%s/", holding.entry.id), err));
	return holding_record(store, "secret.remove", agent, &holding, NULL, err);
}

int holding_record(struct store *store, const char *kind, const char *agent,
		   const struct holding *holding, json_t *detail, struct error *err)
{
	const struct audit_event event = {
		.kind = kind,
		.agent = agent,
		.secret = holding->entry.name,
		.detail = json_pack("{ss sI}", "id", holding->entry.id, "version",
				    (json_int_t)holding->entry.version),
	};

	if (detail)
		json_object_update_new(event.detail, detail);
	return store_record(store, &event, err);
}

int entry_mark_put(struct store *store, const char *id, int64_t version, bool revoked,
		   struct error *err)
{
	AUTO_FREE char *name = xasprintf("%s/%lld", id, (long long)version);

	return revoked ? record_put(store, &entry_mark_type, name, &version, err)
		       : record_remove(store, &entry_mark_type, name, err);
}

int entry_mark_newest(struct store *store, const char *id, int64_t *out, struct error *err)
{
	AUTO(arena) arena = {0};
	struct strings names = {0};

	*out = 0;
	TRY(record_names(store, &entry_mark_type, id, &arena, &names, err));
	FOR_EACH_STRING (name, &names) {
		int64_t version = 0;

		TRY(record_require(store, &entry_mark_type, name, &arena, &version, err));
		*out = version > *out ? version : *out;
	}
	return 0;
}
