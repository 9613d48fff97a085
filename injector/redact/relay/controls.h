/*
 * Follows the control sequences that a task writes to the terminal. It cancels those that read the
 * clipboard or make the terminal type chosen text, and notes modes that a killed task leaves on.
 * Pure, and it holds nothing back.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Starts as {0}. */
struct controls {
	enum { IN_TEXT, AFTER_ESCAPE, IN_SEQUENCE, IN_COMMAND_NUMBER, IN_CLIPBOARD_COMMAND } state;
	unsigned char previous;
	unsigned number;
	bool is_private;
	bool asks_for_title;
	unsigned named_modes;   /* in this sequence; a bit for each known mode */
	unsigned changed_modes; /* from how a terminal starts */
};

void controls_filter(struct controls *controls, char *bytes, size_t len);

/* Appends what puts the changed modes back. */
void controls_undo(struct controls *controls, struct buffer *out);
