#include "vault/support/dotenv.h"

#include <ctype.h>

#include "keystore/entries.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define CHOOSE "add --dialect node or --dialect python, or use single quotes"

struct reader {
	const char *next;
	int line;
	enum dialect dialect;
	struct buffer value;
	const char *warning; /* about the assignment being read */
};

void dotenv_cleanup(struct dotenv *file)
{
	json_decref(file->values);
}

static void reader_cleanup(struct reader *in)
{
	buffer_cleanup(&in->value);
}

static bool is_among(char character, const char *set)
{
	return character && strchr(set, character);
}

static void skip_blanks(struct reader *in)
{
	in->next += strspn(in->next, BLANKS);
}

static bool take_line_end(struct reader *in)
{
	if (!is_among(*in->next, LINE_ENDS))
		return false;
	in->next += starts_with(in->next, "\r\n") ? 2 : 1;
	in->line++;
	return true;
}

/* Takes the rest of the line if it is blank or a comment. */
static bool take_empty_rest(struct reader *in)
{
	skip_blanks(in);
	if (*in->next == '#')
		in->next += strcspn(in->next, LINE_ENDS);
	return take_line_end(in) || !*in->next;
}

static void note_expansion(struct reader *in)
{
	for (const char *at = buffer_text(&in->value); (at = strchr(at, '$')); at++)
		if (isalpha((unsigned char)at[1]) || is_among(at[1], "_{($"))
			in->warning = "has a $ that some readers expand; it was kept as written";
}

static int read_unquoted(struct reader *in, struct error *err)
{
	const char *start = in->next, *end = start;

	while (*end && !is_among(*end, LINE_ENDS) && !(*end == '#' && is_among(end[-1], BLANKS)))
		end++;
	in->next = end;
	while (end > start && is_among(end[-1], BLANKS))
		end--;
	buffer_append(&in->value, start, (size_t)(end - start));

	const char *value = buffer_text(&in->value);
	if (starts_with(value, "-----BEGIN") && !strstr(value, "-----END"))
		return fail(err, EINVAL, "a value of several lines needs quotes around it");
	note_expansion(in);
	if (strchr(value, '#'))
		in->warning = "has a # at which some readers stop; it was kept whole";
	if (starts_with(value, "“") || starts_with(value, "‘"))
		in->warning = "begins with a curly quote, which was kept as part of it";
	if (!*value && *start == '#')
		in->warning = "has only a comment, which some readers take for its value";
	return 0;
}

/* At a backslash. Gives the character that it and the next stand for, or 0 if it is itself. */
static int read_escape(struct reader *in, char quote, struct error *err)
{
	static const char letters[] = "nr\"\\'abftv", meanings[] = "\n\r\"\\'\a\b\f\t\v";
	char letter = in->next[1];

	if (quote != '"')
		return in->dialect == DIALECT_PYTHON && is_among(letter, "\\'") ? letter : 0;
	if (!is_among(letter, letters))
		return 0;
	if (letter == '"' && in->dialect == DIALECT_NODE)
		buffer_append_text(&in->value, "\\");
	if (letter == '"' && in->dialect == DIALECT_UNKNOWN)
		in->warning =
			"has \\\", which was read as a quote; some readers keep the backslash";
	if (is_among(letter, "nr\"") || in->dialect == DIALECT_PYTHON)
		return meanings[strchr(letters, letter) - letters];
	if (in->dialect == DIALECT_NODE)
		return 0;
	return fail(err, EINVAL, "readers differ on a backslash in this value; " CHOOSE);
}

static int read_quoted(struct reader *in, struct error *err)
{
	char quote = *in->next++;

	while (*in->next != quote) {
		int escaped = *in->next == '\\' ? read_escape(in, quote, err) : 0;
		TRY(escaped);
		if (!*in->next)
			return fail(err, EINVAL, "a quote is never closed; add the closing one");
		if (*in->next == '\r')
			in->warning = "has Windows line endings inside it, which became LF";
		if (take_line_end(in)) {
			buffer_append_text(&in->value, "\n");
			continue;
		}
		buffer_append(&in->value, escaped ? &(char){(char)escaped} : in->next, 1);
		in->next += escaped ? 2 : 1;
	}
	in->next++;
	if (quote == '"')
		note_expansion(in);
	return 0;
}

static int read_value(struct reader *in, struct error *err)
{
	skip_blanks(in);
	if (*in->next == '`' && in->dialect == DIALECT_UNKNOWN)
		return fail(err, EINVAL, "readers differ on a value in backticks; " CHOOSE);
	TRY(is_among(*in->next, in->dialect == DIALECT_NODE ? "\"'`" : "\"'")
		    ? read_quoted(in, err)
		    : read_unquoted(in, err));
	if (!take_empty_rest(in))
		return fail(err, EINVAL,
			    "text follows the closing quote; check the value's quotes");
	return 0;
}

static int read_name(struct reader *in, struct arena *arena, const char **out, struct error *err)
{
	const size_t keyword = strlen("export");

	if (starts_with(in->next, "export") && is_among(in->next[keyword], BLANKS) &&
	    in->next[keyword + strspn(in->next + keyword, BLANKS)] != '=')
		in->next += keyword;
	skip_blanks(in);
	size_t len = strcspn(in->next, "=" BLANKS LINE_ENDS);
	*out = arena_copy(arena, in->next, len);
	in->next += len;
	skip_blanks(in);
	if (*in->next != '=')
		return fail(err, EINVAL,
			    "expected NAME=value, a # comment, or a file of JSON alone");
	in->next++;
	return entry_check_name(*out, err);
}

static int read_assignment(struct reader *in, struct arena *arena, struct dotenv *out,
			   struct error *err)
{
	const char *name = NULL;
	int line = in->line;

	buffer_cleanup(&in->value);
	in->warning = NULL;
	TRY(read_name(in, arena, &name, err));
	TRY(read_value(in, err));
	json_t *value = json_string(buffer_text(&in->value));
	if (!value)
		return fail(err, EINVAL, "the value is not UTF-8; save the file as UTF-8");
	if (json_object_get(out->values, name))
		in->warning = "is set again; the last value counts";
	json_object_set_new(out->values, name, value);
	if (in->warning)
		strings_add(arena, &out->warnings,
			    arena_printf(arena, "line %d: %s %s", line, name, in->warning));
	return 0;
}

static int parse_lines(const char *text, enum dialect dialect, struct arena *arena,
		       struct dotenv *out, struct error *err)
{
	AUTO(reader) in = {.next = text, .line = 1, .dialect = dialect};

	out->values = json_object();
	while (*in.next) {
		int line = in.line;
		if (!take_empty_rest(&in) && read_assignment(&in, arena, out, err) < 0)
			return fail_within(err, "line %d", line);
	}
	return 0;
}

/* A fraction is refused because its spelling, 1.10 or 1.1, is lost in parsing. */
static int parse_object(const char *text, struct dotenv *out, struct error *err)
{
	const char *name = NULL;
	json_t *value = NULL;
	int position = 0;

	TRY(json_parse(text, strlen(text), &out->values, err));
	json_object_foreach (out->values, name, value) {
		AUTO(buffer) spelled = {0};
		position++;
		if (entry_check_name(name, err) < 0)
			return fail_within(err, "member %d", position);
		if (json_is_string(value))
			continue;
		if (!json_is_integer(value) && !json_is_boolean(value))
			return fail(err, EINVAL,
				    "member %d is not text, a whole number, true or false; put its "
				    "value in quotes, or leave it out",
				    position);
		json_append(&spelled, value);
		json_object_set_new(out->values, name, json_string(buffer_text(&spelled)));
	}
	return 0;
}

int dotenv_parse(const struct buffer *text, enum dialect dialect, struct arena *arena,
		 struct dotenv *out, struct error *err)
{
	const char *start = buffer_text(text);

	if (strlen(start) != text->len)
		return fail(err, EINVAL, "it has NUL bytes, as UTF-16 does; save it as UTF-8");
	if (starts_with(start, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);
	if (start[strspn(start, BLANKS LINE_ENDS)] == '{')
		return parse_object(start, out, err);
	return parse_lines(start, dialect, arena, out, err);
}
