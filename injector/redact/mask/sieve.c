#include "injector/redact/mask/sieve.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum { STRIDE_MAX = 32, WORDS_MIN = 1024, WORDS_MAX = 1 << 20, PIECES_PER_WORD = 2 };

void sieve_cleanup(struct sieve *sieve)
{
	wipe_and_free(sieve->words);
	*sieve = (struct sieve){0};
}

void sieve_reset(struct sieve *sieve, size_t count, size_t shortest)
{
	size_t words = WORDS_MIN;

	sieve_cleanup(sieve);
	/* Longer pieces are met less often by chance; shorter ones allow a longer stride. */
	sieve->piece_len = MIN(sizeof(uint64_t), shortest / 2 + 2);
	sieve->stride = MIN(STRIDE_MAX, shortest - sieve->piece_len + 1);
	memset(&sieve->piece_mask, 0xff, sieve->piece_len);
	while (words < WORDS_MAX && words * PIECES_PER_WORD < count * sieve->stride)
		words *= 2;
	sieve->words = xzalloc(words * sizeof *sieve->words);
	sieve->word_mask = words - 1;
}

/* The top 18 bits of the hash choose three bits of a word, and the next 20 the word. */
static uint64_t hash_of(uint64_t piece)
{
	return (piece ^ piece >> 29) * 0x9e3779b97f4a7c15u;
}

static uint64_t *word_of(const struct sieve *sieve, uint64_t hash)
{
	return &sieve->words[hash >> 26 & sieve->word_mask];
}

static uint64_t bits_of(uint64_t hash)
{
	return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63) |
	       UINT64_C(1) << (hash >> 46 & 63);
}

void sieve_add(struct sieve *sieve, const unsigned char *pattern)
{
	unsigned char start[STRIDE_MAX + sizeof(uint64_t)] = {0};

	memcpy(start, pattern, sieve->stride + sieve->piece_len - 1);
	for (size_t offset = 0; offset < sieve->stride; offset++) {
		uint64_t piece;
		memcpy(&piece, start + offset, sizeof piece);
		uint64_t hash = hash_of(piece & sieve->piece_mask);
		*word_of(sieve, hash) |= bits_of(hash);
	}
	explicit_bzero(start, sizeof start);
}

size_t sieve_skip(const struct sieve *sieve, const unsigned char *text, size_t at, size_t len)
{
	uint64_t piece;

	for (; at + sieve->stride - 1 + sizeof piece <= len; at += sieve->stride) {
		memcpy(&piece, text + at + sieve->stride - 1, sizeof piece);
		uint64_t hash = hash_of(piece & sieve->piece_mask);
		if ((*word_of(sieve, hash) & bits_of(hash)) == bits_of(hash))
			break;
	}
	return at;
}
