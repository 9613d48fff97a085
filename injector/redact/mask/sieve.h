/*
 * Rules out the places where no pattern starts, with one look every `stride` bytes. It is a Bloom
 * filter of the short pieces that begin in each pattern's first `stride` bytes.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Starts as {0}. */
struct sieve {
	uint64_t *words;
	uint64_t word_mask;
	uint64_t piece_mask;
	size_t piece_len, stride;
};

void sieve_cleanup(struct sieve *sieve);

/* Empties it, for `count` patterns of at least `shortest` bytes. */
void sieve_reset(struct sieve *sieve, size_t count, size_t shortest);
void sieve_add(struct sieve *sieve, const unsigned char *pattern);

/* Gives a position, below len, such that no pattern starts from `at` up to there. */
size_t sieve_skip(const struct sieve *sieve, const unsigned char *text, size_t at, size_t len);
