#include "injector/broker/parse/target.h"

#include <ctype.h>
#include <sodium.h>

#include "base/strings.h"

static bool is_unreserved(unsigned char byte)
{
	return isalnum(byte) || (byte && strchr("-._~", byte));
}

/* Whether three bytes are %XX. */
static bool take_escape(const char *text, unsigned char *byte)
{
	return text[0] == '%' && text[1] &&
	       sodium_hex2bin(byte, 1, text + 1, 2, NULL, NULL, NULL) == 0;
}

size_t percent_decode(char *text, size_t len)
{
	size_t kept = 0;

	for (size_t i = 0; i < len; i++) {
		unsigned char byte = 0;
		bool escaped = len - i >= 3 && take_escape(text + i, &byte);
		text[kept++] = (char)(escaped ? byte : text[i]);
		i += escaped ? 2 : 0;
	}
	text[kept] = '\0';
	return kept;
}

void percent_encode(struct buffer *out, const void *bytes, size_t len)
{
	for (const unsigned char *at = bytes; len > 0; at++, len--)
		if (is_unreserved(*at))
			buffer_append(out, at, 1);
		else
			buffer_printf(out, "%%%02X", *at);
}

/* Also what decoding brings to light, as in %252e, in one pass. A NUL byte reads as a slash. */
static void decode_fully(char *text)
{
	size_t kept = 0;
	unsigned char byte = 0;

	for (const char *at = text; *at; at++) {
		text[kept++] = *at;
		while (kept >= 3 && take_escape(text + kept - 3, &byte)) {
			kept -= 2;
			text[kept - 1] = (char)(byte ?: '/');
		}
	}
	text[kept] = '\0';
}

const char *path_loosen(const char *path, struct arena *arena)
{
	char *loose = arena_strdup(arena, path);
	size_t kept = 0;
	bool in_parameters = false;

	decode_fully(loose);
	for (const char *at = loose; *at; at++) {
		bool slash = *at == '/' || *at == '\\';
		in_parameters = !slash && (in_parameters || *at == ';');
		if (!in_parameters && !(slash && kept > 0 && loose[kept - 1] == '/'))
			loose[kept++] = (char)(slash ? '/' : tolower((unsigned char)*at));
	}
	loose[kept > 1 && loose[kept - 1] == '/' ? kept - 1 : kept] = '\0';
	return loose;
}

static int normalise(const char *text, size_t len, struct buffer *path, struct error *err)
{
	for (size_t i = 0; i < len; i++) {
		size_t plain = strcspn(text + i, "%?");
		unsigned char byte = 0;

		buffer_append(path, text + i, plain);
		if ((i += plain) == len)
			break;
		if (!take_escape(text + i, &byte) || byte < ' ')
			return fail(err, EINVAL,
				    "its path has a broken escape or a control character");
		percent_encode(path, &byte, 1);
		i += 2;
	}
	return 0;
}

int target_parse(const char *text, struct arena *arena, struct target *out, struct error *err)
{
	size_t len = strcspn(text, "?");
	AUTO(buffer) path = {0};

	if (text[0] != '/')
		return fail(err, EINVAL, "its target is not a path; vault needs no proxy setting");
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if (*at <= ' ' || *at > '~' || *at == '#')
			return fail(err, EINVAL, "its target has a character that must be escaped");
	if (memchr(text, '\\', len))
		return fail(err, EINVAL, "its path has a backslash");
	TRY(normalise(text, len, &path, err));
	const char *loose = path_loosen(path.bytes, arena);
	if (strstr(loose, "/./") || strstr(loose, "/../") || ends_with(loose, "/.") ||
	    ends_with(loose, "/.."))
		return fail(err, EINVAL, "its path has a . or .. segment");
	*out = (struct target){arena_strdup(arena, path.bytes), loose,
			       text[len] ? text + len + 1 : NULL};
	return 0;
}
