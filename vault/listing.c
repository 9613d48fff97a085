#include "vault/listing.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"

bool wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR");
	return isatty(fd) && !(no_colour && *no_colour);
}

json_t *json_time(int64_t time)
{
	return time ? json_string(format_time(time).text) : json_null();
}

void print_json(const json_t *value)
{
	json_dumpf(value, stdout,
		   JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	putchar('\n');
}

void format_dollars_cell(struct buffer *cell, const json_t *value, const json_t *row)
{
	(void)row;
	if (json_is_number(value))
		buffer_printf(cell, "$%.4f", json_number_value(value));
	for (int spare = 2; spare > 0 && ends_with(buffer_text(cell), "0"); spare--)
		cell->bytes[--cell->len] = '\0';
}

static void format_plain_cell(struct buffer *cell, const json_t *value, const json_t *row)
{
	size_t index = 0;
	const json_t *item = NULL;

	if (json_is_string(value))
		buffer_append_text(cell, json_string_value(value));
	else if (json_is_boolean(value))
		buffer_append_text(cell, json_is_true(value) ? "yes" : "no");
	else if (json_is_number(value) || json_is_object(value))
		json_append(cell, value);
	json_array_foreach (value, index, item) {
		buffer_append_text(cell, index ? "," : "");
		format_plain_cell(cell, item, row);
	}
}

/* Appends the cell and a NUL byte. With row NULL it is the title. */
static void append_cell(struct buffer *cells, const struct column *column, const json_t *row)
{
	AUTO(buffer) text = {0};

	if (!row)
		buffer_append_text(&text, column->title);
	else if (column->format)
		column->format(&text, json_object_get(row, column->key), row);
	else
		format_plain_cell(&text, json_object_get(row, column->key), row);
	text_escape(cells, text.len ? text.bytes : "-", text.len ? text.len : 1);
	buffer_append(cells, "", 1);
}

static int characters_in(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static void print_table(const json_t *rows, const struct column *columns)
{
	AUTO(buffer) cells = {0};
	size_t count = 0;

	while (columns[count].title)
		count++;
	AUTO_FREE int *widths = xzalloc(count * sizeof *widths);
	for (size_t line = 0; line <= json_array_size(rows); line++)
		for (size_t i = 0; i < count; i++) {
			size_t start = cells.len;
			append_cell(&cells, &columns[i],
				    line ? json_array_get(rows, line - 1) : NULL);
			widths[i] = MAX(widths[i], characters_in(cells.bytes + start));
		}

	const char *cell = buffer_text(&cells);
	for (size_t line = 0; line <= json_array_size(rows); line++) {
		bool bold = line == 0 && wants_colour(STDOUT_FILENO);
		fputs(bold ? "\033[1m" : "", stdout);
		for (size_t i = 0; i < count; i++, cell += strlen(cell) + 1)
			printf("%s%*s", cell,
			       i + 1 < count ? widths[i] - characters_in(cell) + 2 : 0, "");
		puts(bold ? "\033[0m" : "");
	}
}

void listing_print(const json_t *rows, const struct column *columns, bool as_json,
		   const char *when_empty)
{
	AUTO_FREE char *nothing = text_with_command_name(when_empty);

	if (as_json)
		print_json(rows);
	else if (json_array_size(rows) == 0)
		puts(nothing);
	else
		print_table(rows, columns);
}
