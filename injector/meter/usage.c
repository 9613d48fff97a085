#include <sys/param.h>

#include "injector/meter/api.h"

int64_t count_at(const json_t *object, const char *key)
{
	double count = json_number_value(json_object_get(object, key));

	return (int64_t)MIN(MAX(count, 0), INT32_MAX);
}

void usage_add_pass(struct usage *usage, const char *model, struct tokens tokens)
{
	/* A host that reports zeros does not count, which is not the same as being free. */
	if (tokens_input(&tokens) > 0 || tokens.of[TOKENS_OUTPUT] > 0)
		*ARENA_PUSH(usage->arena, usage->passes, usage->pass_count) =
			(struct pass){arena_strdup(usage->arena, model), tokens};
}

void usage_note_tier(struct usage *usage, const char *tier)
{
	if (tier)
		usage->priority = listed("priority PRIORITY fast ultrafast", tier);
}

void usage_note_cost(struct usage *usage, const json_t *reported)
{
	const json_t *cost = member(reported, "cost");
	double dollars = json_number_value(cost);

	/* With the owner's own key at the model's maker, "cost" is only the reseller's fee. */
	if (json_is_true(member(reported, "is_byok"))) {
		cost = member(member(reported, "cost_details"), "upstream_inference_cost");
		dollars += json_number_value(cost);
	}
	if (json_is_number(cost))
		usage->cost = amount_of(cost_from_dollars(dollars));
}
