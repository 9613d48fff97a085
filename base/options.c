#include "base/options.h"

#include <inttypes.h>
#include <stdio.h>

static void *field_of(const struct option_spec *option, void *fields)
{
	return (char *)fields + option->offset;
}

static size_t field_size(const struct option_spec *option)
{
	switch (option->type) {
	case OPTION_FLAG:
		return sizeof(bool);
	case OPTION_TEXT:
		return sizeof(const char *);
	case OPTION_LIST:
		return sizeof(struct strings);
	default:
		return sizeof(struct amount);
	}
}

const struct option_spec *option_find(const struct option_spec *table, const char *name)
{
	for (; table->name; table++)
		if (equal(table->name, name))
			return table;
	return NULL;
}

static int parse_number(enum option_type type, const char *text, int64_t *out, struct error *err)
{
	switch (type) {
	case OPTION_COUNT:
		return parse_count(text, out, err);
	case OPTION_MONEY:
		return parse_money(text, out, err);
	case OPTION_DURATION:
		return parse_duration(text, out, err);
	case OPTION_SIZE:
		return parse_size(text, out, err);
	default:
		if (!equal(text, "true") && !equal(text, "false"))
			return fail(err, EINVAL, "expected true or false");
		*out = equal(text, "true");
		return 0;
	}
}

int option_set(const struct option_spec *option, void *fields, const char *text,
	       struct arena *arena, struct error *err)
{
	void *field = field_of(option, fields);
	int64_t number = 1;

	if (option->check)
		TRY(option->check(text, err));
	if (option->type == OPTION_TEXT) {
		*(const char **)field = arena_strdup(arena, text);
		return 0;
	}
	if (option->type == OPTION_LIST) {
		strings_add(arena, field, text);
		return 0;
	}
	if (text)
		TRY(parse_number(option->type, text, &number, err));
	if (option->type == OPTION_FLAG)
		*(bool *)field = number;
	else
		*(struct amount *)field = amount_of(number);
	return 0;
}

bool option_is_set(const struct option_spec *option, const void *fields)
{
	const void *field = option_field(option, fields);

	switch (option->type) {
	case OPTION_FLAG:
		return *(const bool *)field;
	case OPTION_TEXT:
		return *(const char *const *)field != NULL;
	case OPTION_LIST:
		return ((const struct strings *)field)->items != NULL;
	default:
		return ((const struct amount *)field)->set;
	}
}

void option_copy(const struct option_spec *option, void *to, const void *from)
{
	memcpy(field_of(option, to), option_field(option, from), field_size(option));
}

struct formatted option_format(const struct option_spec *option, int64_t value)
{
	struct formatted count;

	switch (option->type) {
	case OPTION_MONEY:
		return format_money(value);
	case OPTION_DURATION:
		return format_duration(value);
	case OPTION_SIZE:
		return format_size(value);
	default:
		snprintf(count.text, sizeof count.text, "%" PRId64, value);
		return count;
	}
}

static json_t *field_to_json(enum option_type type, const void *field)
{
	const struct amount *amount = field;

	switch (type) {
	case OPTION_FLAG:
		return json_true();
	case OPTION_TEXT:
		return json_text(*(const char *const *)field);
	case OPTION_LIST:
		return json_strings(field);
	case OPTION_SWITCH:
		return json_boolean(amount->value);
	case OPTION_MONEY:
		return json_dollars(amount->value);
	case OPTION_DURATION:
		return json_string(format_duration(amount->value).text);
	case OPTION_SIZE:
		return json_string(format_size(amount->value).text);
	default:
		return json_integer(amount->value);
	}
}

json_t *options_to_json(const struct option_spec *table, const void *fields)
{
	json_t *object = json_object();

	for (; table->name; table++)
		if (option_is_set(table, fields))
			json_object_set_new(
				object, table->name,
				field_to_json(table->type, option_field(table, fields)));
	return object;
}

static int set_from_scalar(const struct option_spec *option, void *fields, const json_t *value,
			   struct arena *arena, struct error *err)
{
	const char *text = json_string_value(value);

	if (json_is_boolean(value) && !option->placeholder)
		text = json_is_true(value) ? "true" : "false";
	else if (json_is_integer(value))
		text = arena_printf(arena, "%lld", json_integer_value(value));
	else if (json_is_real(value))
		text = arena_printf(arena, "%.9f", json_real_value(value));
	if (!text)
		return fail(err, EINVAL, "expected %s",
			    option->placeholder ? option->placeholder : "true or false");
	return option_set(option, fields, text, arena, err);
}

static int set_from_json(const struct option_spec *option, void *fields, json_t *value,
			 struct arena *arena, struct error *err)
{
	size_t index = 0;
	json_t *item = NULL;

	memset(field_of(option, fields), 0, field_size(option));
	if (json_is_null(value))
		return 0;
	if (option->type != OPTION_LIST || !json_is_array(value))
		return set_from_scalar(option, fields, value, arena, err);
	*(struct strings *)field_of(option, fields) = strings_none();
	json_array_foreach (value, index, item)
		TRY(set_from_scalar(option, fields, item, arena, err));
	return 0;
}

int options_from_json(const struct option_spec *table, void *fields, json_t *object,
		      struct arena *arena, struct error *err)
{
	const char *key = NULL;
	json_t *value = NULL;

	if (!json_is_object(object))
		return fail(err, EINVAL, "expected a JSON object");
	json_object_foreach (object, key, value) {
		const struct option_spec *option = option_find(table, key);
		if (!option)
			return fail(err, EINVAL, "\"%.24s\" is not an option; --help lists them",
				    key);
		if (set_from_json(option, fields, value, arena, err) < 0)
			return fail_within(err, "\"%s\"", key);
	}
	return 0;
}
