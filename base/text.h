/* Showing text that came from a user or a task. */
#pragma once

#include "base/buffer.h"

/*
 * Appends bytes as one line of valid UTF-8 that a terminal shows and does not obey: control
 * characters, direction overrides and stray bytes become \xNN.
 */
void text_escape(struct buffer *out, const void *bytes, size_t len);

/* Appends bytes as valid UTF-8, for a program to read: only stray bytes become \xNN. */
void text_repair(struct buffer *out, const void *bytes, size_t len);

/* What the user types to run vault. The build option of the same name sets it. */
extern const char command_name[];

/* The text with command_name wherever it says to run vault. The caller frees it. */
char *text_with_command_name(const char *text) NEVER_NULL;

/* Writes "vault: " and the escaped line to stderr. */
void notice(const char *format, ...) PRINTF_LIKE(1);
