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
	return !is_control && !moves_text && c <= 0x10ffff;
}

/* The length of the character at text, or 0 if it must be escaped. */
static size_t shown_length(const char *text, size_t len)
{
	static _Thread_local locale_t utf8;
	wchar_t c = (unsigned char)*text;

	if (c < 0x80)
		return is_shown(c);
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	size_t used = mbrtowc(&c, text, len, &(mbstate_t){0});
	uselocale(previous);
	return used > 1 && used <= len && is_shown(c) ? used : 0;
}

void text_escape(struct buffer *out, const void *bytes, size_t len)
{
	const char *text = bytes;

	for (size_t at = 0; at < len;) {
		size_t shown = shown_length(text + at, len - at);
		if (shown)
			buffer_append(out, text + at, shown);
		else
			buffer_printf(out, "\\x%02x", (unsigned char)text[at]);
		at += shown ? shown : 1;
	}
}

void notice(const char *format, ...)
{
	AUTO(buffer) line = {0};
	char message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	buffer_append_text(&line, "vault: ");
	text_escape(&line, message, strlen(message));
	buffer_append_text(&line, "\n");
	write_all(STDERR_FILENO, line.bytes, line.len);
}
