/*
 * The journal of a rotation holds "label", "started", the "old" key and, once there is one, the
 * "new" key. A key is its "value" and its "handle". Each key that was killed has a note with its
 * handle: it must not come back, and the provider no longer lists it.
 */
#include "injector/issuers/rotation.h"

#include <poll.h>
#include <sodium.h>

#include "injector/issuers/account.h"
#include "injector/issuers/journal.h"
#include "keystore/terms/recognise.h"

struct rotation {
	struct arena arena;
	struct account account;
	const struct entry *entry;
	json_t *journal;
};

static void rotation_cleanup(struct rotation *rotation)
{
	json_decref(rotation->journal);
	arena_cleanup(&rotation->arena);
}

static int read_value(struct store *store, const char *agent, const struct entry *entry,
		      struct arena *arena, const char **out, struct error *err)
{
	AUTO(secret) *value = NULL;
	int64_t version = 0;

	TRY(entry_value(store, agent, entry->name, &value, &version, err));
	*out = arena_copy(arena, value->bytes, value->len);
	return 0;
}

static int read_current(struct rotation *rotation, const char **out, struct error *err)
{
	const struct account *account = &rotation->account;
	return read_value(account->store, account->agent, rotation->entry, &rotation->arena, out,
			  err);
}

int rotation_provider(struct store *store, const char *agent, const struct entry *entry,
		      const struct provider **out, struct error *err)
{
	AUTO(arena) arena = {0};
	const char *value = NULL;

	TRY(read_value(store, agent, entry, &arena, &value, err));
	*out = entry->binding.hosts.count ? recognise_hosts(&entry->binding.hosts)
					  : recognise_provider(entry->name, value);
	return 0;
}

static int open_rotation(struct store *store, const char *agent, const struct entry *entry,
			 struct rotation *out, struct error *err)
{
	const struct provider *provider = NULL;

	if (binding_is_dynamic(&entry->binding))
		return fail(err, ENOTSUP, "its value is kept in another store, or minted");
	TRY(rotation_provider(store, agent, entry, &provider, err));
	if (!provider)
		return fail(err, ENOTSUP, "it is no known provider's key");
	out->entry = entry;
	out->account = (struct account){.store = store,
					.arena = &out->arena,
					.agent = agent,
					.name = entry->name,
					.binding = &entry->binding,
					.issuer = provider->name};
	return 0;
}

static int put_note(struct rotation *rotation, const char *subject, const json_t *record,
		    struct error *err)
{
	return journal_put(rotation->account.store,
			   journal_label(&rotation->arena, rotation->entry, subject), record, err);
}

static const char *revoked_subject(struct arena *arena, const char *value)
{
	unsigned char hash[crypto_generichash_BYTES];
	char digits[2 * sizeof hash + 1];

	crypto_generichash(hash, sizeof hash, (const void *)value, strlen(value), NULL, 0);
	return arena_printf(arena, "revoked/%s",
			    sodium_bin2hex(digits, sizeof digits, hash, sizeof hash));
}

/* *out is NULL unless that value was revoked. */
static int find_revoked(struct store *store, const struct entry *entry, const char *value,
			json_t **out, struct error *err)
{
	AUTO(arena) arena = {0};

	return journal_get(store, journal_label(&arena, entry, revoked_subject(&arena, value)), out,
			   err);
}

int rotation_require_alive(struct store *store, const char *agent, const struct entry *entry,
			   struct error *err)
{
	AUTO(arena) arena = {0};
	json_auto_t *revoked = NULL;
	const char *value = NULL;

	TRY(read_value(store, agent, entry, &arena, &value, err));
	TRY(find_revoked(store, entry, value, &revoked, err));
	if (revoked)
		return fail(err, EKEYREVOKED,
			    "that value was revoked at its provider; store a new one");
	return 0;
}

/* Every step is also told the current value, with which an AWS key can act for itself. */
static int step(struct rotation *rotation, const char *name, json_t *key, json_t **answer,
		struct error *err)
{
	json_auto_t *job = json_copy(key);
	const char *current = NULL;

	TRY(read_current(rotation, &current, err));
	json_object_set_new(job, "current", json_text(current));
	json_object_set(job, "label", json_object_get(rotation->journal, "label"));
	json_object_set(job, "started", json_object_get(rotation->journal, "started"));
	return account_step(&rotation->account, name, job, answer, err);
}

/* The current key. Where the provider needs no handle it has none. */
static int find_current(struct rotation *rotation, json_t **out, struct error *err)
{
	json_auto_t *found = NULL;
	const char *value = NULL;

	TRY(read_current(rotation, &value, err));
	*out = json_pack("{s:o}", "value", json_text(value));
	TRY(find_revoked(rotation->account.store, rotation->entry, value, &found, err));
	int result = found ? 0 : step(rotation, "find", *out, &found, err);
	json_object_set(*out, "handle", json_object_get(found, "handle"));
	return result == -ENOTSUP ? 0 : result;
}

static int note_revoked(struct rotation *rotation, const json_t *key, struct error *err)
{
	json_auto_t *note = json_pack("{s:O*}", "handle", json_object_get(key, "handle"));

	return put_note(rotation, revoked_subject(&rotation->arena, json_text_at(key, "value")),
			note, err);
}

int rotation_revoke(struct store *store, const char *agent, const struct entry *entry,
		    struct error *err)
{
	AUTO(rotation) rotation = {0};
	json_auto_t *key = NULL;

	TRY(open_rotation(store, agent, entry, &rotation, err));
	TRY(account_open(&rotation.account, err));
	TRY(find_current(&rotation, &key, err));
	TRY(step(&rotation, "revoke", key, NULL, err));
	return note_revoked(&rotation, key, err);
}

static int create(struct rotation *rotation, struct error *err)
{
	json_auto_t *old = NULL, *created = NULL;

	TRY(find_current(rotation, &old, err));
	TRY(step(rotation, "prepare", old, NULL, err));
	json_decref(rotation->journal);
	rotation->journal =
		json_pack("{s:s, s:I, s:O}", "label", account_new_label(&rotation->account),
			  "started", (json_int_t)clock_now(), "old", old);
	TRY(put_note(rotation, "rotation", rotation->journal, err));
	TRY(step(rotation, "create", old, &created, err));
	json_object_set(rotation->journal, "new", created);
	return put_note(rotation, "rotation", rotation->journal, err);
}

static int give_up_new_key(struct rotation *rotation, struct error *err)
{
	TRY(step(rotation, "revoke", json_object_get(rotation->journal, "new"), NULL, err));
	TRY(put_note(rotation, "rotation", NULL, err));
	return fail(err, EACCES, "the new key never began to work, so it was revoked");
}

/* In one transaction. A value that the owner stored meanwhile is left alone. */
static int switch_over(struct rotation *rotation, struct error *err)
{
	const struct account *account = &rotation->account;
	const char *text = json_text_at(json_object_get(rotation->journal, "new"), "value");
	AUTO(secret) *value = secret_from(text, strlen(text));
	const char *current = NULL;

	TRY(read_current(rotation, &current, err));
	if (equal(current, json_text_at(json_object_get(rotation->journal, "old"), "value")))
		TRY(entry_rotate(account->store, account->agent, account->name, value, err));
	json_object_set_new(rotation->journal, "switched", json_true());
	return put_note(rotation, "rotation", rotation->journal, err);
}

static int check_and_switch(struct rotation *rotation, struct error *err)
{
	struct store *store = rotation->account.store;
	int result = step(rotation, "check", json_object_get(rotation->journal, "new"), NULL, err);

	TRY(result == -EACCES ? give_up_new_key(rotation, err) : result);
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	return store_end(store, switch_over(rotation, err), err);
}

/*
 * Revokes whichever keys are not in use: after a rollback that is the new one. The note comes
 * first, so that no rollback can pick a key that is about to die.
 */
static int retire(struct rotation *rotation, const char *which, struct error *err)
{
	struct store *store = rotation->account.store;
	json_t *key = json_object_get(rotation->journal, which);
	const char *current = NULL;

	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	int result = read_current(rotation, &current, err);
	bool unused = result >= 0 && !equal(current, json_text_at(key, "value"));
	TRY(store_end(store, unused ? note_revoked(rotation, key, err) : result, err));
	return unused ? step(rotation, "revoke", key, NULL, err) : 0;
}

static int open_to_rotate(struct store *store, const char *agent, const struct entry *entry,
			  struct rotation *out, struct error *err)
{
	TRY(open_rotation(store, agent, entry, out, err));
	TRY(account_check(&out->account, "can-rotate", err));
	return account_open(&out->account, err);
}

int rotation_check(struct store *store, const char *agent, const struct entry *entry,
		   struct error *err)
{
	AUTO(rotation) rotation = {0};
	return open_to_rotate(store, agent, entry, &rotation, err);
}

int rotation_run(struct store *store, const char *agent, const struct entry *entry, int64_t grace,
		 struct error *err)
{
	AUTO(rotation) rotation = {0};

	TRY(open_to_rotate(store, agent, entry, &rotation, err));
	TRY(journal_get(store, journal_label(&rotation.arena, entry, "rotation"), &rotation.journal,
			err));
	if (rotation.journal && !json_object_get(rotation.journal, "new"))
		TRY(step(&rotation, "discard", json_object_get(rotation.journal, "old"), NULL,
			 err));
	if (!json_object_get(rotation.journal, "new"))
		TRY(create(&rotation, err));
	if (!json_object_get(rotation.journal, "switched"))
		TRY(check_and_switch(&rotation, err));
	poll(NULL, 0, (int)grace);
	if (retire(&rotation, "old", err) < 0 || retire(&rotation, "new", err) < 0)
		return fail_within(err,
				   "the new key is in use, but the old one is not yet revoked");
	return put_note(&rotation, "rotation", NULL, err);
}

int rotation_is_unfinished(struct store *store, const struct entry *entry, struct error *err)
{
	AUTO(arena) arena = {0};
	json_auto_t *journal = NULL;

	TRY(journal_get(store, journal_label(&arena, entry, "rotation"), &journal, err));
	return journal != NULL;
}
