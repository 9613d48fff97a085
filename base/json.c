#include "base/json.h"

#include <sodium.h>

#include "base/text.h"
#include "base/units.h"

static void *allocate(size_t size)
{
	return xreallocarray(NULL, size, 1);
}

void json_setup(void)
{
	json_set_alloc_funcs(allocate, wipe_and_free);
	/* Left to itself jansson opens /dev/urandom, which a confined process cannot. */
	json_object_seed(randombytes_random() | 1);
}

const char *json_fault(const json_error_t *problem)
{
	switch (json_error_code(problem)) {
	case json_error_duplicate_key:
		return "a JSON key is repeated";
	case json_error_stack_overflow:
		return "JSON nested more than 2,048 deep";
	default:
		return "not valid JSON";
	}
}

int json_parse(const void *bytes, size_t len, json_t **out, struct error *err)
{
	json_error_t problem;
	json_t *value = json_loadb(len ? bytes : "", len, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY,
				   &problem);

	if (!value) {
		const char *fault = json_fault(&problem);
		explicit_bzero(problem.text, sizeof problem.text);
		return fail(err, EINVAL, "%s at line %d, column %d", fault, problem.line,
			    problem.column);
	}
	*out = value;
	return 0;
}

static int append_piece(const char *piece, size_t len, void *out)
{
	buffer_append(out, piece, len);
	return 0;
}

void json_append(struct buffer *out, const json_t *value)
{
	/* Fifteen digits print ten cents as 0.1. */
	json_dump_callback(value, append_piece, out,
			   JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

json_t *json_text(const char *text)
{
	AUTO(buffer) escaped = {0};
	json_t *value = text ? json_string(text) : json_null();

	if (value || !text)
		return value;
	text_escape(&escaped, text, strlen(text));
	return json_string(buffer_text(&escaped));
}

json_t *json_strings(const struct strings *list)
{
	json_t *array = json_array();

	FOR_EACH_STRING (item, list)
		json_array_append_new(array, json_text(item));
	return array;
}

json_t *json_dollars(int64_t amount)
{
	return json_real((double)amount / (double)DOLLAR);
}
