/* XChaCha20-Poly1305 with a random nonce. Sealed bytes are the nonce, the ciphertext and the tag.
 */
#pragma once

#include "base/buffer.h"
#include "base/secret.h"
#include "keystore/sealed/codec.h"

enum { CIPHER_KEY_SIZE = 32, CIPHER_NONCE_SIZE = 24 };

/* context says what the bytes are and where they belong: they open under no other. */
struct span cipher_seal(struct arena *arena, const struct secret *key, const char *context,
			struct span plain);

/* False if the key or the context differs, or the bytes were changed. */
bool cipher_open(struct arena *arena, const struct secret *key, const char *context,
		 struct span sealed, struct span *out);
/* The same for keys and values, which stay out of ordinary memory. NULL if it fails. */
struct secret *cipher_open_secret(const struct secret *key, const char *context,
				  struct span sealed);

static inline struct span secret_span(const struct secret *secret)
{
	return (struct span){secret->bytes, secret->len};
}
