#include <sodium.h>

#include "keystore/custody/slot_keys.h"

enum { INVITATION_SIZE = SLOT_KEY_SIZE + crypto_box_SEALBYTES };

static const char *to_hex(struct arena *arena, const unsigned char *bytes, size_t len)
{
	return sodium_bin2hex(arena_alloc(arena, 2 * len + 1, 1), 2 * len + 1, bytes, len);
}

static bool from_hex(const char *text, unsigned char *out, size_t len)
{
	return strlen(text) == 2 * len &&
	       sodium_hex2bin(out, len, text, 2 * len, NULL, NULL, NULL) == 0;
}

/* Returns the private key. */
static struct secret *key_pair(const struct secret *own_key,
			       unsigned char public_key[crypto_box_PUBLICKEYBYTES])
{
	AUTO(secret) *seed = secret_new(crypto_box_SEEDBYTES);
	struct secret *private_key = secret_new(crypto_box_SECRETKEYBYTES);

	crypto_kdf_derive_from_key(seed->bytes, seed->len, 1, "inviting", own_key->bytes);
	crypto_box_seed_keypair(public_key, private_key->bytes, seed->bytes);
	return private_key;
}

const char *invitation_request(const struct secret *own_key, struct arena *arena)
{
	unsigned char public_key[crypto_box_PUBLICKEYBYTES];

	secret_free(key_pair(own_key, public_key));
	return to_hex(arena, public_key, sizeof public_key);
}

int invitation_make(const char *request, struct arena *arena, struct new_slot *out,
		    const char **invitation, struct error *err)
{
	unsigned char public_key[crypto_box_PUBLICKEYBYTES], sealed[INVITATION_SIZE];

	out->key = secret_random(SLOT_KEY_SIZE);
	if (!from_hex(request, public_key, sizeof public_key) ||
	    crypto_box_seal(sealed, out->key->bytes, out->key->len, public_key) < 0)
		return fail(err, EINVAL, "that is not a request; copy all that --request printed");
	out->slot = (struct slot){
		.id = slot_id_of(arena, out->key), .kind = INVITATION_SLOT, .parameters = ""};
	*invitation = to_hex(arena, sealed, sizeof sealed);
	return 0;
}

int invitation_key(const char *invitation, const struct secret *own_key, struct secret **out,
		   struct error *err)
{
	unsigned char public_key[crypto_box_PUBLICKEYBYTES], sealed[INVITATION_SIZE];
	AUTO(secret) *private_key = key_pair(own_key, public_key);
	AUTO(secret) *key = secret_new(SLOT_KEY_SIZE);

	if (!from_hex(invitation, sealed, sizeof sealed) ||
	    crypto_box_seal_open(key->bytes, sealed, sizeof sealed, public_key, private_key->bytes))
		return fail(err, EINVAL,
			    "that is not an invitation for this key file; copy all that --invite "
			    "printed, and name the file that made the request");
	*out = TAKE(key);
	return 0;
}
