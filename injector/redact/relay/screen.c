#include "injector/redact/relay/screen.h"

#include "base/strings.h"

enum {
	ENQUIRY = 0x05,
	BELL = 0x07,
	ESCAPE = 0x1b,
	C1_LEAD = 0xc2, /* in UTF-8, followed by 0x80 to 0x9f, it is a one-character ESC sequence */
	SEQUENCE_MAX = 4096,
	KEYBOARD_LEVELS_MAX = 64,
};

enum verdict { DROP, PASS, QUESTION };

static const struct mode {
	long number;
	bool usually_set;
} modes[] = {{1049}, {1047}, {47},   {1},    {7, true}, {9},    {25, true}, {1000}, {1002}, {1003},
	     {1004}, {1005}, {1006}, {1015}, {1016},    {2004}, {2026},     {2031}, {2048}};

void screen_cleanup(struct screen *screen)
{
	buffer_cleanup(&screen->sequence);
}

static bool is_one_of(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

static void note_modes(struct screen *screen, const char *numbers, bool set)
{
	for (char *end;; numbers = end + 1) {
		long number = strtol(numbers, &end, 10);
		for (size_t i = 0; i < COUNT_OF(modes); i++)
			if (modes[i].number == number)
				screen->changed_modes = (screen->changed_modes & ~(1u << i)) |
							(uint32_t)(set != modes[i].usually_set)
								<< i;
		if (*end != ';')
			return;
	}
}

static enum verdict judge_window_operation(long number)
{
	if (number == 22 || number == 23) /* save and restore the title */
		return PASS;
	return number == 14 || number == 16 || number == 18 ? QUESTION : DROP; /* sizes */
}

static enum verdict judge_keyboard(struct screen *screen, char kind)
{
	if (kind == '>' && screen->keyboard_levels < KEYBOARD_LEVELS_MAX)
		screen->keyboard_levels++;
	if (kind == '<' && screen->keyboard_levels > 0)
		screen->keyboard_levels--;
	return kind == '?' ? QUESTION : PASS;
}

/* body is what follows "ESC [". */
static enum verdict judge_control(struct screen *screen, const char *body, size_t len)
{
	char final = body[len - 1], kind = body[0];
	const char *intermediate = body + strspn(body, "0123456789:;<=>?");

	if (intermediate != body + len - 1) {
		if (equal(intermediate, "$p"))
			return QUESTION;
		return equal(intermediate, " q") || equal(intermediate, "!p") ? PASS : DROP;
	}
	if (final == 't')
		return judge_window_operation(strtol(body, NULL, 10));
	if (final == 'u')
		return judge_keyboard(screen, kind);
	if (final == 'c' || final == 'n' || (kind == '>' && final == 'q') ||
	    (kind == '?' && (final == 'm' || final == 'S')))
		return QUESTION;
	if (kind == '?' && (final == 'h' || final == 'l'))
		note_modes(screen, body + 1, final == 'h');
	if (final == 'm' && starts_with(body, ">4"))
		screen->keys_modified = body[2] == ';' && body[3] >= '1' && body[3] <= '9';
	return is_one_of(final, "@ABCDEFGHIJKLMPSTXZ`abdefghlmrs") ? PASS : DROP;
}

/* body is what follows "ESC ]". */
static enum verdict judge_command(const char *body)
{
	size_t digits = strspn(body, "0123456789");

	if (digits == 0 || digits > 3 || !is_one_of(body[digits], ";\a\033"))
		return DROP;
	switch (strtol(body, NULL, 10)) {
	case 0: /* titles */
	case 1:
	case 2:
	case 8:   /* links */
	case 104: /* colours back to normal */
	case 110:
	case 111:
	case 112:
	case 133: /* prompt marks */
		return PASS;
	case 4: /* colours */
	case 10:
	case 11:
	case 12:
		return strchr(body, '?') ? QUESTION : DROP;
	default:
		return DROP;
	}
}

static enum verdict judge(struct screen *screen)
{
	const char *text = screen->sequence.bytes;

	if (screen->too_long)
		return DROP;
	if (text[1] == '[')
		return judge_control(screen, text + 2, screen->sequence.len - 2);
	if (text[1] == ']')
		return judge_command(text + 2);
	if (text[1] == '=' || text[1] == '>')
		screen->keypad_changed = text[1] == '=';
	return is_one_of(text[1], "#()*+678=>DEHMNOc") ? PASS : DROP;
}

static void end_sequence(struct screen *screen, enum verdict verdict, bool may_ask,
			 struct buffer *out)
{
	if (verdict == PASS || (verdict == QUESTION && may_ask))
		buffer_append(out, screen->sequence.bytes, screen->sequence.len);
	screen->asked |= verdict == QUESTION && may_ask;
	screen->sequence.len = 0;
	screen->too_long = false;
}

enum progress { GOES_ON, ENDS, BREAKS };

/* What one more byte does to the sequence. Terminals differ on odd bytes, so those break it. */
static enum progress progress_of(const struct buffer *sequence, unsigned char byte)
{
	char kind = sequence->bytes[1];
	unsigned char previous = (unsigned char)sequence->bytes[sequence->len - 1];

	if (sequence->len > 1 && is_one_of(kind, "]PX^_k")) {
		if (previous == ESCAPE)
			return byte == '\\' ? ENDS : BREAKS;
		if (byte == BELL)
			return ENDS;
		bool is_c1 = previous == C1_LEAD && byte < 0xa0;
		return is_c1 || (byte < ' ' && byte != ESCAPE) ? BREAKS : GOES_ON;
	}
	if (byte < ' ' || byte > '~')
		return BREAKS;
	if (sequence->len == 1)
		return byte < '0' || is_one_of((char)byte, "[]PX^_k") ? GOES_ON : ENDS;
	return byte < (kind == '[' ? '@' : '0') ? GOES_ON : ENDS;
}

/* Returns whether the byte was part of the sequence. */
static bool continue_sequence(struct screen *screen, unsigned char byte, bool may_ask,
			      struct buffer *out)
{
	struct buffer *sequence = &screen->sequence;

	if ((unsigned char)sequence->bytes[0] == C1_LEAD) {
		buffer_append(sequence, &byte, 1);
		end_sequence(screen, byte >= 0xa0 && byte < 0xc0 ? PASS : DROP, may_ask, out);
		return byte >= 0x80 && byte < 0xc0;
	}
	enum progress progress = progress_of(sequence, byte);
	if (progress == BREAKS) {
		end_sequence(screen, DROP, may_ask, out);
		return false;
	}
	screen->too_long |= sequence->len == SEQUENCE_MAX;
	sequence->len -= sequence->len == SEQUENCE_MAX;
	buffer_append(sequence, &byte, 1);
	if (progress == ENDS)
		end_sequence(screen, judge(screen), may_ask, out);
	return true;
}

static bool is_ordinary(unsigned char byte)
{
	return byte != ESCAPE && byte != ENQUIRY && byte != C1_LEAD;
}

void screen_filter(struct screen *screen, const char *bytes, size_t len, bool may_ask,
		   struct buffer *out)
{
	for (size_t at = 0; at < len;) {
		if (screen->sequence.len) {
			at += continue_sequence(screen, (unsigned char)bytes[at], may_ask, out);
			continue;
		}
		size_t start = at;
		while (at < len && is_ordinary((unsigned char)bytes[at]))
			at++;
		buffer_append(out, bytes + start, at - start);
		if (at < len && bytes[at++] != ENQUIRY)
			buffer_append(&screen->sequence, bytes + at - 1, 1);
	}
}

void screen_restore(struct screen *screen, struct buffer *out)
{
	if (screen->keyboard_levels)
		buffer_printf(out, "\033[<%uu", screen->keyboard_levels);
	if (screen->keys_modified)
		buffer_append_text(out, "\033[>4m");
	if (screen->keypad_changed)
		buffer_append_text(out, "\033>");
	for (size_t i = 0; i < COUNT_OF(modes); i++)
		if (screen->changed_modes >> i & 1)
			buffer_printf(out, "\033[?%ld%c", modes[i].number,
				      modes[i].usually_set ? 'h' : 'l');
	screen_cleanup(screen);
	*screen = (struct screen){0};
}
