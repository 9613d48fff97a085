#include "injector/meter/demand.h"

#include "injector/meter/outline.h"

/* Far above any real count, and small enough to multiply by another. */
enum { NUMBER_MAX = 1 << 30 };

bool listed(const char *list, const char *word)
{
	size_t len = word ? strlen(word) : 0;

	if (len == 0 || strchr(word, ' '))
		return false;
	for (const char *at = list; (at = strstr(at, word)); at++)
		if ((at == list || at[-1] == ' ') && (at[len] == ' ' || at[len] == '\0'))
			return true;
	return false;
}

json_t *member(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

/* A string with no NUL in it. */
static bool is_word(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && strlen(text) == json_string_length(value);
}

const char *word_at(const json_t *object, const char *key)
{
	const json_t *value = member(object, key);

	return value && !is_word(value) ? "?" : json_string_value(value);
}

void demand_each(struct demand *demand, json_t *list,
		 void (*visit)(struct demand *demand, json_t *element))
{
	json_t *element = NULL;
	size_t index = 0;

	if (json_is_object(list))
		visit(demand, list);
	json_array_foreach (list, index, element)
		demand_each(demand, element, visit);
}

void demand_unbounded(struct demand *demand, const char *what, const char *name)
{
	if (!demand->unbounded)
		demand->unbounded =
			arena_printf(demand->arena, "%s \"%.64s\"", what, name ? name : "");
}

/* choice is a name, or an object that has one. */
static void add_model(struct demand *demand, const json_t *choice)
{
	const json_t *name = json_is_object(choice) ? member(choice, "model") : choice;
	const char *text = json_string_value(name);
	struct error ignored;
	const bool is_name = is_word(name) && model_name_check(text, &ignored) == 0;

	strings_add(demand->arena, &demand->other_models, is_name ? text : ANY_MODEL);
}

void demand_provider_tool(struct demand *demand, const json_t *tool)
{
	const char *type = word_at(tool, "type");

	demand_unbounded(demand, "the provider-run tool", type);
	if (type && starts_with(type, "openrouter:")) {
		if (!listed("web_search web_fetch datetime", strchr(type, ':') + 1))
			add_model(demand, NULL);
	} else if (member(tool, "model") || listed("image_generation", type)) {
		add_model(demand, tool);
	}
}

static void add_plugin(struct demand *demand, json_t *plugin)
{
	if (!listed("web file-parser response-healing context-compression", word_at(plugin, "id")))
		add_model(demand, NULL);
}

void demand_other_models(struct demand *demand)
{
	static const char *const lists[] = {"fallbacks", "models"};
	json_t *choice = NULL;
	size_t index = 0;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const json_t *list = member(demand->body, lists[i]);
		if (list && !json_is_array(list))
			add_model(demand, NULL);
		json_array_foreach (list, index, choice)
			add_model(demand, choice);
	}
	if (member(demand->body, "preset"))
		add_model(demand, NULL);
	demand_each(demand, member(demand->body, "plugins"), add_plugin);
}

void demand_known_fields(struct demand *demand, json_t *object, const char *list)
{
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach (object, key, value)
		if (!json_is_null(value) && !listed(list, key))
			demand_unbounded(demand, "the field", key);
}

int64_t demand_number(struct demand *demand, const json_t *object, const char *key,
		      int64_t fallback)
{
	const json_t *value = member(object, key);
	double number = json_number_value(value);

	if (!value)
		return fallback;
	if (json_is_number(value) && number >= 0 && number <= NUMBER_MAX &&
	    number == (double)(int64_t)number)
		return (int64_t)number;
	demand->malformed = arena_printf(demand->arena, "%s is not a whole number from 0 to %d",
					 key, NUMBER_MAX);
	return fallback;
}

void demand_image(struct demand *demand, const json_t *data, int64_t most_tokens)
{
	demand->input += most_tokens - (json_is_string(data) ? outline_size(data) : 0);
}

void demand_cache_control(struct demand *demand, const json_t *object)
{
	const json_t *control = member(object, "cache_control");
	const char *lifetime = word_at(control, "ttl");

	if (!control)
		return;
	demand->may_be[TOKENS_CACHE_WRITE] = true;
	if (listed("1h", lifetime))
		demand->may_be[TOKENS_CACHE_WRITE_HOUR] = true;
	else if (lifetime && !equal(lifetime, "5m"))
		demand_unbounded(demand, "the cache lifetime", lifetime);
}

void demand_priority(struct demand *demand)
{
	demand->priority = true;
	if (!demand->price.priority.set && !demand->unbounded)
		demand->unbounded = arena_printf(
			demand->arena,
			"the faster tier (until `vault price set %s --priority FACTOR`)",
			demand->price.model);
}

void demand_change(struct demand *demand, const char *within, const char *key, json_t *value)
{
	if (within && !json_object_get(demand->patch, within))
		json_object_set_new(demand->patch, within, json_object());
	json_object_set_new(within ? json_object_get(demand->patch, within) : demand->patch, key,
			    value);
}

void demand_fit_thinking(struct demand *demand, const char *within, const char *key, int64_t limit)
{
	int64_t most = limit * 3 / 4;

	if (json_number_value(member(member(demand->body, within), key)) > (double)most)
		demand_change(demand, within, key, json_integer(most));
}
