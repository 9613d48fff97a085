/* Tables that describe a struct's fields once, for flags, JSON and help alike. */
#pragma once

#include "base/json.h"
#include "base/units.h"

enum option_type {
	OPTION_FLAG,     /* bool */
	OPTION_TEXT,     /* const char *, NULL when unset */
	OPTION_LIST,     /* struct strings: repeatable; unset while its items are NULL */
	OPTION_SWITCH,   /* struct amount: a flag that can also be set to false */
	OPTION_COUNT,    /* struct amount */
	OPTION_MONEY,    /* struct amount */
	OPTION_DURATION, /* struct amount */
	OPTION_SIZE,     /* struct amount */
};

/* A number that may be unset, as it is when zeroed. */
struct amount {
	bool set;
	int64_t value;
};

/* A table ends with a NULL name. */
struct option_spec {
	const char *name; /* the flag without its dashes, and the JSON key */
	enum option_type type;
	size_t offset;
	const char *placeholder; /* NULL if it takes no value */
	const char *help;
	int (*check)(const char *text, struct error *err); /* optional, for text and lists */
};

const struct option_spec *option_find(const struct option_spec *table, const char *name);

/* Parses text, which is NULL for a bare flag, into the field. Text is copied to the arena. */
int option_set(const struct option_spec *option, void *fields, const char *text,
	       struct arena *arena, struct error *err);
bool option_is_set(const struct option_spec *option, const void *fields);
void option_copy(const struct option_spec *option, void *to, const void *from);

/* A quantity, as its flag takes it. */
struct formatted option_format(const struct option_spec *option, int64_t value);

/* An object with the fields that are set. */
json_t *options_to_json(const struct option_spec *table, const void *fields);
/* Sets the fields that the object names; null unsets one. Refuses unknown keys. */
int options_from_json(const struct option_spec *table, void *fields, json_t *object,
		      struct arena *arena, struct error *err);

static inline const void *option_field(const struct option_spec *option, const void *fields)
{
	return (const char *)fields + option->offset;
}

/* Whether it is a count, money, a duration or a size. */
static inline bool option_is_quantity(const struct option_spec *option)
{
	return option->type >= OPTION_COUNT;
}

static inline int64_t amount_or(struct amount amount, int64_t fallback)
{
	return amount.set ? amount.value : fallback;
}

static inline struct amount amount_of(int64_t value)
{
	return (struct amount){.set = true, .value = value};
}
