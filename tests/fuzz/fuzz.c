#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/io.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

static char *scratch;

int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	REQUIRE(sodium_init() >= 0);
	json_setup();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
	AUTO(arena) arena = {0};

	for (const struct parser *parser = parsers; len > 0 && parser->letter; parser++)
		if (parser->letter == (char)bytes[0])
			parser->check(wire_of(bytes + 1, len - 1), &arena);
	return 0;
}

_Noreturn void broken(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
	abort();
}

size_t take_choice(struct wire *input, size_t bound)
{
	struct wire byte = take_piece(input, 1);

	return byte.left ? (unsigned char)(*byte.next - '0') % bound : 0;
}

struct wire take_piece(struct wire *input, size_t len)
{
	struct wire piece = wire_of(input->next, MIN(len, input->left));

	*input = wire_of(input->next + piece.left, input->left - piece.left);
	return piece;
}

struct wire take_line(struct wire *input)
{
	const char *newline = memchr(input->next, '\n', input->left);
	struct wire line = take_piece(input, newline ? (size_t)(newline - input->next) : SIZE_MAX);

	take_piece(input, 1);
	return line;
}

const char *text_of(struct wire bytes, struct arena *arena)
{
	return arena_copy(arena, bytes.next, bytes.left);
}

struct wire bytes_of(const struct buffer *buffer)
{
	return wire_of(buffer_text(buffer), buffer->len);
}

bool same(struct wire first, struct wire second)
{
	return first.left == second.left && memcmp(first.next, second.next, first.left) == 0;
}

bool holds(struct wire bytes, const char *text)
{
	return memmem(bytes.next, bytes.left, text, strlen(text)) != NULL;
}

bool is_json(struct wire bytes)
{
	json_auto_t *value =
		json_loadb(bytes.next, bytes.left,
			   JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

	/* jansson overlooks a NUL byte after a number or a word. */
	return value && !memchr(bytes.next, '\0', bytes.left);
}

static void remove_scratch(void)
{
	remove_tree(scratch, &(struct error){0});
}

const char *scratch_path(const char *name, struct arena *arena)
{
	if (!scratch) {
		scratch = xasprintf("%s/vault-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
		REQUIRE(mkdtemp(scratch) && atexit(remove_scratch) == 0);
	}
	return arena_printf(arena, "%s/%s", scratch, name);
}

void write_scratch(const char *path, struct wire bytes)
{
	AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	REQUIRE(write_all(fd, bytes.next, bytes.left) == 0);
}
