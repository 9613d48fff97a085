/* OpenAI Responses, and the compaction of a conversation for it. */
#include "injector/meter/openai.h"

#define COUNTED_FIELDS                                                                   \
	"model input instructions tools tool_choice parallel_tool_calls text reasoning " \
	"truncation previous_response_id personality access_programs"

static const char fields[] =
	OPENAI_FIELDS " " COUNTED_FIELDS " max_output_tokens max_tool_calls include background "
		      "conversation prompt client_metadata storage_routing";

/* Items that hold all that the model will see of them. */
static const char whole_items[] =
	"message agent_message function_call function_call_output custom_tool_call "
	"custom_tool_call_output local_shell_call local_shell_call_output shell_call "
	"shell_call_output apply_patch_call apply_patch_call_output computer_call "
	"computer_call_output tool_search_call tool_search_output additional_tools "
	"configuration_update reasoning_deadline current_time_reminder";

/* Items for which the provider may look up what it has stored. */
static const char stored_items[] =
	"item_reference reasoning compaction web_search_call file_search_call "
	"code_interpreter_call image_generation_call mcp_call mcp_list_tools";

/* A list of tools, or a change to it. */
static void inspect_tools(struct demand *demand, json_t *tools)
{
	if (!json_is_object(tools)) {
		demand_each(demand, tools, openai_inspect_tool);
		return;
	}
	demand_known_fields(demand, tools, "add remove replace");
	demand_each(demand, member(tools, "add"), openai_inspect_tool);
	demand_each(demand, member(tools, "replace"), openai_inspect_tool);
}

static void inspect_item(struct demand *demand, json_t *item)
{
	const char *type = word_at(item, "type");

	if (!type)
		type = member(item, "content") ? "message" : "item_reference";
	if (listed(stored_items, type))
		demand->fills_window |=
			!member(item, "encrypted_content") || !listed("reasoning compaction", type);
	else if (listed("compaction_trigger", type))
		demand->extra_output = demand->price.max_output.value;
	else if (!listed(whole_items, type))
		demand_unbounded(demand, "input of the type", type);

	inspect_tools(demand, member(item, "tools"));
	demand_each(demand, member(item, "content"), openai_inspect_part);
	if (!listed("shell_call_output", type))
		demand_each(demand, member(item, "output"), openai_inspect_part);
}

static void inspect(struct demand *demand)
{
	json_t *body = demand->body;

	demand_known_fields(demand, body, fields);
	openai_inspect(demand);
	demand->limit = openai_limit_at(demand, "max_output_tokens");
	demand_each(demand, member(body, "input"), inspect_item);
	demand_each(demand, member(body, "instructions"), inspect_item);

	if (member(body, "previous_response_id"))
		demand->fills_window = true;
	if (member(body, "conversation"))
		demand->fills_window = demand->uncountable = true;
	/* A stored prompt can bring its own tools. */
	if (member(body, "prompt"))
		demand_unbounded(demand, "the field", "prompt");
	if (member(body, "background") && !json_is_false(member(body, "background")))
		demand_unbounded(demand, "the mode", "background");
}

static void inspect_compaction(struct demand *demand)
{
	inspect(demand);
	demand->limit = NO_LIMIT;
}

static void limit(struct demand *demand, int64_t tokens)
{
	demand_change(demand, NULL, "max_output_tokens", json_integer(tokens));
}

/* A stream's events wrap the response; the last one has it whole. */
static const struct watch watches[] = {
	{"usage"},
	{"status"},
	{"service_tier"},
	{"output.type", "\"web_search_call\""},
	{"response.usage"},
	{"response.status"},
	{"response.service_tier"},
	{"response.output.type", "\"web_search_call\""},
	{0},
};

static void read_usage(const struct reply *reply, struct usage *usage)
{
	bool stream = reply->form == REPLY_EVENTS;
	json_auto_t *counts = reply_value(reply, stream ? "response.usage" : "usage");
	json_auto_t *status = reply_value(reply, stream ? "response.status" : "status");
	json_auto_t *tier = reply_value(reply, stream ? "response.service_tier" : "service_tier");

	openai_read_counts(counts, usage);
	usage_note_tier(usage, json_string_value(tier));
	usage->searches = reply_count(reply, stream ? "response.output.type" : "output.type");
	usage->final = !listed("queued in_progress", json_string_value(status));
}

const struct api openai_responses = {
	.inspect = inspect,
	.limit = limit,
	.count_ending = "/responses/input_tokens",
	.count_fields = COUNTED_FIELDS,
	.count_result = "input_tokens",
	.watches = watches,
	.read_usage = read_usage,
};

const struct api openai_compaction = {
	.inspect = inspect_compaction,
	.count_ending = "/responses/input_tokens",
	.count_fields = COUNTED_FIELDS,
	.count_result = "input_tokens",
	.watches = watches,
	.read_usage = read_usage,
};
