#include "injector/redact/mask/binary.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define TOP_BITS UINT64_C(0x8080808080808080)

size_t ascii_prefix(const unsigned char *text, size_t len)
{
	size_t count = 0;

	while (count < len && isascii(text[count]))
		count++;
	return count;
}

static size_t start_of_run(const unsigned char *text, size_t end)
{
	while (end > 0 && isascii(text[end - 1]))
		end--;
	return end;
}

size_t binary_prefix(const unsigned char *text, size_t len, size_t run)
{
	uint64_t word;

	/* At this stride, a run that is long enough holds one of the words whole. */
	for (size_t at = 0; at + sizeof word <= len; at += run - sizeof word + 1) {
		memcpy(&word, text + at, sizeof word);
		if (word & TOP_BITS)
			continue;
		size_t start = start_of_run(text, at);
		if (ascii_prefix(text + start, MIN(run, len - start)) == run)
			return start;
	}
	return start_of_run(text, len);
}
