#include "keystore/sealed/cipher.h"

#include <sodium.h>

enum { OVERHEAD = CIPHER_NONCE_SIZE + crypto_aead_xchacha20poly1305_ietf_ABYTES };

struct span cipher_seal(struct arena *arena, const struct secret *key, const char *context,
			struct span plain)
{
	unsigned char *sealed = arena_alloc(arena, plain.len + OVERHEAD, 1);

	randombytes_buf(sealed, CIPHER_NONCE_SIZE);
	crypto_aead_xchacha20poly1305_ietf_encrypt(sealed + CIPHER_NONCE_SIZE, NULL, plain.bytes,
						   plain.len, (const void *)context,
						   strlen(context), NULL, sealed, key->bytes);
	return (struct span){sealed, plain.len + OVERHEAD};
}

static bool decrypt(void *out, const struct secret *key, const char *context, struct span sealed)
{
	const unsigned char *nonce = sealed.bytes;

	return crypto_aead_xchacha20poly1305_ietf_decrypt(
		       out, NULL, NULL, nonce + CIPHER_NONCE_SIZE, sealed.len - CIPHER_NONCE_SIZE,
		       (const void *)context, strlen(context), nonce, key->bytes) == 0;
}

bool cipher_open(struct arena *arena, const struct secret *key, const char *context,
		 struct span sealed, struct span *out)
{
	if (sealed.len < OVERHEAD)
		return false;
	void *plain = arena_alloc(arena, sealed.len - OVERHEAD, 1);
	*out = (struct span){plain, sealed.len - OVERHEAD};
	return decrypt(plain, key, context, sealed);
}

struct secret *cipher_open_secret(const struct secret *key, const char *context, struct span sealed)
{
	if (sealed.len < OVERHEAD)
		return NULL;
	AUTO(secret) *plain = secret_new(sealed.len - OVERHEAD);
	return decrypt(plain->bytes, key, context, sealed) ? TAKE(plain) : NULL;
}
