/* Printing rows: as an aligned table for people, or as a JSON array. */
#pragma once

#include "base/json.h"

/* A list of columns ends with a NULL title. */
struct column {
	const char *title;
	const char *key;
	/* Appends a cell's text. Without it, text and numbers show as they are, and lists joined.
	 */
	void (*format)(struct buffer *cell, const json_t *value, const json_t *row);
};

/* For values made by json_dollars(). */
void format_dollars_cell(struct buffer *cell, const json_t *value, const json_t *row);

/* rows is an array of objects. A table escapes every cell; with no rows it shows when_empty. */
void listing_print(const json_t *rows, const struct column *columns, bool as_json,
		   const char *when_empty);

/* One line of compact JSON on stdout, which a terminal cannot take for a command. */
void print_json(const json_t *value);

/* An RFC 3339 string, or null for 0. */
json_t *json_time(int64_t time);

/* Whether fd is a terminal, and $NO_COLOR allows colour. */
bool wants_colour(int fd);
