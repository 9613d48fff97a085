/* Restoring a backup, into a scratch directory. */
#include "keystore/backup.h"

#include "base/io.h"
#include "keystore/agents.h"
#include "keystore/entries.h"
#include "keystore/slots.h"
#include "tests/fuzz/fuzz.h"

#define VALUE "made-up value"

static struct secret *slot_key(void)
{
	return secret_new(SLOT_KEY_SIZE);
}

static int unlock(struct store *store, struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO(secret) *key = slot_key();
	struct slot *slots = NULL;
	size_t count = 0;

	TRY(slot_list(store, &arena, &slots, &count, err));
	return slot_unlock(store, count ? slots[0].id : "", key, err);
}

static void start_without_store(struct arena *arena)
{
	const char *directory = scratch_path("store", arena);

	REQUIRE(unsetenv("VAULT_URL") == 0 && setenv("VAULT_DIR", directory, true) == 0);
	REQUIRE(remove_tree(directory, &(struct error){0}) == 0);
}

static int back_up_new_store(FILE *file, struct error *err)
{
	AUTO(store) *store = NULL;
	AUTO(secret) *key = slot_key(), *value = secret_from(VALUE, strlen(VALUE));

	TRY(store_create(&store, err));
	TRY(store_end(store, slot_add(store, &(struct slot){"00000000", "key-file", ""}, key, err),
		      err));
	TRY(entry_add(store, DEFAULT_AGENT, "KEY", &(struct binding){0}, value, err));
	return store_back_up(store, file, NULL, err);
}

static struct wire genuine_backup(struct arena *arena)
{
	static char *bytes;
	static size_t len;

	if (!bytes) {
		FILE *file = open_memstream(&bytes, &len);
		start_without_store(arena);
		REQUIRE(back_up_new_store(file, &(struct error){0}) == 0 && fclose(file) == 0);
	}
	return wire_of(bytes, len);
}

/* The whole store comes back, or none. */
static bool restore(struct wire backup, struct arena *arena)
{
	FILE *file = fmemopen((void *)backup.next, backup.left, "r");
	AUTO(store) *store = NULL;
	AUTO(secret) *value = NULL;
	int64_t version = 0;
	struct error err;

	start_without_store(arena);
	bool is_restored = store_restore(file, unlock, &err) == 0;
	fclose(file);
	REQUIRE((store_connect(&store, &err) == 0) == is_restored);
	if (!is_restored)
		return false;
	REQUIRE(unlock(store, &err) == 0 && store_verify(store, &err) == 0);
	REQUIRE(entry_value(store, DEFAULT_AGENT, "KEY", &value, &version, &err) == 0);
	REQUIRE(equal((const char *)value->bytes, VALUE));
	return true;
}

static void check_forged(struct wire input, struct arena *arena)
{
	REQUIRE(!restore(input, arena));
}

/* No fuzzer could guess its way past the key slot, so this changes a genuine backup. */
static void check_changed(struct wire input, struct arena *arena)
{
	const struct wire genuine = genuine_backup(arena);
	char *changed = arena_copy(arena, genuine.next, genuine.left);

	while (input.left > 0) {
		size_t at = take_choice(&input, 256) << 8;
		at = (at + take_choice(&input, 256)) % genuine.left;
		changed[at] = (char)(changed[at] ^ take_choice(&input, 256));
	}
	const struct wire backup = wire_of(changed, genuine.left);
	REQUIRE(restore(backup, arena) == same(backup, genuine));
}

PARSERS({'f', check_forged}, {'c', check_changed});
