/*
 * Filters what a task writes to the user's terminal. Drawing passes. What would reach the
 * clipboard, files or a printer, or make the terminal type text of the task's choosing, does not.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* Starts as {0}. */
struct screen {
	struct buffer sequence; /* begun and not yet ended */
	bool too_long;
	uint32_t changed_modes;
	unsigned keyboard_levels;
	bool keys_modified, keypad_changed;
	bool asked; /* a question was passed on; the caller clears this */
};

void screen_cleanup(struct screen *screen);

/* Harmless questions, such as the cursor's position, pass only if the task gets the answer. */
void screen_filter(struct screen *screen, const char *bytes, size_t len, bool may_ask,
		   struct buffer *out);

/* Appends what undoes the modes that the task left set: mouse reports, a hidden cursor... */
void screen_restore(struct screen *screen, struct buffer *out);
