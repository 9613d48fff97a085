#include "base/secret.h"

#include <sodium.h>
#include <stdalign.h>
#include <string.h>
#include <sys/prctl.h>

int secret_protect_process(struct error *err)
{
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail(err, errno, "cannot shut out core dumps and tracers: %m");
	if (sodium_init() < 0)
		return fail(err, EIO, "cannot start libsodium; check that getrandom() is allowed");
	return 0;
}

struct secret *secret_new(size_t len)
{
	/* The allocation ends at a guard page, so only a whole number of words is aligned. */
	size_t word = alignof(struct secret);
	size_t words = sizeof(struct secret) / word + len / word + 1;
	struct secret *secret = sodium_allocarray(words, word);

	if (!secret)
		out_of_memory();
	secret->len = len;
	memset(secret->bytes, 0, len + 1);
	return secret;
}

struct secret *secret_from(const void *bytes, size_t len)
{
	struct secret *secret = secret_new(len);

	if (len)
		memcpy(secret->bytes, bytes, len);
	return secret;
}

struct secret *secret_random(size_t len)
{
	struct secret *secret = secret_new(len);

	randombytes_buf(secret->bytes, len);
	return secret;
}

void secret_free(struct secret *secret)
{
	sodium_free(secret);
}

int secret_read(int fd, struct secret **out, struct error *err)
{
	AUTO(secret) *space = secret_new(SECRET_MAX + 1);

	for (size_t len = 0; len < space->len;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, space->bytes + len, space->len - len));
		if (got < 0)
			return fail(err, errno, "cannot read the value: %m");
		if (got == 0) {
			*out = secret_from(space->bytes, len);
			return 0;
		}
		len += (size_t)got;
	}
	return fail(err, EFBIG, "the value is over 64 KiB; check that it is the right input");
}

void random_hex(char *out, size_t size)
{
	randombytes_buf(out, size);
	for (size_t i = 0; i < size; i++)
		out[i] = "0123456789abcdef"[(unsigned char)out[i] % 16];
	out[size - 1] = '\0';
}
