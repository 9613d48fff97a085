#include "keystore/custody/slot_keys.h"

#include <sodium.h>
#include <sys/utsname.h>

void new_slot_cleanup(struct new_slot *made)
{
	secret_free(made->key);
}

const char *slot_detail(const struct slot *slot)
{
	const char *space = strchr(slot->parameters, ' ');
	return space ? space + 1 : "";
}

const char *slot_parameters_here(struct arena *arena, const char *detail)
{
	struct utsname system = {0};

	uname(&system);
	return arena_printf(arena, "%.*s %s", (int)strcspn(system.nodename, " "), system.nodename,
			    detail);
}

static void hash_for(const char *purpose, const void *bytes, size_t len,
		     unsigned char out[SLOT_KEY_SIZE])
{
	crypto_generichash(out, SLOT_KEY_SIZE, bytes, len, (const unsigned char *)purpose,
			   strlen(purpose));
}

struct secret *slot_key_from(const void *material, size_t len)
{
	struct secret *key = secret_new(SLOT_KEY_SIZE);

	hash_for("vault: the key of a slot", material, len, key->bytes);
	return key;
}

const char *slot_id_of(struct arena *arena, const struct secret *key)
{
	unsigned char hash[SLOT_KEY_SIZE];

	hash_for("vault: the id of a slot", key->bytes, key->len, hash);
	return sodium_bin2hex(arena_alloc(arena, SLOT_ID_SIZE, 1), SLOT_ID_SIZE, hash,
			      SLOT_ID_SIZE / 2);
}
