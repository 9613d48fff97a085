/* Asking the person at the terminal. */
#pragma once

#include <stdbool.h>

#include "base/secret.h"

/* Whether this process has a controlling terminal. */
bool prompt_possible(void);

/* Reads one line from the terminal, without showing it. The terminal is left as it was found. */
int prompt_hidden(const char *question, struct secret **out, struct error *err);

/*
 * Prompts if standard input is a terminal, and otherwise reads it to its end. A value of one
 * line loses its line ending.
 */
int prompt_or_read(const char *question, struct secret **out, struct error *err);

/* Returns 1 if the answer typed on the terminal is yes, and else 0. */
int prompt_confirm(const char *question, struct error *err);

/* Drops the LF or CRLF that ends a value of one line. */
void drop_line_ending(struct secret *value);
