/*
 * A slot key gives a key pair and a tagging key. The master key is sealed to the public key, so
 * rekeying needs no slot key, and knowing one master key does not reveal the next. Anybody can
 * seal to a public key, so the result is also tagged: a forged store has no valid tag.
 */
#include "keystore/slots.h"

#include <sodium.h>

#include "keystore/sealed/wrapping.h"

struct slot_secrets {
	struct slot_lock lock;
	unsigned char seed[crypto_box_SEEDBYTES];
	unsigned char private_key[crypto_box_SECRETKEYBYTES];
};

struct stored_slot {
	struct slot slot;
	unsigned char wrapped[MASTER_KEY_SIZE + crypto_box_SEALBYTES];
	unsigned char tag[crypto_auth_BYTES];
};

static void slot_layout(struct codec *codec, void *fields)
{
	struct stored_slot *stored = fields;

	codec_text(codec, &stored->slot.id);
	codec_text(codec, &stored->slot.kind);
	codec_text(codec, &stored->slot.parameters);
	codec_number(codec, &stored->slot.created);
	codec_array(codec, stored->wrapped, sizeof stored->wrapped);
	codec_array(codec, stored->tag, sizeof stored->tag);
}

static void lock_layout(struct codec *codec, void *fields)
{
	struct slot_lock *lock = fields;

	codec_array(codec, lock->public_key, sizeof lock->public_key);
	codec_array(codec, lock->tagging_key, sizeof lock->tagging_key);
}

static const struct record_type slot_type = {TREE_PUBLIC, "slot/", slot_layout};
static const struct record_type lock_type = {TREE_AGENTS, "slot/", lock_layout};

/* Its bytes are a struct slot_secrets. */
static struct secret *derive(const struct secret *key)
{
	static const char context[crypto_kdf_CONTEXTBYTES + 1] = "key slot";
	struct secret *memory = secret_new(sizeof(struct slot_secrets));
	struct slot_secrets *secrets = (void *)memory->bytes;

	crypto_kdf_derive_from_key(secrets->seed, sizeof secrets->seed, 1, context, key->bytes);
	crypto_kdf_derive_from_key(secrets->lock.tagging_key, sizeof secrets->lock.tagging_key, 2,
				   context, key->bytes);
	crypto_box_seed_keypair(secrets->lock.public_key, secrets->private_key, secrets->seed);
	return memory;
}

static void make_tag(const struct store *store, const struct stored_slot *stored,
		     const struct slot_lock *lock, unsigned char tag[crypto_auth_BYTES])
{
	struct stored_slot untagged = *stored;
	AUTO(buffer) message = {0};

	memset(untagged.tag, 0, sizeof untagged.tag);
	wire_put_text(&message, store->id);
	codec_write(slot_layout, &untagged, &message);
	crypto_auth(tag, (const void *)message.bytes, message.len, lock->tagging_key);
}

static int save(struct store *store, const struct slot *slot, const struct slot_lock *lock,
		struct error *err)
{
	struct stored_slot stored = {.slot = *slot};

	if (crypto_box_seal(stored.wrapped, store->master_key->bytes, MASTER_KEY_SIZE,
			    lock->public_key) < 0)
		return fail(err, EINVAL, "cannot wrap the master key for slot %s", slot->id);
	make_tag(store, &stored, lock, stored.tag);
	TRY(record_put(store, &lock_type, slot->id, lock, err));
	return record_put(store, &slot_type, slot->id, &stored, err);
}

static int find(struct store *store, const char *id, struct arena *arena, struct stored_slot *out,
		struct error *err)
{
	int found = record_get(store, &slot_type, id, arena, out, err);

	return found ? found
		     : fail(err, ENOENT, "there is no such key slot; see `vault slot list`");
}

static int by_age(const void *first, const void *second)
{
	const struct slot *a = first, *b = second;

	return (a->created > b->created) - (a->created < b->created);
}

static int list(struct store *store, struct arena *arena, struct slot **out, size_t *count,
		struct error *err)
{
	struct strings ids = {0};

	TRY(record_names(store, &slot_type, "", arena, &ids, err));
	if (!ids.count)
		return fail_damaged(err, "it has no key slot");
	struct slot *slots = arena_alloc(arena, ids.count, sizeof *slots);
	for (size_t i = 0; i < ids.count; i++) {
		struct stored_slot stored = {0};
		TRY(record_require(store, &slot_type, ids.items[i], arena, &stored, err));
		slots[i] = stored.slot;
	}
	qsort(slots, ids.count, sizeof *slots, by_age);
	*out = slots;
	*count = ids.count;
	return 0;
}

int slot_list(struct store *store, struct arena *arena, struct slot **out, size_t *count,
	      struct error *err)
{
	RETURN_IN_TRANSACTION(SQL_READ, list(store, arena, out, count, err));
}

static int unlock(struct store *store, const char *id, const struct secret *key, struct error *err)
{
	AUTO(secret) *memory = derive(key);
	AUTO(secret) *master_key = secret_new(MASTER_KEY_SIZE);
	const struct slot_secrets *secrets = (void *)memory->bytes;
	AUTO(arena) arena = {0};
	struct stored_slot stored = {0};
	unsigned char tag[crypto_auth_BYTES];

	TRY(find(store, id, &arena, &stored, err));
	if (crypto_box_seal_open(master_key->bytes, stored.wrapped, sizeof stored.wrapped,
				 secrets->lock.public_key, secrets->private_key) < 0)
		return fail(err, EKEYREJECTED, "that key does not open this store");
	make_tag(store, &stored, &secrets->lock, tag);
	if (sodium_memcmp(tag, stored.tag, sizeof tag) != 0)
		return fail_damaged(err, "a key slot was changed");
	if (store_unlock(store, master_key, err) < 0)
		return err->code == EKEYREJECTED ? fail_damaged(err, "a key slot is out of date")
						 : negative(err->code);
	/* Read again, now from the tree: the row may be that of a slot that was removed. */
	int found = record_get(store, &slot_type, stored.slot.id, &arena, &stored, err);
	if (found > 0)
		return 0;
	store_lock(store);
	return found < 0 ? found : fail_damaged(err, "a removed key slot was put back");
}

int slot_unlock(struct store *store, const char *id, const struct secret *key, struct error *err)
{
	if (key->len != SLOT_KEY_SIZE)
		return fail(err, EKEYREJECTED, "that key does not open this store");
	store_read_witness(store);
	store_lock(store);
	RETURN_IN_TRANSACTION(SQL_READ, unlock(store, id, key, err));
}

static int record(struct store *store, const char *kind, const struct slot *slot, struct error *err)
{
	json_t *detail = json_pack("{ss ss}", "slot", slot->id, "kind", slot->kind);

	return store_record(store, &(struct audit_event){.kind = kind, .detail = detail}, err);
}

static int add(struct store *store, struct slot slot, const struct secret *key, struct error *err)
{
	AUTO(secret) *memory = derive(key);
	AUTO(arena) arena = {0};
	int taken = record_get(store, &slot_type, slot.id, &arena, &(struct stored_slot){0}, err);

	if (taken)
		return taken < 0 ? taken : fail(err, EEXIST, "that slot's id is taken; try again");
	slot.created = sql_now(store_db(store));
	TRY(save(store, &slot, &((struct slot_secrets *)memory->bytes)->lock, err));
	return record(store, "slot.add", &slot, err);
}

int slot_add(struct store *store, const struct slot *slot, const struct secret *key,
	     struct error *err)
{
	if (key->len != SLOT_KEY_SIZE)
		return fail(err, EINVAL, "a slot key has %d bytes", SLOT_KEY_SIZE);
	RETURN_IN_TRANSACTION(SQL_WRITE_SYNCED, add(store, *slot, key, err));
}

static int remove_slot(struct store *store, const char *id, struct error *err)
{
	AUTO(arena) arena = {0};
	struct stored_slot stored = {0};
	struct strings ids = {0};

	TRY(find(store, id, &arena, &stored, err));
	TRY(record_names(store, &slot_type, "", &arena, &ids, err));
	if (ids.count == 1)
		return fail(err, EPERM,
			    "that is the last key slot; `vault slot add` another first");
	TRY(record_remove(store, &slot_type, id, err));
	TRY(record_remove(store, &lock_type, id, err));
	return record(store, "slot.remove", &stored.slot, err);
}

int slot_remove(struct store *store, const char *id, struct error *err)
{
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	TRY(store_end(store, remove_slot(store, id, err), err));
	return store_scrub(store, err);
}

int slots_collect(struct store *store, struct arena *arena, struct slot_set *out, struct error *err)
{
	TRY(list(store, arena, &out->slots, &out->count, err));
	out->locks = arena_alloc(arena, out->count, sizeof *out->locks);
	for (size_t i = 0; i < out->count; i++)
		TRY(record_require(store, &lock_type, out->slots[i].id, arena, &out->locks[i],
				   err));
	return 0;
}

int slots_replace(struct store *store, const struct slot_set *set, struct error *err)
{
	TRY(records_remove(store, &slot_type, "", err));
	TRY(records_remove(store, &lock_type, "", err));
	for (size_t i = 0; i < set->count; i++)
		TRY(save(store, &set->slots[i], &set->locks[i], err));
	return 0;
}
