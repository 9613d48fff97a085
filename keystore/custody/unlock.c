#include "keystore/custody/unlock.h"

#include "base/text.h"
#include "keystore/custody/cache.h"
#include "keystore/custody/prompt.h"
#include "keystore/custody/slot_keys.h"

struct attempt {
	struct store *store;
	struct arena *arena;
	struct slot *slots;
	size_t count;
	bool may_prompt;
	bool requested;
	struct error obstacle; /* why the last slot that needs no typing did not open it */
};

/* The first slot of that kind after the given one, or from the start; NULL after the last. */
static const struct slot *next_slot(const struct attempt *attempt, const char *kind,
				    const struct slot *after)
{
	for (size_t i = after ? (size_t)(after - attempt->slots) + 1 : 0; i < attempt->count; i++)
		if (equal(attempt->slots[i].kind, kind))
			return &attempt->slots[i];
	return NULL;
}

/* Each try_ function returns 1 once the store is unlocked, and 0 to go on to the next way. */
static int try_key(struct attempt *attempt, const struct secret *key, struct error *err)
{
	const char *id = slot_id_of(attempt->arena, key);

	for (size_t i = 0; i < attempt->count; i++)
		if (equal(attempt->slots[i].id, id)) {
			int result = slot_unlock(attempt->store, id, key, err);
			if (result == -EKEYREJECTED)
				return fail(err, EBADMSG,
					    "the key slot %s is damaged; restore a backup", id);
			return result < 0 ? result : 1;
		}
	return 0;
}

static int try_key_file(struct attempt *attempt, const char *path, struct error *err)
{
	AUTO(secret) *key = NULL;

	if (key_file_key(path, &key, &attempt->obstacle) < 0)
		return 0;
	int result = try_key(attempt, key, err);
	if (result == 0)
		error_set(&attempt->obstacle, EKEYREJECTED,
			  "%s is not a key of this store; set VAULT_KEY_FILE to one that is", path);
	return result;
}

static int try_remembered_key_files(struct attempt *attempt, struct error *err)
{
	int result = 0;

	/* A missing one may be another machine's, which says less than any other obstacle. */
	for (const struct slot *slot = NULL; (slot = next_slot(attempt, KEY_FILE_SLOT, slot));)
		if (result == 0 &&
		    (!attempt->obstacle.code || access(slot_detail(slot), F_OK) == 0))
			result = try_key_file(attempt, slot_detail(slot), err);
	return result;
}

static int try_cache(struct attempt *attempt, struct error *err)
{
	AUTO(secret) *master = cache_get(attempt->store);

	if (!master)
		return 0;
	int result = store_unlock(attempt->store, master, err);
	if (result != -EKEYREJECTED)
		return result < 0 ? result : 1;
	cache_drop(attempt->store);
	return 0;
}

static int try_keyring(struct attempt *attempt, struct error *err)
{
	for (const struct slot *slot = NULL; (slot = next_slot(attempt, KEYRING_SLOT, slot));) {
		AUTO(secret) *key = NULL;
		int result = keyring_key(slot, attempt->requested, &key, &attempt->obstacle);
		if (result == -ENOKEY)
			continue;
		return result < 0 ? 0 : try_key(attempt, key, err);
	}
	return 0;
}

static int try_text(struct attempt *attempt, const struct secret *typed, struct error *err)
{
	AUTO(secret) *recovery = recovery_key(typed);
	int result = recovery ? try_key(attempt, recovery, err) : 0;

	for (const struct slot *slot = NULL; (slot = next_slot(attempt, PASSPHRASE_SLOT, slot));) {
		AUTO(secret) *key = NULL;
		if (result != 0)
			break;
		TRY(passphrase_key(slot, typed, &key, err));
		result = try_key(attempt, key, err);
	}
	return result;
}

static int try_typing(struct attempt *attempt, struct error *err)
{
	bool has_passphrase = next_slot(attempt, PASSPHRASE_SLOT, NULL);
	bool piped = attempt->requested && !isatty(STDIN_FILENO);
	const char *question = has_passphrase ? "Passphrase: " : "Recovery key: ";
	AUTO(secret) *typed = NULL;

	if (!has_passphrase && !next_slot(attempt, RECOVERY_SLOT, NULL))
		return 0;
	if (piped)
		TRY(prompt_or_read(question, &typed, err));
	if (!typed || typed->len == 0) {
		if (!attempt->may_prompt || !prompt_possible())
			return 0;
		if (attempt->obstacle.code)
			notice("%s", attempt->obstacle.message);
		secret_free(TAKE(typed));
		TRY(prompt_hidden(question, &typed, err));
	}
	int result = try_text(attempt, typed, err);
	if (result == 0)
		return fail(err, EKEYREJECTED, "wrong %s; try again",
			    has_passphrase ? "passphrase" : "recovery key");
	return result;
}

static int unlock(struct store *store, bool may_prompt, bool requested, struct error *err)
{
	static int (*const ways[])(struct attempt *, struct error *) = {
		try_remembered_key_files, try_cache, try_keyring, try_typing};
	AUTO(arena) arena = {0};
	struct attempt attempt = {
		.store = store, .arena = &arena, .may_prompt = may_prompt, .requested = requested};
	const char *given = key_file_given(&arena);

	TRY(slot_list(store, &arena, &attempt.slots, &attempt.count, err));
	int result = given ? try_key_file(&attempt, given, err) : 0;
	for (size_t i = 0; !given && result == 0 && i < COUNT_OF(ways); i++)
		result = ways[i](&attempt, err);
	if (result != 0)
		return result < 0 ? result : 0;
	if (attempt.obstacle.code)
		return fail(err, attempt.obstacle.code, "%s", attempt.obstacle.message);
	return fail(err, ENOKEY, "the store is locked; run `vault unlock` in a terminal first");
}

int unlock_by_slot(struct store *store, bool may_prompt, struct error *err)
{
	return unlock(store, may_prompt, false, err);
}

int unlock_on_request(struct store *store, struct error *err)
{
	return unlock(store, true, true, err);
}

int require_outside_task(struct error *err)
{
	const char *task = getenv("VAULT_TASK");

	if (task && *task)
		return fail(err, EPERM,
			    "the store cannot be reached from inside a task; run this outside it");
	return 0;
}

int store_open(struct store **out, struct error *err)
{
	AUTO(store) *store = NULL;

	TRY(require_outside_task(err));
	TRY(store_connect(&store, err));
	TRY(unlock_by_slot(store, true, err));
	*out = TAKE(store);
	return 0;
}

static void add_if_present(struct arena *arena, struct strings *paths, const char *path)
{
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

	if (real && !strings_contain(paths, real))
		strings_add(arena, paths, real);
}

int unlock_private_paths(struct store *store, struct arena *arena, struct strings *paths,
			 struct error *err)
{
	struct attempt known = {0};
	const char *directory = NULL;

	TRY(store_directory(arena, &directory, err));
	TRY(slot_list(store, arena, &known.slots, &known.count, err));
	add_if_present(arena, paths, directory);
	add_if_present(arena, paths, key_file_given(arena));
	for (const struct slot *slot = NULL; (slot = next_slot(&known, KEY_FILE_SLOT, slot));)
		add_if_present(arena, paths, slot_detail(slot));
	return 0;
}
