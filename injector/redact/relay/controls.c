#include "injector/redact/relay/controls.h"

#include <ctype.h>

enum { BELL = 0x07, CANCEL = 0x18, ESCAPE = 0x1b, DELETE = 0x7f };
/* The one-character forms of ESC [ and ESC ], as the second byte of their UTF-8. */
enum { C1_LEAD = 0xc2, C1_SEQUENCE = 0x9b, C1_COMMAND = 0x9d };
enum { REPORT_ICON = 20, REPORT_TITLE = 21, CLIPBOARD = 52, KITTY_CLIPBOARD = 5522 };
enum { CURSOR_SHOWN = 25, NUMBER_MAX = 100000 };

/* Cursor keys, the cursor, mouse and focus reports, the other screen, bracketed paste. */
static const unsigned modes[] = {1, CURSOR_SHOWN, 1000, 1002, 1003, 1004, 1006, 1049, 2004};

static void end_parameter(struct controls *controls)
{
	for (size_t i = 0; i < COUNT_OF(modes); i++)
		controls->named_modes |= (unsigned)(modes[i] == controls->number) << i;
	controls->asks_for_title |=
		controls->number == REPORT_ICON || controls->number == REPORT_TITLE;
	controls->number = 0;
}

static void set_modes(struct controls *controls, bool on)
{
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		unsigned bit = controls->named_modes & 1u << i;
		bool is_change = on != (modes[i] == CURSOR_SHOWN);
		controls->changed_modes =
			is_change ? controls->changed_modes | bit : controls->changed_modes & ~bit;
	}
}

/* Each of these returns whether the byte may pass. */
static bool follow_sequence(struct controls *controls, unsigned char byte)
{
	end_parameter(controls);
	controls->is_private |= byte == '?';
	if (byte < '@')
		return true;
	controls->state = IN_TEXT;
	if (controls->is_private && (byte == 'h' || byte == 'l'))
		set_modes(controls, byte == 'h');
	return !(byte == 't' && controls->asks_for_title);
}

static bool follow(struct controls *controls, unsigned char byte)
{
	bool is_c1 = controls->previous == C1_LEAD, escaped = controls->state == AFTER_ESCAPE;
	bool opens_sequence = (escaped && byte == '[') || (is_c1 && byte == C1_SEQUENCE);

	if (opens_sequence || (escaped && byte == ']') || (is_c1 && byte == C1_COMMAND)) {
		*controls = (struct controls){opens_sequence ? IN_SEQUENCE : IN_COMMAND_NUMBER,
					      .changed_modes = controls->changed_modes};
	} else if (byte == ESCAPE) {
		controls->state = AFTER_ESCAPE;
	} else if (controls->state == IN_CLIPBOARD_COMMAND) {
		controls->state = byte == BELL || byte == '?' ? IN_TEXT : IN_CLIPBOARD_COMMAND;
		return byte != '?';
	} else if (controls->state == IN_TEXT || byte < ' ' || byte == DELETE) {
		/* Terminals carry on with a sequence across these. */
	} else if (escaped) {
		controls->state = IN_TEXT;
	} else if (isdigit(byte)) {
		if (controls->number < NUMBER_MAX)
			controls->number = controls->number * 10 + byte - '0';
	} else if (controls->state == IN_SEQUENCE) {
		return follow_sequence(controls, byte);
	} else {
		controls->state = controls->number == CLIPBOARD ? IN_CLIPBOARD_COMMAND : IN_TEXT;
		return controls->number != KITTY_CLIPBOARD;
	}
	return true;
}

void controls_filter(struct controls *controls, char *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = (unsigned char)bytes[i];
		bool is_plain = controls->state == IN_TEXT && byte != ESCAPE && byte < 0x80;

		if (!is_plain && !follow(controls, byte))
			bytes[i] = CANCEL;
		controls->previous = byte;
	}
}

void controls_undo(struct controls *controls, struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(modes); i++)
		if (controls->changed_modes & 1u << i)
			buffer_printf(out, "\033[?%u%c", modes[i],
				      modes[i] == CURSOR_SHOWN ? 'h' : 'l');
	controls->changed_modes = 0;
}
