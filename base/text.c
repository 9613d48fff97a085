#include "base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/io.h"

static bool is_shown(wchar_t c)
{
	bool is_control = c < 0x20 || (c >= 0x7f && c < 0xa0);
	bool moves_text = c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
			  (c >= 0x2066 && c <= 0x2069);
	return !is_control && !moves_text;
}

/* The length of the UTF-8 character at text, or 0 if there is none. */
static size_t decode(const char *text, size_t len, wchar_t *c)
{
	static _Thread_local locale_t utf8;

	*c = (unsigned char)*text;
	if (*c < 0x80)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	size_t used = mbrtowc(c, text, len, &(mbstate_t){0});
	uselocale(previous);
	return used > 1 && used <= len && *c <= 0x10ffff ? used : 0;
}

static void append_valid(struct buffer *out, const char *text, size_t len, bool only_shown)
{
	size_t copied = 0;

	for (size_t at = 0; at < len;) {
		wchar_t c = 0;
		size_t used = decode(text + at, len - at, &c);
		if (used && (!only_shown || is_shown(c))) {
			at += used;
			continue;
		}
		buffer_append(out, text + copied, at - copied);
		buffer_printf(out, "\\x%02x", (unsigned char)text[at]);
		copied = ++at;
	}
	if (copied < len)
		buffer_append(out, text + copied, len - copied);
}

void text_escape(struct buffer *out, const void *bytes, size_t len)
{
	append_valid(out, bytes, len, true);
}

void text_repair(struct buffer *out, const void *bytes, size_t len)
{
	append_valid(out, bytes, len, false);
}

const char command_name[] = VAULT_COMMAND;

char *text_with_command_name(const char *text)
{
	AUTO(buffer) out = {0};
	const char *rest = text;

	for (const char *at; (at = strstr(rest, "vault ")); rest = at + strlen("vault")) {
		bool starts_word = at == text || strchr("`( \n", at[-1]);
		buffer_append(&out, rest, (size_t)(at - rest));
		buffer_append_text(&out, starts_word ? command_name : "vault");
	}
	return xasprintf("%s%s", buffer_text(&out), rest);
}

void notice(const char *format, ...)
{
	AUTO(buffer) line = {0};
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	AUTO_FREE char *named = text_with_command_name(message);
	buffer_append_text(&line, "vault: ");
	text_escape(&line, named, strlen(named));
	buffer_append_text(&line, "\n");
	write_all(STDERR_FILENO, line.bytes, line.len);
}
