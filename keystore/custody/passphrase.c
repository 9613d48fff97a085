/* The two keys that a person types: a passphrase, and a recovery key. */
#include <ctype.h>
#include <sodium.h>

#include "keystore/custody/slot_keys.h"

/* Other costs would need another name here, so a slot cannot ask for its own. */
#define PASSPHRASE_HASH "argon2id-3-256M "
enum { PASSES = 3, MEMORY = 256 << 20, PASSPHRASE_MIN = 8 };

enum { RECOVERY_DIGITS = 40, RECOVERY_GROUP = 5 };

int passphrase_key(const struct slot *slot, const struct secret *passphrase, struct secret **out,
		   struct error *err)
{
	AUTO(secret) *key = secret_new(SLOT_KEY_SIZE);
	unsigned char salt[crypto_pwhash_SALTBYTES] = {0};
	const char *digits = slot_detail(slot);

	if (!starts_with(slot->parameters, PASSPHRASE_HASH) ||
	    sodium_hex2bin(salt, sizeof salt, digits, strlen(digits), NULL, NULL, NULL) < 0)
		return fail(err, EBADMSG, "the passphrase slot is damaged; use another slot");
	if (crypto_pwhash(key->bytes, key->len, (const char *)passphrase->bytes, passphrase->len,
			  salt, PASSES, MEMORY, crypto_pwhash_ALG_ARGON2ID13) < 0)
		return fail(err, ENOMEM, "a passphrase needs 256 MiB of memory; free some");
	*out = TAKE(key);
	return 0;
}

int passphrase_make(const struct secret *passphrase, struct arena *arena, struct new_slot *out,
		    struct error *err)
{
	char salt[2 * crypto_pwhash_SALTBYTES + 1];

	if (passphrase->len < PASSPHRASE_MIN || memchr(passphrase->bytes, '\n', passphrase->len))
		return fail(err, EINVAL, "a passphrase is one line of at least %d characters",
			    PASSPHRASE_MIN);
	random_hex(salt, sizeof salt);
	out->slot.kind = PASSPHRASE_SLOT;
	out->slot.parameters = arena_printf(arena, PASSPHRASE_HASH "%s", salt);
	TRY(passphrase_key(&out->slot, passphrase, &out->key, err));
	out->slot.id = slot_id_of(arena, out->key);
	return 0;
}

const char *recovery_make(struct arena *arena, struct new_slot *out)
{
	char *digits = arena_alloc(arena, RECOVERY_DIGITS + 1, 1);
	AUTO(buffer) text = {0};

	random_hex(digits, RECOVERY_DIGITS + 1);
	out->key = slot_key_from(digits, RECOVERY_DIGITS);
	out->slot = (struct slot){
		.id = slot_id_of(arena, out->key), .kind = RECOVERY_SLOT, .parameters = ""};
	for (int at = 0; at < RECOVERY_DIGITS; at += RECOVERY_GROUP)
		buffer_printf(&text, "%s%.*s", at ? "-" : "", RECOVERY_GROUP, digits + at);
	return arena_strdup(arena, buffer_text(&text));
}

struct secret *recovery_key(const struct secret *typed)
{
	AUTO(buffer) digits = {0};

	for (size_t i = 0; i < typed->len; i++)
		if (isxdigit(typed->bytes[i]))
			buffer_printf(&digits, "%c", tolower(typed->bytes[i]));
		else if (typed->bytes[i] != '-' && !isspace(typed->bytes[i]))
			return NULL;
	return digits.len == RECOVERY_DIGITS ? slot_key_from(digits.bytes, digits.len) : NULL;
}
