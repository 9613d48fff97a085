#include "base/secret.h"

#include <sodium.h>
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

/*
 * A guarded allocation takes six system calls, so short secrets share one: each has a cell of a
 * slab, which stays for the life of the process.
 */
enum { CELL_SIZE = 256, SLAB_CELLS = 63 };

union cell {
	union cell *next_free;
	char bytes[CELL_SIZE];
};

static union cell *free_cells;

static void *guarded(size_t count, size_t size)
{
	void *memory = sodium_allocarray(count, size);

	if (!memory)
		out_of_memory();
	return memory;
}

static void release_cell(union cell *cell)
{
	sodium_memzero(cell, sizeof *cell);
	cell->next_free = free_cells;
	free_cells = cell;
}

static void *take_cell(void)
{
	if (!free_cells) {
		union cell *slab = guarded(SLAB_CELLS, sizeof *slab);
		for (size_t i = 0; i < SLAB_CELLS; i++)
			release_cell(&slab[i]);
	}
	return TAKE_LEAVING(free_cells, free_cells->next_free);
}

struct secret *secret_new(size_t len)
{
	/* An allocation ends at a guard page, so only a whole number of words is aligned. */
	size_t word = alignof(struct secret);
	size_t words = sizeof(struct secret) / word + len / word + 1;
	bool in_cell = words * word <= CELL_SIZE;
	struct secret *secret = in_cell ? take_cell() : guarded(words, word);

	secret->len = len;
	secret->in_cell = in_cell;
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
	if (secret && secret->in_cell)
		release_cell((union cell *)secret);
	else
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
