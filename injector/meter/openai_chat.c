/* OpenAI Chat Completions and embeddings, and the hosts that copy them. */
#include <fnmatch.h>
#include <sys/param.h>

#include "injector/meter/openai.h"
#include "injector/meter/outline.h"

static const char fields[] = OPENAI_FIELDS
	" messages max_tokens max_completion_tokens n prediction modalities functions "
	"function_call logit_bias logprobs reasoning_effort response_format seed stop "
	"verbosity "
	/* Other hosts' ways to tune sampling and thinking. */
	"top_k top_a min_p repetition_penalty random_seed safe_prompt thinking "
	"enable_thinking include_reasoning reasoning_format chat_template_kwargs";

static void inspect_message(struct demand *demand, json_t *message)
{
	int64_t as_text = demand->input;

	demand_cache_control(demand, message);
	demand_each(demand, member(message, "content"), openai_inspect_part);
	/* In any other role, a host may show the model an image's data as text. */
	if (!listed("user", word_at(message, "role")))
		demand->input = MAX(demand->input, as_text);
	if (member(message, "audio"))
		demand_unbounded(demand, "the field", "audio");
}

/* OpenAI's newer models take only max_completion_tokens. Other hosts may silently ignore it. */
static bool knows_newer_limit(const struct demand *demand)
{
	return openai_is_host(demand) ||
	       fnmatch("@(gpt-[0-9]|o[0-9]|gemini-|claude-)*", demand->model, FNM_EXTMATCH) == 0 ||
	       equal(demand->request->host, "openrouter.ai");
}

static void inspect_output(struct demand *demand)
{
	const json_t *body = demand->body, *prediction = member(body, "prediction");
	int64_t older = openai_limit_at(demand, "max_tokens");
	int64_t newer = openai_limit_at(demand, "max_completion_tokens");
	json_t *modality = NULL;
	size_t index = 0;

	demand->limit = MAX(older, newer);
	if (older == NO_LIMIT && newer != NO_LIMIT && !knows_newer_limit(demand))
		demand_change(demand, NULL, "max_tokens", json_integer(newer));
	demand->generations = demand_number(demand, body, "n", 1);
	demand->generations = MAX(demand->generations, 1);
	/* Predicted tokens that are rejected are billed as output. */
	demand->extra_output = prediction ? outline_size(prediction) : 0;
	json_array_foreach (member(body, "modalities"), index, modality)
		if (!listed("text", json_string_value(modality)))
			demand_unbounded(demand, "the output modality",
					 json_string_value(modality));
}

static void inspect_chat(struct demand *demand)
{
	json_t *body = demand->body;

	demand_known_fields(demand, body, fields);
	openai_inspect(demand);
	inspect_output(demand);
	demand_each(demand, member(body, "messages"), inspect_message);
	demand->usage_added =
		json_is_true(member(body, "stream")) &&
		!json_is_true(member(member(body, "stream_options"), "include_usage"));
	if (demand->usage_added)
		demand_change(demand, "stream_options", "include_usage", json_true());
}

static void limit_chat(struct demand *demand, int64_t tokens)
{
	static const char *const keys[] = {"max_tokens", "max_completion_tokens"};
	const char *surest = keys[knows_newer_limit(demand)];

	if (demand->limit == NO_LIMIT || member(demand->patch, surest))
		demand_change(demand, NULL, surest, json_integer(tokens));
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (demand_number(demand, demand->body, keys[i], 0) > tokens)
			demand_change(demand, NULL, keys[i], json_integer(tokens));
	demand_fit_thinking(demand, "reasoning", "max_tokens", tokens);
	demand_fit_thinking(demand, "thinking", "budget_tokens", tokens);
}

static const struct watch watches[] = {{"usage"}, {"service_tier"}, {"choices.finish_reason"}, {0}};

static void read_usage(const struct reply *reply, struct usage *usage)
{
	json_auto_t *counts = reply_value(reply, "usage");
	json_auto_t *tier = reply_value(reply, "service_tier");

	openai_read_counts(counts, usage);
	usage_note_tier(usage, json_string_value(tier));
	/* Some hosts send a running count with every event. */
	usage->final = reply->form != REPLY_EVENTS ||
		       reply_count(reply, "choices.finish_reason") >= usage->demand->generations ||
		       (usage->complete && reply_count(reply, "usage") == 1);
}

const struct api openai_chat = {
	.inspect = inspect_chat,
	.limit = limit_chat,
	.watches = watches,
	.read_usage = read_usage,
};

static void inspect_embedded_object(struct demand *demand, json_t *object UNUSED)
{
	demand_unbounded(demand, "more than text in the field", "input");
}

static void inspect_embeddings(struct demand *demand)
{
	demand_known_fields(demand, demand->body,
			    "model input dimensions encoding_format user input_type");
	demand_each(demand, member(demand->body, "input"), inspect_embedded_object);
	demand->generations = 0;
	demand->regional = openai_is_regional(demand);
}

const struct api openai_embeddings = {
	.inspect = inspect_embeddings,
	.watches = watches,
	.read_usage = read_usage,
};
