/* Anthropic Messages. */
#include <sys/param.h>

#include "injector/meter/api.h"
#include "injector/meter/outline.h"

/* The most tokens that the provider adds unseen. */
enum {
	HIDDEN_PROMPT = 64,
	HIDDEN_TOOL_PROMPT = 1024, /* for tools, or for an output format */
	BUILT_IN_TOOL = 4096,
	BUILT_IN_TOOLSET = 32768,
	IMAGE_TOKENS = 8192,
};

enum { WIDENED_WINDOW = 1000000 };

#define COUNTED_FIELDS                                                                  \
	"model messages system tools tool_choice thinking output_config output_format " \
	"cache_control context_management"

static const char fields[] =
	COUNTED_FIELDS " max_tokens stream stop_sequences temperature top_k top_p metadata speed "
		       "service_tier inference_geo diagnostics server_timeout_minutes "
		       "billing_policy resumption container";

/* "bash" for "bash_20250124". */
static const char *undated(struct demand *demand, const char *type)
{
	const char *date = strrchr(type, '_');

	if (!date || strspn(date + 1, "0123456789") == 0)
		return type;
	return arena_copy(demand->arena, type, (size_t)(date - type));
}

static void inspect_tool(struct demand *demand, json_t *tool)
{
	const char *type = word_at(tool, "type");

	demand_cache_control(demand, tool);
	demand->largest_tool = MAX(demand->largest_tool, outline_size(tool));
	if (!type || equal(type, "custom"))
		return;
	if (listed("bash text_editor computer memory wait", undated(demand, type)))
		demand->input += BUILT_IN_TOOL;
	else if (listed("browser_toolset computer_toolset", undated(demand, type)))
		demand->input += BUILT_IN_TOOLSET;
	else
		demand_provider_tool(demand, tool);
}

static void inspect_block(struct demand *demand, json_t *block);

static void inspect_document(struct demand *demand, const json_t *source)
{
	const char *type = word_at(source, "type");

	if (listed("content", type))
		demand_each(demand, member(source, "content"), inspect_block);
	else if (!listed("text", type))
		demand->fills_window = true;
	demand->uncountable |= listed("url", type);
}

/* Shows the model a tool again, or one that is defined here. */
static void inspect_tool_mention(struct demand *demand, const json_t *tool)
{
	const char *type = word_at(tool, "type");

	demand->input += demand->largest_tool + HIDDEN_TOOL_PROMPT / 8;
	if (listed("tool_definition", type))
		demand_each(demand, member(tool, "definition"), inspect_tool);
	else if (!listed("tool_reference", type))
		demand_unbounded(demand, "the added tool", type);
}

static void inspect_block(struct demand *demand, json_t *block)
{
	const char *type = word_at(block, "type");
	const json_t *source = member(block, "source");

	demand_cache_control(demand, block);
	if (listed("text tool_use thinking redacted_thinking compaction tool_removal", type))
		return;
	if (listed("tool_result search_result", type)) {
		demand_each(demand, member(block, "content"), inspect_block);
	} else if (listed("image", type)) {
		demand_image(demand, member(source, "data"), IMAGE_TOKENS);
		demand->uncountable |= listed("url", word_at(source, "type"));
	} else if (listed("document", type)) {
		inspect_document(demand, source);
	} else if (listed("tool_reference tool_addition", type)) {
		inspect_tool_mention(demand,
				     equal(type, "tool_addition") ? member(block, "tool") : block);
	} else {
		/* Whatever it holds, a cache breakpoint may be among it. */
		demand->fills_window = demand->may_be[TOKENS_CACHE_WRITE_HOUR] = true;
	}
}

static void inspect_message(struct demand *demand, json_t *message)
{
	demand_cache_control(demand, message);
	demand_each(demand, member(message, "content"), inspect_block);
}

static void inspect_context_edit(struct demand *demand, json_t *edit)
{
	const char *type = word_at(edit, "type");

	if (!type || !starts_with(type, "clear_"))
		demand_unbounded(demand, "the context edit", type);
}

static void inspect_options(struct demand *demand)
{
	const json_t *body = demand->body;
	const char *speed = word_at(body, "speed"), *region = word_at(body, "inference_geo");

	if (listed("fast", speed))
		demand_priority(demand);
	else if (speed && !equal(speed, "standard"))
		demand_unbounded(demand, "the speed", speed);
	/* Left out, the region is the workspace's choice. */
	demand->maybe_regional = !region;
	demand->regional = region && !equal(region, "global");
	if (member(body, "container") || member(member(body, "resumption"), "token"))
		demand->fills_window = demand->uncountable = true;
	demand_each(demand, member(member(body, "context_management"), "edits"),
		    inspect_context_edit);
}

/* The window caps the input's bound, and a beta gives some models a larger one. */
static void inspect_headers(struct demand *demand)
{
	struct amount *window = &demand->price.window;

	FOR_EACH_STRING (header, demand->request->headers)
		if (strcasestr(header, "context-1m"))
			window->value = MAX(window->value, WIDENED_WINDOW);
}

/* Anthropic's cache writes always cost more than input, also where a price leaves them out. */
static void assume_write_rates(struct amount *rates)
{
	int64_t input = rates[TOKENS_INPUT].value;

	if (!rates[TOKENS_INPUT].set)
		return;
	rates[TOKENS_CACHE_WRITE] = amount_of(amount_or(rates[TOKENS_CACHE_WRITE], input * 5 / 4));
	rates[TOKENS_CACHE_WRITE_HOUR] =
		amount_of(amount_or(rates[TOKENS_CACHE_WRITE_HOUR], input * 2));
}

static void inspect(struct demand *demand)
{
	json_t *body = demand->body;

	assume_write_rates(demand->price.rates);
	assume_write_rates(demand->price.long_rates);
	demand_known_fields(demand, body, fields);
	demand->limit = demand_number(demand, body, "max_tokens", NO_LIMIT);
	demand->input += HIDDEN_PROMPT;
	if (member(body, "tools") || member(body, "output_config") || member(body, "output_format"))
		demand->input += HIDDEN_TOOL_PROMPT;
	inspect_options(demand);
	inspect_headers(demand);
	demand_cache_control(demand, body);
	demand_each(demand, member(body, "tools"), inspect_tool);
	demand_each(demand, member(body, "system"), inspect_block);
	demand_each(demand, member(body, "messages"), inspect_message);
}

static void limit(struct demand *demand, int64_t tokens)
{
	demand_change(demand, NULL, "max_tokens", json_integer(tokens));
	demand_fit_thinking(demand, "thinking", "budget_tokens", tokens);
}

static void add_pass(struct usage *usage, const json_t *counts)
{
	int64_t written = count_at(counts, "cache_creation_input_tokens");
	const json_t *lifetimes = member(counts, "cache_creation");
	/* Writes whose lifetime is not reported count as the dearest that were asked for. */
	int64_t for_an_hour =
		usage->demand->may_be[TOKENS_CACHE_WRITE_HOUR]
			? MAX(written - count_at(lifetimes, "ephemeral_5m_input_tokens"), 0)
			: count_at(lifetimes, "ephemeral_1h_input_tokens");

	usage_add_pass(usage, json_text_at(counts, "model"),
		       (struct tokens){{
			       [TOKENS_INPUT] = count_at(counts, "input_tokens"),
			       [TOKENS_OUTPUT] = count_at(counts, "output_tokens"),
			       [TOKENS_CACHE_READ] = count_at(counts, "cache_read_input_tokens"),
			       [TOKENS_CACHE_WRITE] = MAX(written - for_an_hour, 0),
			       [TOKENS_CACHE_WRITE_HOUR] = for_an_hour,
		       }});
}

static const struct watch watches[] = {{"message.usage"}, {"usage"}, {"delta.stop_reason"}, {0}};

static void read_usage(const struct reply *reply, struct usage *usage)
{
	json_auto_t *first = reply_value(reply, "message.usage");
	json_auto_t *last = reply_value(reply, "usage");
	json_auto_t *counts = first ? json_incref(first) : json_object();
	json_t *value = NULL;
	const char *key = NULL;
	size_t index = 0;

	/* Counts are cumulative: a later one replaces an earlier one, unless it is null. */
	json_object_foreach (last, key, value)
		if (!json_is_null(value))
			json_object_set(counts, key, value);

	/* The counts at the top leave out compaction and advisors. */
	json_array_foreach (member(counts, "iterations"), index, value)
		add_pass(usage, value);
	if (usage->pass_count == 0)
		add_pass(usage, counts);

	usage->searches = count_at(member(counts, "server_tool_use"), "web_search_requests");
	usage_note_tier(usage, json_text_at(counts, "speed"));
	usage_note_cost(usage, counts);
	if (member(counts, "inference_geo"))
		usage->regional = listed("us", json_text_at(counts, "inference_geo"));
	usage->input_final = count_at(first, "input_tokens") > 0;
	usage->final = member(last, "output_tokens") &&
		       (reply->form != REPLY_EVENTS || reply_count(reply, "delta.stop_reason") > 0);
}

const struct api anthropic_messages = {
	.inspect = inspect,
	.limit = limit,
	.count_ending = "/v1/messages/count_tokens",
	.count_fields = COUNTED_FIELDS,
	.count_result = "input_tokens",
	.watches = watches,
	.read_usage = read_usage,
};
