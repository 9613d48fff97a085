#include "injector/task/refusals.h"

void refusals_cleanup(struct refusals *refusals)
{
	json_decref(TAKE(refusals->all));
	json_decref(TAKE(refusals->recent));
}

static json_int_t count_in(const json_t *tally)
{
	return json_integer_value(json_object_get(tally, "count"));
}

static void set_count(json_t *tally, json_int_t count)
{
	json_object_set_new(tally, "count", json_integer(count));
}

/* Counts the refusal. Returns its tally if that is new, else NULL. */
static json_t *add(json_t **table, json_t *refusal)
{
	AUTO(buffer) key = {0};

	if (!*table)
		*table = json_object();
	json_append(&key, refusal);
	json_t *tally = json_object_get(*table, key.bytes);
	if (tally) {
		set_count(tally, count_in(tally) + 1);
		return NULL;
	}
	/* Past the limit only the reason is kept, and past twice the limit not even that. */
	size_t size = json_object_size(*table);
	const char *reason = size < 2 * REFUSALS_KEPT ? json_text_at(refusal, "reason") : "other";
	json_auto_t *vague = json_pack("{ss}", "reason", reason);
	if (size >= REFUSALS_KEPT && !json_equal(refusal, vague))
		return add(table, vague);
	tally = json_copy(refusal);
	set_count(tally, 1);
	json_object_set_new(*table, key.bytes, tally);
	return tally;
}

json_t *refusals_count(struct refusals *refusals, json_t *refusal)
{
	add(&refusals->all, refusal);
	json_t *tally = add(&refusals->recent, refusal);
	if (!tally)
		return NULL;
	json_t *first = json_copy(tally);
	set_count(tally, 0);
	return first;
}

static json_t *counted_tallies(json_t *table)
{
	json_t *list = json_array(), *tally = NULL;
	const char *key = NULL;

	json_object_foreach (table, key, tally)
		if (count_in(tally) > 0)
			json_array_append(list, tally);
	return list;
}

json_t *refusals_flush(struct refusals *refusals)
{
	json_auto_t *recent = TAKE(refusals->recent);
	return counted_tallies(recent);
}

json_t *refusals_list(const struct refusals *refusals)
{
	return counted_tallies(refusals->all);
}
